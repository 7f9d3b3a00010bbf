"""Runs the chosen jobs, and prints their results as Markdown tables."""

import argparse
import importlib
import pkgutil
import sys
import tempfile
from pathlib import Path

from bench import jobs
from bench.lab import Lab, Row


def table(rows: list[Row]) -> str:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(list(row.values()) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules(jobs.__path__)]
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of {', '.join(names)} (default: all but soak)")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each side; the median counts")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every job's number of items")
    options = parser.parse_args()
    if unknown := set(options.jobs) - set(names):
        parser.error(f"there is no job {', '.join(sorted(unknown))}")

    tables: dict[tuple[str, ...], list[Row]] = {}
    for name in options.jobs or [name for name in names if name != "soak"]:
        with (
            tempfile.TemporaryDirectory(prefix="spillway-bench-") as folder,
            Lab(Path(folder), options.rounds, options.scale) as lab,
        ):
            for row in importlib.import_module(f"bench.jobs.{name}").run(lab):
                print(" | ".join(row.values()), file=sys.stderr, flush=True)
                tables.setdefault(tuple(row), []).append(row)
    print("\n\n".join(table(rows) for rows in tables.values()))


main()
