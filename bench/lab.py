"""What a job works with: a folder, tools, servers, the binary and a stopwatch."""

import json
import os
import shlex
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "spillway-dev"

Row = dict[str, str]
Settings = dict[str, Any]

# No AWS client may find the developer's account, or look for a metadata service.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")} | {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ACCESS_KEY_ID": "testkey",
    "AWS_SECRET_ACCESS_KEY": "testsecret",
    "AWS_REGION": "us-east-1",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "NO_PROXY": "127.0.0.1,localhost",
    "no_proxy": "127.0.0.1,localhost",
}

ORDER_RECORD: Settings = {
    "id": "{{ index() }}",
    "order": "{{ uuid() }}",
    "customer": "{{ pick('Ada Example', 'Bo Sample', 'Cy Test') }}",
    "email": "user{{ index() }}@example.com",
    "amount": "{{ decimal(0, 200, 2) }}",
    "status": "{{ pick('new', 'paid', 'shipped') }}",
    "at": "{{ now() }}",
    "qty": "{{ int(1, 9) }}",
}


@dataclass(frozen=True)
class Cost:
    """What a command took. CPU and memory are the client's, not the server's."""

    wall: float
    cpu: float
    peak_mb: float


def template(body: Settings, items: int | None) -> Settings:
    """A data source of `items` bodies, or an endless one."""
    return {"Generator": "Template", "GeneratorConfiguration": {"Count": items, "Body": body}}


class Lab(ExitStack):
    """One job's surroundings. Leaving it stops the servers that it started."""

    def __init__(self, folder: Path, rounds: int, scale: float) -> None:
        super().__init__()
        self.folder = folder
        self.rounds = rounds
        self.scale = scale
        self.binary = os.path.abspath(os.environ["SPILLWAY_BINARY"])

    def scaled(self, items: int) -> int:
        return max(1, round(items * self.scale))

    def output(self, *command: str | Path, stdin: str = "") -> str:
        """Runs a command that is not timed."""
        return subprocess.run(
            command, input=stdin, stdout=subprocess.PIPE, text=True, check=True, cwd=self.folder, env=ENVIRONMENT
        ).stdout.strip()

    def time(self, command: str) -> Cost:
        """Times a shell command, with every process of its pipeline."""
        with (self.folder / "log").open("w+") as log:
            started = time.perf_counter()
            shell = ["bash", "-o", "pipefail", "-c", command]
            process = subprocess.Popen(
                shell, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd=self.folder, env=ENVIRONMENT
            )
            _, status, usage = os.wait4(process.pid, 0)
            wall = time.perf_counter() - started
            process.returncode = os.waitstatus_to_exitcode(status)
            if process.returncode != 0:
                log.seek(0)
                raise RuntimeError(f"{command[:200]} exited with {process.returncode}:\n{log.read()[-4000:]}")
        return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)

    def install(self, installer: str, *packages: str) -> Path:
        """Installs pinned packages once, with `from_conda` or `from_pip`, and gives their `bin` folder."""
        home = CACHE / packages[0].replace("==", "-").replace("=", "-")
        script = 'set -e; source "$0"; "$@"'
        self.output("bash", "-c", script, ROOT / "tests/servers/lib.bash", installer, home, *packages)
        return home / "bin"

    def server(self, name: str) -> str:
        """Starts a test server unless it is running, and gives its address."""
        control = ROOT / "tests/servers/ctl"
        if self.output(control, "stopped", name):
            self.callback(self.output, control, "stop", name)
            self.output(control, "start", name)
        return self.output(control, "address", name)

    def session(
        self,
        source: Settings,
        publisher: Settings,
        *,
        record: bool,
        plugins: Settings | None = None,
        streams: list[Settings] | None = None,
        inputs: Settings | None = None,
    ) -> str:
        """Writes a session file, and gives the command that runs it."""
        keys = {"Name": "bench", "DataSourceNames": ["items"]} | publisher
        file = {
            "Plugins": [{"Name": name, "Component": str(path)} for name, path in (plugins or {}).items()],
            "DataSources": [{"Name": name} | entry for name, entry in ({"items": source} | (inputs or {})).items()],
            "Sessions": [{"Name": "bench", "SaveData": record, "Publishers": [keys], "Streams": streams}],
        }
        (self.folder / "session.yaml").write_text(json.dumps(file))
        self.output("rm", "-rf", ".spillway")
        return f"{shlex.quote(self.binary)} run session.yaml --summary summary.json"

    def summary(self) -> Settings:
        """The publisher of the last run."""
        publisher: Settings = json.loads((self.folder / "summary.json").read_text())["publishers"][0]
        return publisher

    def json_lines(self, body: Settings, items: int) -> Path:
        """A ready file of bodies, for a peer that cannot make its own."""
        path = self.folder / "items.jsonl"
        self.time(self.session(template(body, items), {"File": {"Path": str(path), "Overwrite": True}}, record=False))
        return path


def guest(name: str) -> Path:
    """A component that `scripts/build-guests` has built."""
    return Path(os.environ["CARGO_TARGET_DIR"], "guests", f"{name}.wasm").resolve()


@contextmanager
def one_core() -> Iterator[None]:
    """Commands that start in here share one core."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
