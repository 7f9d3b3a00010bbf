import { filter, log, Reject } from "../sdk/spillway.ts";

export default filter({}, () => (item) => {
  if (item.text() === "0") {
    log("saw zero", "warn");
    throw new Reject("zéro");
  }
  if (item.text().includes("secret")) throw new RangeError(item.text());
  return [item, item.withJson([item.json()]).withMetadata("OrderKey", "part")];
});
