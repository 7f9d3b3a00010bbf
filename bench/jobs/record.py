"""What the record costs, and how fast it is shown, exported and reported on."""

import json
import shlex
from collections.abc import Iterator
from statistics import median

from bench.duckdb import duckdb
from bench.lab import ORDER_RECORD, Cost, Lab, Row, template

ROWS = 50_000_000
MEMORY_GOAL = "under 200 MB"

# DuckDB reads the Parquet export, and writes the same columns. Its JSON has the body as JSON, as ours does.
COLUMNS = "* REPLACE (to_json(metadata) AS metadata, {body} AS body)"
PEER_COPIES = {
    "jsonl": (COLUMNS.format(body="decode(body)::JSON"), "FORMAT json"),
    "csv": (COLUMNS.format(body="decode(body)"), "FORMAT csv"),
    "parquet": ("*", "FORMAT parquet"),
}


def typical(laps: list[Cost]) -> Cost:
    return Cost(median(lap.wall for lap in laps), median(lap.cpu for lap in laps), max(lap.peak_mb for lap in laps))


def speed(cost: Cost, rows: int) -> str:
    return f"{rows / cost.wall:,.0f}/s, {cost.cpu / rows * 1e6:.2f} µs, {cost.peak_mb:.0f} MB"


def result(job: str, goal: str, ours: str, peer: str = "-", ratio: str = "-") -> Row:
    return {
        "The record": job,
        "Goal": goal,
        "Spillway: rate, CPU, memory": ours,
        "DuckDB: rate, CPU, memory": peer,
        "Ratio: wall, CPU": ratio,
    }


def recording(lab: Lab, rows: int) -> Row:
    """The same run without and with the record. The last one stays in the store."""
    laps: dict[bool, list[Cost]] = {False: [], True: []}
    for _ in range(lab.rounds):
        for record, costs in laps.items():
            command = lab.session(template(ORDER_RECORD, rows), {"File": {"Path": "/dev/null"}}, record=record)
            costs.append(lab.time(command))
    added = typical(laps[True]).cpu - typical(laps[False]).cpu
    stored = sum(file.stat().st_size for file in lab.folder.glob(".spillway/runs/*/*"))
    ours = f"{added / rows * 1e6:.2f} µs and {stored / rows:.0f} bytes an item"
    return result(f"Keeping {rows:,} order records", "at most 0.5 µs", ours)


def check_exports(lab: Lab, runs: str, rows: int) -> None:
    """Counts the rows of each format, apart from the timed laps, so that no reader holds those back."""

    def count(command: str) -> int:
        return int(lab.output("bash", "-o", "pipefail", "-c", command))

    lab.time(f"{runs} export -o rows.parquet")
    counts = {
        "show": json.loads(lab.output("bash", "-c", f"{runs} show --json"))["publishers"][0]["written"],
        "jsonl": count(f"{runs} export | wc -l"),
        "csv": count(f"{runs} export --format csv | wc -l") - 1,
        "session-data": count(f"{runs} export --format session-data | grep -cF '\"Body\"'"),
        "parquet": count(duckdb(lab, "COPY (SELECT count(body) FROM 'rows.parquet') TO '/dev/stdout' (HEADER false)")),
    }
    if set(counts.values()) != {rows}:
        raise RuntimeError(f"of {rows} rows, the exports have {counts}")


def exporting(lab: Lab, runs: str, name: str, rows: int) -> Row:
    job, ours, peer = f"`runs export --format {name}`", [], []
    for _ in range(lab.rounds):
        ours.append(lab.time(f"{runs} export --format {name} > /dev/null"))
        if name in PEER_COPIES:
            columns, options = PEER_COPIES[name]
            copy = f"COPY (SELECT {columns} FROM 'rows.parquet') TO '/dev/null' ({options}, USE_TMP_FILE false)"
            peer.append(lab.time(duckdb(lab, copy)))
    own = typical(ours)
    if not peer:
        return result(job, MEMORY_GOAL, speed(own, rows))
    other = typical(peer)
    ratio = f"{other.wall / own.wall:.2f}x, {other.cpu / own.cpu:.2f}x"
    return result(job, MEMORY_GOAL, speed(own, rows), speed(other, rows), ratio)


def answering(lab: Lab, job: str, goal: str, command: str) -> Row:
    cost = typical([lab.time(command) for _ in range(lab.rounds)])
    return result(job, goal, f"{cost.wall * 1000:,.0f} ms, {cost.cpu * 1000:,.0f} ms of CPU, {cost.peak_mb:.0f} MB")


def run(lab: Lab) -> Iterator[Row]:
    rows, runs = lab.scaled(ROWS), f"{shlex.quote(lab.binary)} runs"
    yield recording(lab, rows)
    yield answering(lab, "`runs show`", "at once", f"{runs} show")
    check_exports(lab, runs, rows)
    for name in ("jsonl", "csv", "parquet", "session-data"):
        yield exporting(lab, runs, name, rows)
    yield answering(lab, "`runs report`", MEMORY_GOAL, f"{runs} report last -o report.html")
