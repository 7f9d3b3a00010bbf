"""Write Spillway plugins in Python.

A role's module (`src/filter.py` and so on) defines one subclass of `Generator`, `Filter`, `Serializer` or
`Policy`. Import everything at the top of a module: the build takes in only what it sees imported.
"""

from __future__ import annotations

import enum
import json
import sys
import typing
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Self


class Reject(Exception):
    """Refuses settings or an item. The message goes into the run's record."""


class Traits(enum.Flag):
    """What a plugin promises and needs."""

    NONE = 0
    STATELESS = enum.auto()
    SEEKABLE = enum.auto()
    SHARDABLE = enum.auto()
    NEEDS_ITEMS = enum.auto()
    NEEDS_LATENCIES = enum.auto()
    TOLERATES_FAILURES = enum.auto()


_encode_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


@dataclass(slots=True)
class Item:
    """A body, and metadata fields such as `Redis.Key`. Make changed copies; never change one in place."""

    body: bytes
    is_json: bool = False
    metadata: Mapping[str, bytes] = field(default_factory=dict)
    is_tombstone: bool = False

    @classmethod
    def of_json(cls, value: object) -> Self:
        return cls(_encode_json(value).encode(), True)

    def json(self) -> Any:
        """Parses the body. The error never quotes it."""
        try:
            return json.loads(self.body.decode())
        except ValueError:
            raise Reject("the body is not JSON") from None

    def with_json(self, value: object) -> Item:
        return Item(_encode_json(value).encode(), True, self.metadata)

    def with_bytes(self, body: bytes) -> Item:
        return Item(body, False, self.metadata)

    def with_metadata(self, name: str, value: str | bytes) -> Item:
        """A field that picks a destination must be in the plugin's `MaySet`."""
        metadata = {**self.metadata, name: value.encode() if isinstance(value, str) else value}
        return Item(self.body, self.is_json, metadata, self.is_tombstone)


@dataclass(frozen=True)
class Setup:
    """What an instance starts from. Derive all randomness from `seed`, and runs repeat."""

    name: str
    settings: Any
    seed: int = 0
    shard: int = 0
    shards: int = 1
    inputs: Mapping[str, Callable[[int], Item | None]] = field(default_factory=dict)
    """A generator's input sources by name. Each gives the item at an index, or `None` past its end."""


class Plugin:
    """What the roles share. Make it a dataclass, and its fields are the plugin's settings."""

    traits: ClassVar[Traits] = Traits.NONE
    setup: Setup

    @classmethod
    def from_setup(cls, setup: Setup) -> Self:
        """A new instance. Any exception, here or in `__post_init__`, refuses the settings."""
        hints = typing.get_type_hints(cls)
        for name, value in setup.settings.items():
            wanted = typing.get_origin(hints.get(name)) or hints.get(name)
            accepted = (int, float) if wanted is float else (wanted,)
            if wanted in (str, int, float, bool, list, dict) and type(value) not in accepted:
                raise Reject(f"`{name}` must be of type {wanted.__name__}")
        plugin = cls.__new__(cls)
        plugin.setup = setup
        cls.__init__(plugin, **setup.settings)
        return plugin


class Generator(Plugin, ABC):
    @abstractmethod
    def generate(self, index: int) -> Item | None:
        """The item at `index`, counted from 0, or `None` to end the source. An exception rejects it."""


class Filter(Plugin, ABC):
    @abstractmethod
    def filter(self, item: Item) -> Item | list[Item] | None:
        """`None` drops the item and a list splits it. An exception rejects it.

        Only a `Reject` has its message recorded. A delete has `metadata["Change"] == b"delete"`, and may hold
        nothing but its key.
        """

    def tombstone(self, item: Item) -> Item | list[Item] | None:
        """Handles an item that has no body."""
        return item


class Serializer(Plugin, ABC):
    @abstractmethod
    def serialize(self, item: Item) -> bytes:
        """An exception rejects the item. It never sees a tombstone."""


@dataclass(frozen=True)
class Outcomes:
    confirmed: int = 0
    written: int = 0
    failed: int = 0
    unknown: int = 0
    filtered: int = 0
    discarded: int = 0


@dataclass(frozen=True)
class Quantiles:
    samples: int = 0
    p50_ns: int = 0
    p90_ns: int = 0
    p99_ns: int = 0
    p999_ns: int = 0
    max_ns: int = 0


@dataclass(frozen=True)
class Progress:
    """The publisher's running totals. `wit/plugin.wit` describes each."""

    elapsed_ns: int = 0
    paused_ns: int = 0
    admitted: int = 0
    admitted_items: int = 0
    outcomes: Outcomes = Outcomes()
    bytes: int = 0
    in_flight: int = 0
    missed: int = 0
    latency: Quantiles = Quantiles()
    new_latencies: Sequence[tuple[int, int]] = ()


@dataclass(frozen=True)
class Offer:
    """The operations that are ready to go."""

    want: int
    items: Sequence[tuple[int, Item]] = ()
    """With `Traits.NEEDS_ITEMS`: each item, and the number of operations before its own."""


@dataclass(frozen=True)
class Schedule:
    first_due_ns: int
    step_ns: float
    missed: int = 0


@dataclass(frozen=True)
class Ruling:
    allow: int
    """It may be more than are on offer."""
    ask_again_ns: int | None = None
    schedule: Schedule | None = None
    stop_reason: str | None = None
    is_failure: bool = False

    def then_stop(self, reason: str) -> Self:
        """Ends the publisher normally, once the whole allowance has gone."""
        return replace(self, stop_reason=reason, is_failure=False)

    def then_fail(self, reason: str) -> Self:
        """Ends the publisher and fails the run, once the whole allowance has gone."""
        return replace(self, stop_reason=reason, is_failure=True)


@dataclass(frozen=True)
class Verdict:
    failure: str | None = None
    figures: Mapping[str, float] = field(default_factory=dict)


class Policy(Plugin, ABC):
    @abstractmethod
    def decide(self, now: Progress, offer: Offer) -> Ruling:
        """Never sleep, and count by `now.admitted`: another policy may allow fewer."""

    def finish(self, last: Progress) -> Verdict:
        """Judges the publisher once every item has settled."""
        return Verdict()


class Random:
    """The sequence numbered `index` under `seed` (SplitMix64). Every SDK gives the same numbers."""

    _STRIDE = 0x9E3779B97F4A7C15
    _MASK = 2**64 - 1

    def __init__(self, seed: int, index: int) -> None:
        self._state = seed + index * self._STRIDE
        self._state = self.bits()

    def bits(self) -> int:
        bits = self._state = (self._state + self._STRIDE) & self._MASK
        bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9 & self._MASK
        bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB & self._MASK
        return bits ^ (bits >> 31)

    def below(self, end: int) -> int:
        return self.bits() * end >> 64

    def fraction(self) -> float:
        return (self.bits() >> 11) / 2**53


Level = Literal["debug", "info", "warn", "error"]

# The glue puts the host's log here.
_write_log: Callable[[Level, str], None] | None = None


def log(message: object, level: Level = "info") -> None:
    """A message for the user. The host caps their number and length."""
    if _write_log:
        _write_log(level, str(message))
    else:
        print(f"{level}: {message}", file=sys.stderr)
