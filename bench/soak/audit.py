"""Holds the record and the summary to what a target has, item by item."""

import json
import subprocess
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from bench.lab import Lab, Settings
from bench.soak.targets import Target

OUTCOMES = ("confirmed", "written", "failed", "unknown", "filtered", "discarded")


@dataclass
class Audit:
    rows: Counter[str] = field(default_factory=Counter)
    unknown_stored: int = 0
    duplicates: int = 0
    breaches: list[str] = field(default_factory=list)


def content(body: Settings) -> tuple[object, ...]:
    """All but the clock's field, which differs when a resume makes an item again."""
    return tuple(body[name] for name in ("order", "customer", "email", "amount", "status", "qty"))


def recorded(lab: Lab, target: Target) -> Iterator[Settings]:
    command = [lab.binary, "runs", "export", "last", "--target", target.name]
    with subprocess.Popen(command, cwd=lab.folder, stdout=subprocess.PIPE) as export:
        yield from map(json.loads, export.stdout or ())
    if export.returncode != 0:
        raise RuntimeError(f"the export exited with {export.returncode}")


def audit(lab: Lab, target: Target) -> Audit:
    found, summary = Audit(), lab.summary()
    stored = defaultdict[int, list[tuple[object, ...]]](list)
    for body in map(json.loads, target.bodies()):
        stored[body["id"]].append(content(body))
    unseen = set(range(summary["admitted"]))
    for row in recorded(lab, target):
        index, outcome, body = row["index"], row["outcome"], row["body"]
        contents = stored.pop(index, [])
        copies = len(contents)
        if index not in unseen:
            found.breaches.append(f"item {index} has two rows, or was never admitted")
        if (outcome == "confirmed" and not copies) or (outcome == "failed" and copies):
            found.breaches.append(f"item {index} is {outcome}, and the target has it {copies} times")
        # The record has only the identity of an item that was in flight at a kill.
        if body is None and outcome != "unknown":
            found.breaches.append(f"item {index} is {outcome}, and has no body in the record")
        if body and (body["email"] != "[redacted]" or any(each != content(body) for each in contents)):
            found.breaches.append(f"item {index} was not filtered, or differs at the target")
        unseen.discard(index)
        found.rows[outcome] += 1
        found.unknown_stored += outcome == "unknown" and copies > 0
        found.duplicates += max(0, copies - 1)
    found.breaches += [f"item {index} has no row" for index in sorted(unseen)]
    found.breaches += [f"item {index} is at the target, and has no row" for index in stored]

    (totals,) = (each for each in summary["targets"] if each["name"].endswith(target.name))
    found.breaches += [
        f"the summary has {totals[outcome]} {outcome}, and the record {found.rows[outcome]}"
        for outcome in OUTCOMES
        if totals[outcome] != found.rows[outcome]
    ]
    return found
