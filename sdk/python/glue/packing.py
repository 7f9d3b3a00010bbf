"""What the roles share: starting a plugin, and moving items in and out of packed batches."""

import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate, chain
from types import MappingProxyType, ModuleType
from typing import Any

import spillway
from componentize_py_types import Err
from spillway import Item
from wit_world.imports import log, types

NO_METADATA: Mapping[str, bytes] = MappingProxyType({})

spillway._write_log = lambda level, message: log.write(log.Level[level.upper()], message)


def find_plugin(module: ModuleType, role: type) -> Any:
    """The one class in `module` that has this role. It runs, and so fails, at build time."""
    classes = [found for _, found in inspect.getmembers(module, inspect.isclass)]
    own = [found for found in classes if issubclass(found, role) and found.__module__ == module.__name__]
    if len(own) != 1:
        raise TypeError(f"{module.__name__} must define one subclass of spillway.{role.__name__}")
    return own[0]


def start(plugin: Any, setup: types.Setup, inputs: Mapping[str, Callable[[int], Item | None]]) -> Any:
    settings = json.loads(setup.config)
    try:
        return plugin.from_setup(spillway.Setup(setup.name, settings, setup.seed, setup.shard, setup.shards, inputs))
    except Exception as error:
        raise Err(explain(error)) from None


def explain(error: Exception) -> str:
    text = str(error)
    if not isinstance(error, spillway.Reject):
        text = f"{type(error).__name__}: {text}{place_of(error)}"
    # A lone surrogate cannot cross to the host.
    return text.encode(errors="replace").decode()


def explain_unquoted(error: Exception) -> str:
    """For a filter. An exception's own words often quote the value that was to be redacted."""
    if isinstance(error, spillway.Reject):
        return explain(error)
    spillway.log(explain(error), "debug")
    return f"{type(error).__name__}{place_of(error)}; `-l debug` shows its message, which may quote the item"


def place_of(error: Exception) -> str:
    """The innermost line of the plugin's own code."""
    place, trace = "", error.__traceback__
    while trace:
        module = trace.tb_frame.f_globals.get("__name__", "")
        if module.startswith("src."):
            place = f" (in {module}, line {trace.tb_lineno})"
        trace = trace.tb_next
    return place


def checked(made: object) -> Item:
    if not isinstance(made, Item) or not isinstance(made.body, bytes):
        raise spillway.Reject("the plugin made something other than an Item with a body of bytes")
    return made


def values_of(column: types.Column) -> Sequence[bytes | None]:
    data, ends = column.data, column.ends
    values = [data[start:end] for start, end in zip(chain((0,), ends), ends, strict=False)]
    if column.present is None:
        return values
    return [value if is_present else None for value, is_present in zip(values, column.present, strict=True)]


def column_of(values: Sequence[bytes | None]) -> types.Column:
    present = [value is not None for value in values] if None in values else None
    pieces = [value or b"" for value in values]
    return types.Column(b"".join(pieces), list(accumulate(map(len, pieces))), present)


def unpack(batch: types.Batch) -> list[Item]:
    is_json = batch.kind == types.BodyKind.JSON
    items = [Item(body or b"", is_json, NO_METADATA, body is None) for body in values_of(batch.bodies)]
    for name, column in batch.metadata:
        for item, value in zip(items, values_of(column), strict=True):
            if value is not None:
                item.metadata = {**item.metadata, name: value}
    return items


def pack_bodies(items: Sequence[Item]) -> tuple[types.BodyKind, types.Column]:
    all_json = all(item.is_json or item.is_tombstone for item in items)
    bodies = column_of([None if item.is_tombstone else item.body for item in items])
    return types.BodyKind.JSON if all_json else types.BodyKind.BYTES, bodies


def pack_metadata(items: Sequence[Item], inherited: Sequence[str] = ()) -> list[tuple[str, types.Column]]:
    names = dict.fromkeys(chain(inherited, *(item.metadata for item in items)))
    return [(name, column_of([item.metadata.get(name) for item in items])) for name in names]
