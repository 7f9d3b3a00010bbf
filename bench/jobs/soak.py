"""Ten minutes at a fixed rate to three servers, with faults all along. Memory must be flat, and the counts exact."""

import random
import shlex
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

from bench.lab import ENVIRONMENT, ORDER_RECORD, Lab, Row, guest, template
from bench.soak.audit import audit
from bench.soak.targets import Postgres, RabbitMq, Redis, Target

SECONDS = 600
RATE = 1000
SEED = 1
SEND_TIMEOUT = 4
# Shares of the run. They leave one process most of it, since a new process would hide a leak.
KILLS = (0.05, 0.12, 0.9)


class Usage(NamedTuple):
    megabytes: float
    threads: float
    descriptors: float


ALLOWED_GROWTH = Usage(megabytes=4, threads=2, descriptors=2)


class Process:
    """One start of the binary, whose usage is sampled twice a second."""

    def __init__(self, lab: Lab, command: str) -> None:
        with (lab.folder / "log").open("a") as log:
            self.child = subprocess.Popen(shlex.split(command), cwd=lab.folder, env=ENVIRONMENT, stderr=log, stdout=log)
        lab.callback(self.kill)
        self.samples: list[Usage] = []
        threading.Thread(target=self.watch, daemon=True).start()

    def kill(self) -> None:
        self.child.kill()
        self.child.wait()

    def watch(self) -> None:
        folder = Path(f"/proc/{self.child.pid}")
        with suppress(OSError, KeyError):  # It has ended.
            while True:
                status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
                megabytes = int(status["VmRSS"].split()[0]) / 1024
                self.samples.append(Usage(megabytes, int(status["Threads"]), len(list((folder / "fd").iterdir()))))
                time.sleep(0.5)

    def usage(self, quarter: int) -> Usage:
        """The medians of one quarter of its life, counted from 0."""
        length = len(self.samples) // 4
        return Usage(*map(median, zip(*self.samples[quarter * length :][:length], strict=True)))


def faults(redis: Redis, targets: list[Target], chance: random.Random) -> Iterator[tuple[str, Callable[[], object]]]:
    """Each fault at each target once, in a drawn order, again and again."""
    deck: list[tuple[str, Callable[[], object]]] = [("spells of refusals", partial(redis.run_out_of_memory, 2.5))]
    for target in targets:
        deck += [
            ("cuts", target.relay.cut),
            ("lost replies", partial(target.relay.lose_replies, 0.5)),
            ("short stalls", partial(target.relay.stall, SEND_TIMEOUT / 2)),
            ("stalls past the deadline", partial(target.relay.stall, SEND_TIMEOUT * 1.5)),
            ("server restarts", partial(target.control, "restart")),
        ]
    while True:
        yield from chance.sample(deck, len(deck))


def soak(lab: Lab, redis: Redis, targets: list[Target]) -> tuple[list[Process], Counter[str]]:
    seconds = lab.scaled(SECONDS)
    publisher = {
        "Filters": [{"Redact": {"fields": ["email"]}}],
        "Policies": [
            {"LoadBalance": {"Rate": RATE}},
            {"Timeout": {"TimeoutMs": seconds * 1000}},
            {"ErrorBudget": {"Share": 1}},
        ],
        "SendTimeoutMs": SEND_TIMEOUT * 1000,
        # RabbitMQ is slow to start on a busy machine.
        "Retry": {"OutageMs": 300_000},
        "Stream": "all",
    }
    streams = [{"Name": "all", "Targets": [{"Name": target.name} | target.prepare() for target in targets]}]
    plugins = {"Redact": guest("redact")}
    command = lab.session(template(ORDER_RECORD, None), publisher, record=True, plugins=plugins, streams=streams)

    chance, injected = random.Random(SEED), Counter[str]()
    processes = [Process(lab, f"{command} --seed {SEED}")]
    started = time.monotonic()
    kills = [started + seconds * share for share in KILLS]
    for name, inject in faults(redis, targets, chance):
        with suppress(subprocess.TimeoutExpired):
            if processes[-1].child.wait(chance.uniform(3, 7)) != 0:
                raise RuntimeError(f"the run failed:\n{(lab.folder / 'log').read_text()[-4000:]}")
            break
        if time.monotonic() > started + seconds + SECONDS:
            raise RuntimeError("the run does not end")
        if kills and time.monotonic() > kills[0]:
            kills.pop(0)
            processes[-1].kill()
            # Were they all sent again, the audit would see few unknown items.
            processes.append(Process(lab, f"{command} --resume last --unknown {'resend' if kills else 'skip'}"))
            injected["kills and resumes"] += 1
            # A target that was never reached stops a run at once.
            time.sleep(5)
        inject()
        injected[name] += 1
    return processes, injected


def run(lab: Lab) -> Iterator[Row]:
    redis = Redis(lab)
    targets = [redis, Postgres(lab), RabbitMq(lab)]
    processes, injected = soak(lab, redis, targets)
    summary, audits = lab.summary(), {target.name: audit(lab, target) for target in targets}
    breaches = [f"{name}: {breach}" for name, found in audits.items() for breach in found.breaches[:10]]

    def row(measure: str, result: str) -> Row:
        return {"Soak": measure, "Result": result}

    yield row("Faults", ", ".join(f"{count} {name}" for name, count in sorted(injected.items())))
    yield row(f"Items at {RATE:,} a second", f"{summary['admitted']:,} admitted, {summary['missed']:,} slots missed")
    for name, found in audits.items():
        outcomes = ", ".join(f"{count:,} {outcome}" for outcome, count in sorted(found.rows.items()))
        yield row(name, f"{outcomes}; the target has {found.unknown_stored:,} of the unknown")

    duplicates = sum(found.duplicates for found in audits.values())
    yield row("Duplicates", f"{duplicates:,}; the summary allows {summary['resent']:,}")
    if duplicates > summary["resent"]:
        breaches.append("there are more duplicates than the summary allows")

    longest = max(processes, key=lambda process: len(process.samples))
    peaks = map(max, zip(*(sample for process in processes for sample in process.samples), strict=True))
    usages = zip(Usage._fields, longest.usage(1), longest.usage(3), peaks, ALLOWED_GROWTH, strict=True)
    for name, early, late, peak, allowed in usages:
        yield row(name.capitalize(), f"{early:.0f} early, {late:.0f} late, {peak:.0f} at most")
        if late - early > allowed:
            breaches.append(f"the process grew by {late - early:.0f} {name}")
    if breaches:
        raise RuntimeError("\n".join(breaches))
