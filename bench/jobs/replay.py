"""How fast a run is replayed flat out, beside piping its export into a run, and how well a replay keeps the pace."""

import json
import shlex
from collections.abc import Iterator

from bench.jobs.record import speed, typical
from bench.lab import ORDER_RECORD, Lab, Row, Settings, template

NOWHERE: Settings = {"File": {"Path": "/dev/null"}}


def recorded(lab: Lab, items: int, publisher: Settings) -> tuple[str, str]:
    """Makes a run, and gives its ID and the command that replays it without a record."""
    lab.time(lab.session(template(ORDER_RECORD, items), publisher, record=True))
    run = json.loads((lab.folder / "summary.json").read_text())["run"]
    return run, f"{shlex.quote(lab.binary)} runs replay {run} --summary summary.json -r Sessions:0:SaveData=false"


def flat_out(lab: Lab, items: int) -> Row:
    run, replay = recorded(lab, items, NOWHERE)
    source = {"Name": "rows", "Generator": "FromJsonLines", "GeneratorConfiguration": {"Path": "-"}}
    publisher = NOWHERE | {"Name": "p", "DataSourceNames": ["rows"], "Filters": [{"Reshape": {"Body": "{{ body }}"}}]}
    file = {"DataSources": [source], "Sessions": [{"Name": "s", "SaveData": False, "Publishers": [publisher]}]}
    (lab.folder / "piped.yaml").write_text(json.dumps(file))
    binary = shlex.quote(lab.binary)
    piped = f"{binary} runs export {run} | {binary} run piped.yaml --summary summary.json"
    costs = []
    for command in (f"{replay} --speed max", piped):
        costs.append(typical([lab.time(command) for _ in range(lab.rounds)]))
        if lab.summary()["written"] != items:
            raise RuntimeError("items are missing")
    result = f"{speed(costs[0], items)}; its export piped into a run: {speed(costs[1], items)}"
    return {"Replay": f"{items:,} order records, flat out", "Result": result}


def paced(lab: Lab, rate: int, seconds: int) -> Row:
    _, replay = recorded(lab, rate * seconds, {"Policies": [{"LoadBalance": {"Rate": rate}}]} | NOWHERE)
    length = lab.summary()["seconds"]
    lab.time(replay)
    error = lab.summary()["seconds"] / length - 1
    return {"Replay": f"{seconds} s at {rate:,} a second", "Result": f"{error:+.2%} in length"}


def run(lab: Lab) -> Iterator[Row]:
    yield flat_out(lab, lab.scaled(10_000_000))
    for rate in (100, 500_000):
        yield paced(lab, rate, lab.scaled(10))
