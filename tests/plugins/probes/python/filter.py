from spillway import Filter, Item, Reject, log


class Probe(Filter):
    def filter(self, item: Item) -> list[Item]:
        if item.body == b"0":
            log("saw zero", "warn")
            raise Reject("zéro")
        if b"secret" in item.body:
            int(item.json())
        return [item, item.with_json([item.json()]).with_metadata("OrderKey", "part")]
