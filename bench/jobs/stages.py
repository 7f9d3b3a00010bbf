"""Each filter, distribution and schemaless serializer, and many publishers, with small, nested and huge bodies."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median

from bench.jobs.templates import INVOICE
from bench.lab import Cost, Lab, Row, Settings, guest, template

SINK: Settings = {"File": {"Path": "/dev/null", "Framing": "LengthPrefix"}}
# Each has `id` first and `status` last, so a filter of either shows what it costs to get there.
BODIES: dict[str, tuple[Settings, int]] = {
    "50 B": ({"id": "{{ index() }}", "qty": "{{ int(1, 9) }}", "sku": "A-1", "status": "paid"}, 2_000_000),
    "2 kB nested": (INVOICE | {"id": "{{ index() }}", "status": "paid"}, 50_000),
    "1 MB": ({"id": "{{ index() }}", "text": "{{ text(1000000) }}", "status": "paid"}, 300),
}


@dataclass
class Case:
    name: str
    keys: Settings = field(default_factory=lambda: SINK)
    streams: list[Settings] | None = None
    publishers: int = 1
    length: int = 1
    """A multiple of the usual number of items."""
    record: bool = False

    def lap(self, lab: Lab, body: Settings, items: int) -> Cost:
        source = template(body, items // self.publishers)
        plugins = {"Copy": guest("copy")} if self.keys.get("Filters") == ["Copy"] else None
        command = lab.session(source, self.keys, record=self.record, streams=self.streams, plugins=plugins)
        file = json.loads((lab.folder / "session.yaml").read_text())
        session = file["Sessions"][0]
        session["Publishers"] = [session["Publishers"][0] | {"Name": f"p{n}"} for n in range(self.publishers)]
        (lab.folder / "session.yaml").write_text(json.dumps(file))
        cost = lab.time(command)
        summaries = json.loads((lab.folder / "summary.json").read_text())["publishers"]
        settled = sum(one["written"] + one["filtered"] for one in summaries) * self.keys.get("RecordsPerPayload", 1)
        if settled < items // self.publishers * self.publishers:
            raise RuntimeError(f"{self.name}: items are missing")
        return cost


def filtering(name: str, settings: Settings | None) -> Case:
    return Case(f"Filter `{name}`", SINK | {"Filters": [name if settings is None else {name: settings}]})


def distributing(name: str, **keys: object) -> Case:
    targets = [{"Name": str(position)} | SINK for position in range(4)]
    stream = {"Name": "out", "Distribution": name, "Targets": targets} | keys
    return Case(f"`{name}`, four targets", {"Stream": "out"}, [stream])


CASES = [
    Case("Generating alone"),
    filtering("RegExp", {"FilterExpression": '"status":"(paid|new)"'}),
    filtering("Json", {"FilterAccept": {"status": "^paid$"}}),
    filtering("Sample", {"SampleGroupSize": 2}),
    filtering("Rate", {"RateLimitPerSec": 100_000}),
    filtering("Envelope", {"EnvelopePrefix": "<"}),
    filtering("Reshape", {"Body": {"key": "{{ id }}", "state": "{{ status }}"}}),
    filtering("Copy", None),
    Case("An `OrderKey`", SINK | {"MetaData": {"OrderKey": "{{ id }}"}}),
    Case("`RecordsPerPayload: 10`", SINK | {"RecordsPerPayload": 10}),
    Case("`Chunk` of 10", SINK | {"Chunk": {"ChunkSize": 10}}),
    *(distributing(name) for name in ("Broadcast", "RoundRobin", "Random")),
    distributing("ByKey", Key="{{ id }}"),
    distributing("Route", Routes=["out"]),
    *(Case(f"`{name}`", SINK | {"Serialize": {"Serializer": name}}) for name in ("Yaml", "MessagePack")),
    Case("`Xml`", SINK | {"Serialize": {"Serializer": "Xml", "SerializerConfiguration": {"Root": "item"}}}),
    Case("With the record", record=True),
    Case("With the record, ten times as long", record=True, length=10),
    Case("With the record, 100 publishers", record=True, publishers=100),
]


def run(lab: Lab) -> Iterator[Row]:
    for case in CASES:
        row = {"CPU an item, peak memory": case.name}
        for heading, (body, count) in BODIES.items():
            items = max(lab.scaled(count * case.length), case.publishers)
            laps = [case.lap(lab, body, items) for _ in range(lab.rounds)]
            cpu, peak = median(lap.cpu for lap in laps) / items * 1e6, max(lap.peak_mb for lap in laps)
            row[heading] = f"{cpu:,.2f} µs, {peak:.0f} MB"
        yield row
