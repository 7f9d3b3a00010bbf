import type { Filter, Item, Plugin } from "../spillway.ts";
import {
  type Batch,
  checked,
  explainUnquoted,
  packBodies,
  packMetadata,
  type Rejection,
  resource,
  unpack,
} from "./packing.ts";

export default (plugin: Plugin<Filter>) => ({
  Instance: class extends resource(plugin) {
    filter(batch: Batch) {
      const outputs: Item[] = [];
      const origins: number[] = [];
      const rejections: Rejection[] = [];
      let keepsBodies = true;
      let keepsMetadata = true;
      unpack(batch).forEach((item, position) => {
        try {
          const made = item.isTombstone ? item : this.role(item);
          if (made === null) return;
          for (const part of Array.isArray(made) ? made.map(checked) : [checked(made)]) {
            keepsBodies &&= part.body === item.body && part.isJson === item.isJson;
            keepsBodies &&= part.isTombstone === item.isTombstone;
            keepsMetadata &&= part.metadata === item.metadata;
            outputs.push(part);
            origins.push(position);
          }
        } catch (error) {
          rejections.push({ position, reason: explainUnquoted(error) });
        }
      });
      const inherited = batch.metadata.map(([name]) => name);
      const metadata = keepsMetadata ? [] : packMetadata(outputs, inherited);
      return { origins, bodies: keepsBodies ? null : packBodies(outputs), metadata, rejections };
    }
  },
});
