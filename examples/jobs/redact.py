"""Replaces the values of `fields` in each row."""

from dataclasses import dataclass

from spillway import Filter, Item, Reject, Traits


@dataclass
class Redact(Filter):
    traits = Traits.STATELESS

    fields: list[str]

    def filter(self, item: Item) -> Item:
        if item.metadata.get("Change") == b"delete":
            return item  # It holds only the key.
        row = item.json()
        for name in self.fields:
            # A renamed column must stop the run, and not slip through.
            if name not in row:
                raise Reject(f"the row has no `{name}`")
            row[name] = "[redacted]"
        return item.with_json(row)
