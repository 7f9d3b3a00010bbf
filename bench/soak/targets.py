"""Three servers of the soak's own, each behind a relay. Each refuses some items, and can list what it holds."""

import os
import tempfile
import time
from abc import ABC, abstractmethod

from bench.jobs.postgres import COLUMNS
from bench.lab import ROOT, Lab, Settings
from bench.soak.relay import Relay

RABBITMQ_CLIENT = """
import itertools, sys, pika
url, action = sys.argv[1:]
with pika.BlockingConnection(pika.URLParameters(url)) as connection:
    channel = connection.channel()
    count = channel.queue_declare("soak", durable=True).method.message_count
    channel.queue_bind("soak", "amq.direct", "to.soak")
    if action == "drain":
        for _, _, body in itertools.islice(channel.consume("soak", auto_ack=True), count):
            print(body.decode())
"""


class Target(ABC):
    name: str
    port: int
    arguments = ""

    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self.folder = lab.enter_context(tempfile.TemporaryDirectory(prefix="spillway-soak-"))
        os.chmod(self.folder, 0o755)  # PostgreSQL may run as another user.
        lab.callback(self.control, "stop")
        self.control("start")
        self.address = self.control("address")
        self.relay = lab.enter_context(Relay(self.port))

    def control(self, command: str) -> str:
        return self.lab.output(
            "env",
            f"SPILLWAY_TEST_{self.name.upper()}=",
            f"SPILLWAY_SERVERS_DIR={self.folder}",
            f"SPILLWAY_SERVER_PORT={self.port}",
            f"SPILLWAY_SERVER_ARGS={self.arguments}",
            ROOT / "tests/servers/ctl",
            command,
            self.name,
        )

    @abstractmethod
    def prepare(self) -> Settings:
        """Makes a place for the items, and gives the keys that send them there."""

    @abstractmethod
    def bodies(self) -> list[str]:
        """Every item that it holds, as JSON."""


class Redis(Target):
    name, port, arguments = "redis", 26379, "--appendonly\nyes"

    def command(self, *words: str) -> str:
        tools = self.lab.install("from_conda", "redis-server=8.8.0")
        return self.lab.output(tools / "redis-cli", "-e", "-p", str(self.port), *words)

    def run_out_of_memory(self, seconds: float) -> None:
        self.command("CONFIG", "SET", "maxmemory", "1")
        time.sleep(seconds)
        self.command("CONFIG", "SET", "maxmemory", "0")

    def prepare(self) -> Settings:
        return {
            "MetaData": {"Redis": {"Key": "soak"}},
            "Redis": {"HostNames": [f"127.0.0.1:{self.relay.port}"], "RedisDataType": "ListRightPush"},
        }

    def bodies(self) -> list[str]:
        return self.command("LRANGE", "soak", "0", "-1").splitlines()


class Postgres(Target):
    name, port = "postgres", 25432

    def sql(self, statement: str) -> str:
        tools = self.lab.install("from_conda", "postgresql=18.6")
        return self.lab.output(tools / "psql", "-qXAt", self.address, "-c", statement)

    def prepare(self) -> Settings:
        # With a key, the table would hide a duplicate.
        self.sql(f"CREATE TABLE soak ({COLUMNS}, CHECK (id % 997 <> 500))")
        address = self.address.replace(f":{self.port}/", f":{self.relay.port}/")
        return {"PostgreSqlTable": {"ConnectionString": address, "TableName": "soak"}}

    def bodies(self) -> list[str]:
        return self.sql("SELECT to_json(soak) FROM soak").splitlines()


class RabbitMq(Target):
    name, port = "rabbitmq", 25673

    def client(self, action: str) -> str:
        tools = self.lab.install("from_pip", "pika==1.3.2")
        return self.lab.output(tools / "python", "-c", RABBITMQ_CLIENT, self.address, action)

    def prepare(self) -> Settings:
        self.client("declare")
        login = {"Host": "127.0.0.1", "Port": self.relay.port, "Username": "guest", "Password": "guest"}
        return {
            "MetaData": {"RabbitMq": {"RoutingKey": "to.{{ if(id % 991 == 500, 'nowhere', 'soak') }}"}},
            "RabbitMq": login | {"ExchangeName": "amq.direct"},
        }

    def bodies(self) -> list[str]:
        return self.client("drain").splitlines()
