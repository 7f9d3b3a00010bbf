"""Checks that the raw store, rows.parquet and rows.csv hold the rows of rows.jsonl."""

import base64
import csv
import glob
import json
import sys
from datetime import datetime
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

Row = dict[str, Any]
TIMES = ("due", "sent", "settled")


def nanoseconds(time: str | None) -> int | None:
    if time is None:
        return None
    seconds, fraction = time.removesuffix("Z").split(".")
    return int(datetime.fromisoformat(seconds + "+00:00").timestamp()) * 10**9 + int(fraction)


def from_line(line: str) -> Row:
    """A line of JSON, with its body as the text that it is spelled with."""
    row: Row = json.loads(line)
    if row["body_encoding"] == "json":
        row["body"] = line.partition('"body_encoding":"json","body":')[2].removesuffix("}\n")
    return row


def as_stored(line: Row) -> Row:
    row = line | {name: nanoseconds(line[name]) for name in TIMES}
    encoding = row.pop("body_encoding")
    row["body_kind"] = "bytes" if encoding in ("text", "base64") else encoding
    if row["body"] is not None:
        row["body"] = base64.b64decode(row["body"]) if encoding == "base64" else row["body"].encode()
    row["metadata"] = [(name, value.encode()) for name, value in row["metadata"].items()]
    return row


def from_table(table: pa.Table) -> list[Row]:
    for name in TIMES:
        assert table.schema.field(name).type == pa.timestamp("ns", "UTC")
        table = table.set_column(table.schema.get_field_index(name), name, table[name].cast(pa.int64()))
    rows: list[Row] = table.to_pylist()
    return rows


def check_csv(lines: list[Row]) -> None:
    with open("rows.csv", encoding="utf-8-sig", newline="") as file:
        records = list(csv.DictReader(file, strict=True))
    for record, line in zip(records, lines, strict=True):
        assert list(record) == list(line)
        assert json.loads(record.pop("metadata")) == line["metadata"]
        for name, cell in record.items():
            assert not cell.startswith(("=", "+", "-", "@", "\t", "\r")), cell
            assert cell.removeprefix("'") == ("" if line[name] is None else str(line[name])), (name, cell)


def main() -> None:
    with open("rows.jsonl", encoding="utf-8", newline="\n") as file:
        lines = [from_line(line) for line in file]
    assert len(lines) == int(sys.argv[1])
    check_csv(lines)
    expected = [as_stored(line) for line in lines]

    exported = pq.read_table("rows.parquet")
    assert from_table(exported) == expected
    segments = sorted(glob.glob(".spillway/runs/*/rows-*.arrows"))
    stored = pa.concat_tables(pa.ipc.open_stream(path).read_all() for path in segments).select(exported.schema.names)
    assert from_table(stored) == expected
    assert [exported.schema.field(name).type for name in ("index", "attempts")] == [pa.uint64(), pa.uint32()]

    query = "SELECT publisher, index, outcome, error, body FROM 'rows.parquet'"
    wanted = [(row["publisher"], row["index"], row["outcome"], row["error"], row["body"]) for row in expected]
    assert duckdb.sql(query).fetchall() == wanted
    assert duckdb.sql("SELECT count(session) FROM 'rows.csv'").fetchall() == [(len(lines),)]


main()
