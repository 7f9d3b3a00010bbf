import packing
import spillway
import src.filter
from wit_world.exports.filter import Filtered
from wit_world.imports import types

PLUGIN = packing.find_plugin(src.filter, spillway.Filter)


class Instance:
    def __init__(self, plugin: spillway.Filter) -> None:
        self.plugin = plugin

    @classmethod
    def create(cls, setup: types.Setup) -> "Instance":
        return cls(packing.start(PLUGIN, setup, {}))

    def describe(self) -> types.Traits:
        return types.Traits(self.plugin.traits.value)

    def filter(self, batch: types.Batch) -> Filtered:
        outputs: list[spillway.Item] = []
        origins: list[int] = []
        rejections = []
        keeps_bodies = keeps_metadata = True
        for position, item in enumerate(packing.unpack(batch)):
            body, is_json, is_tombstone, metadata = item.body, item.is_json, item.is_tombstone, item.metadata
            try:
                made = self.plugin.tombstone(item) if is_tombstone else self.plugin.filter(item)
                if made is None:
                    continue
                parts = list(map(packing.checked, made)) if isinstance(made, list) else [packing.checked(made)]
            except Exception as error:
                rejections.append(types.Rejection(position, packing.explain_unquoted(error)))
                continue
            for part in parts:
                keeps_bodies &= part.body is body and part.is_json == is_json and part.is_tombstone == is_tombstone
                keeps_metadata &= part.metadata is metadata is packing.NO_METADATA
                outputs.append(part)
                origins.append(position)
        return Filtered(
            origins,
            None if keeps_bodies else packing.pack_bodies(outputs),
            [] if keeps_metadata else packing.pack_metadata(outputs, [name for name, _ in batch.metadata]),
            rejections,
        )
