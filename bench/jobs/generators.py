"""What each generator and deserializer costs: its items to `/dev/null`."""

import base64
import json
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from statistics import median

from bench import trino
from bench.aws import Service
from bench.duckdb import duckdb
from bench.jobs.serializers import PROTO, formats
from bench.lab import ORDER_RECORD, Cost, Lab, Row, Settings, template
from bench.race import LARGE_RECORD

BUCKET = "spillway-bench-sources"
DISCARD: Settings = {"File": {"Path": "/dev/null", "Framing": "None"}}


@dataclass
class Case:
    name: str
    items: int
    source: Settings
    inputs: Settings = field(default_factory=dict)
    """The sources that it reads, by name."""

    def lap(self, lab: Lab) -> Cost:
        source = self.source | ({"DataSourceNames": list(self.inputs)} if self.inputs else {})
        cost = lab.time(lab.session(source, DISCARD, record=False, inputs=self.inputs))
        if lab.summary()["written"] != self.items:
            raise RuntimeError(f"{self.name}: {lab.summary()['written']} of {self.items} items were made")
        return cost


@dataclass
class Sample:
    """Ready items of one size."""

    body: Settings
    items: int
    files: int
    """How many of them to keep in a file each."""
    lines: Path

    def first(self, count: int) -> list[bytes]:
        with self.lines.open("rb") as lines:
            return [line.rstrip() for line in islice(lines, count)]


def generator(name: str, **settings: object) -> Settings:
    return {"Generator": name, "GeneratorConfiguration": settings}


def folder(path: str) -> Settings:
    return generator("FromFileSystem", FileSystem={"Path": path})


def envelope(body: bytes) -> str:
    return json.dumps({"Body": base64.b64encode(body).decode(), "RoutingKey": "orders"})


def tables(lab: Lab, sample: Sample) -> Iterator[Case]:
    lines = str(sample.lines)
    yield Case("FromJsonLines", sample.items, generator("FromJsonLines", Path=lines))
    for name, path in (("gzip", "work/items.jsonl.gz"), ("zstd", "work/items.jsonl.zst")):
        lab.time(duckdb(lab, f"COPY (FROM read_ndjson('{lines}')) TO '{path}' (FORMAT json, COMPRESSION {name})"))
        yield Case(f"FromJsonLines, {name}", sample.items, generator("FromJsonLines", Path=path))
    for path in ("work/items.csv", "work/items.parquet"):
        lab.time(duckdb(lab, f"COPY (FROM read_ndjson('{lines}')) TO '{path}'"))
    yield Case("FromCSV", sample.items, generator("FromCSV", FileSystem={"Path": "work/items.csv"}))
    yield Case("FromParquet", sample.items, generator("FromParquet", Path="work/items.parquet"))


def whole_files(lab: Lab, sample: Sample) -> Iterator[Case]:
    plain, wrapped = lab.folder / "work/plain", lab.folder / "work/wrapped"
    plain.mkdir()
    wrapped.mkdir()
    for number, body in enumerate(sample.first(sample.files)):
        (plain / str(number)).write_bytes(body)
        (wrapped / str(number)).write_text(envelope(body))
    yield Case("FromFileSystem", sample.files, folder(str(plain)))
    yield Case("LettuceFromFileSystem", sample.files, folder(str(wrapped)) | {"Generator": "LettuceFromFileSystem"})


def derived(lab: Lab, sample: Sample) -> Iterator[Case]:
    half = template(sample.body, (sample.items + 1) // 2)
    halves, body = {"a": half, "b": half}, sample.first(1)[0]
    yield Case("Template", sample.items, template(sample.body, sample.items))
    yield Case("FromDataSources of templates", sample.items, generator("FromDataSources", Count=sample.items), halves)
    turns = generator("Stacking", ItemsPerGenerator=[1], Count=sample.items)
    yield Case("Stacking of templates", sample.items, turns, halves)
    envelopes = {"envelopes": template(json.loads(envelope(body)), sample.items)}
    yield Case("FromLettuceDataSources of a template", sample.items, generator("FromLettuceDataSources"), envelopes)

    replacements = [
        {"Path": "$.id", "ValueType": "FromDataSource", "FromDataSource": {"Name": "ids"}},
        {"Path": "$.at", "ValueType": "DateTime", "DateTime": {"DayOffset": 1}},
        {"Path": "$.status", "ValueType": "String", "String": {"Value": "new"}},
    ]
    ids = generator("Template", Body="{{ index() }}")
    for name, original in (("Json", body), ("JsonSchemaDraft4", json.dumps(schema(sample.body)).encode())):
        (lab.folder / "work/original.json").write_bytes(original)
        copies = generator(name, Count=sample.items, JsonDataSourceName="one", JsonFieldReplacements=replacements)
        yield Case(name, sample.items, copies, {"one": folder("work/original.json"), "ids": ids})


def schema(body: Settings) -> Settings:
    properties: Settings = {
        "id": {"type": "integer"},
        "order": {"type": "string", "format": "uuid"},
        "customer": {"type": "string", "minLength": 5, "maxLength": 15},
        "email": {"type": "string", "format": "email"},
        "amount": {"type": "number", "minimum": 0, "maximum": 200},
        "status": {"enum": ["new", "paid", "shipped"]},
        "at": {"type": "string", "format": "date-time"},
        "qty": {"type": "integer", "minimum": 1, "maximum": 9},
        "note": {"type": "string", "minLength": 100_000, "maxLength": 100_000},
    }
    return {"type": "object", "properties": {name: properties[name] for name in body}}


def stored_session(lab: Lab, sample: Sample) -> Iterator[Case]:
    keys = DISCARD | {"MetaData": {"Redis": {"Key": "order:{{ id }}"}}}
    command = lab.session(generator("FromJsonLines", Path=str(sample.lines)), keys, record=True)
    (lab.folder / "storage.yaml").write_text("Storages: [{FileSystem: {Path: work/stored}}]")
    lab.time(command.replace(" run session.yaml", " act session.yaml -w storage.yaml"))
    lists = [{"SessionName": "bench", "CommunicationDataList": [{"Name": "bench", "Type": "Input"}]}]
    source = {"Generator": "FromSessionDataDataSources", "GeneratorConfiguration": lists}
    yield Case("FromSessionDataDataSources", sample.items, source, {"stored": folder("work/stored")})


def deserializers(lab: Lab, sample: Sample) -> Iterator[Case]:
    """Each reads what its serializer makes in the same run, whose cost the job `serializers` gives."""
    (lab.folder / "order.proto").write_text(PROTO)
    for name, settings in formats(sample.body).items():
        written = {"Serialize": {"Serializer": name, "SerializerConfiguration": settings}}
        read = {"Deserialize": {"Deserializer": name, "DeserializerConfiguration": settings}}
        inputs = {"bytes": template(sample.body, sample.items) | written}
        yield Case(f"{name}, written and read", sample.items, generator("FromDataSources") | read, inputs)


def changes(lab: Lab, sample: Sample) -> Iterator[Case]:
    log = lab.folder / "work/log"
    log.mkdir()
    with sample.lines.open("rb") as rows, (log / "0.jsonl").open("wb") as out:
        out.writelines(b'{"change":"upsert","row":%b}\n' % row.rstrip() for row in rows)
    yield Case("FromChangeLog", sample.items, generator("FromChangeLog", Path=str(log), Keys=["id"]))
    source = generator("Changes", Keys=["id"], State={"Path": ".spillway/state"})
    rows_source = {"rows": generator("FromJsonLines", Path=str(sample.lines))}
    yield Case("Changes of JSON Lines, first run", sample.items, source, rows_source)


def data_lake(_: Lab, sample: Sample) -> Iterator[Case]:
    # Trino's pages are about a megabyte.
    rows = [json.loads(row) for row in sample.first(1_000_000 // len(sample.first(1)[0]))]
    pages = sample.items // len(rows)
    with trino.serve(rows, pages) as address:
        source = generator("FromDataLake", Query="SELECT * FROM orders", Username="bench", TrinoServerUri=address)
        yield Case("FromDataLake (a stand-in)", pages * len(rows), source)


def bucket(lab: Lab, sample: Sample) -> Iterator[Case]:
    minio, objects = Service(lab, "minio", "s3"), max(1, sample.files // 10)
    unsigned = ("-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD")
    settings = minio.sender(StorageBucket=BUCKET)
    minio.curl(BUCKET, "--fail", "-X", "PUT", *unsigned)
    try:
        lab.time(lab.session(template(sample.body, objects), {"S3Bucket": settings}, record=False))
        yield Case("FromS3 (MinIO)", objects, generator("FromS3", S3=settings))
    finally:
        minio.curl(BUCKET, "-X", "DELETE", "-H", "x-minio-force-delete: true", *unsigned)


def run(lab: Lab) -> Iterator[Row]:
    sizes = [("order records", ORDER_RECORD, 2_000_000, 50_000), ("100 kB", LARGE_RECORD, 5_000, 5_000)]
    for size, body, count, files in sizes:
        items = lab.scaled(count)
        sample = Sample(body, items, lab.scaled(files), lab.json_lines(body, items))
        for cases in (derived, tables, whole_files, stored_session, deserializers, changes, data_lake, bucket):
            (lab.folder / "work").mkdir()
            for case in cases(lab, sample):
                laps = [case.lap(lab) for _ in range(lab.rounds)]
                yield {
                    "Generator": case.name,
                    "Items": size,
                    "Rate": f"{case.items / median(cost.wall for cost in laps):,.0f}/s",
                    "CPU an item": f"{median(cost.cpu for cost in laps) / case.items * 1e6:,.2f} µs",
                }
            shutil.rmtree(lab.folder / "work")
