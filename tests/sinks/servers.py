"""Real servers on loopback, for the sinks' tests and benchmarks. `./dev test` installs them.

Each is killed when its `with` block or this process ends.
"""

import importlib
import json
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import unittest
import urllib.request
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from harness import Argument, output_of, wait_until

INSTALLED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "millrace"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def installed(path: Path | None, cure: str) -> Path:
    """Skips the test without it, except in CI."""
    if path is not None and path.exists():
        return path
    message = f"{path or 'a server'} is missing; {cure}"
    raise RuntimeError(message) if os.environ.get("CI") else unittest.SkipTest(message)


def judges(name: str) -> Any:
    """Imports a module of the outside implementations in requirements.txt."""
    if str(INSTALLED / "python") not in sys.path:
        sys.path.insert(0, str(installed(INSTALLED / "python", "run ./dev test")))
    return importlib.import_module(name)


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def free_ports(count: int) -> list[int]:
    """Below the range from which the kernel gives ports to clients, so that none takes ours during a restart."""
    ports: list[int] = []
    for port in random.SystemRandom().sample(range(10000, 20000), 100 + count):
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        ports.append(port)
    return ports[:count]


def fetch(url: str, method: str = "GET", body: Any = None) -> bytes:
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"}, method=method)
    with DIRECT.open(request, timeout=120) as response:
        return bytes(response.read())


class Server:
    def __init__(self) -> None:
        self.directory = Path(tempfile.mkdtemp(prefix="millrace-server-"))
        self.environment = dict(os.environ)
        # What goes between setpriv and the command.
        self.as_user: list[str] = []
        self._child: subprocess.Popen[bytes] | None = None

    def command(self) -> Sequence[Argument]:
        raise NotImplementedError

    def is_ready(self) -> bool:
        raise NotImplementedError

    def _run(self, command: Sequence[Argument]) -> subprocess.Popen[bytes]:
        with (self.directory / "server.log").open("ab") as log:
            whole = ["setpriv", "--pdeathsig=KILL", *self.as_user, *map(str, command)]
            return subprocess.Popen(whole, stdout=log, stderr=log, cwd=self.directory, env=self.environment)

    def start(self) -> None:
        child = self._child = self._run(self.command())

        def has_started() -> bool:
            if child.poll() is not None:
                raise RuntimeError((self.directory / "server.log").read_text(errors="replace")[-3000:])
            try:
                return self.is_ready()
            except OSError:
                return False

        wait_until(has_started, "the server has started", 300, 0.1)

    def stop(self, how: signal.Signals = signal.SIGKILL) -> None:
        if self._child and self._child.poll() is None:
            self._child.send_signal(how)
            self._child.wait(120)

    def restart(self) -> None:
        self.stop()
        self.start()

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self.directory, ignore_errors=True)

    def avoid_root(self) -> None:
        """For a server that refuses to run as root."""
        if os.geteuid() == 0:
            output_of("chown", "-R", "nobody", self.directory)
            self.as_user = ["--reuid=nobody", "--regid=nogroup", "--clear-groups"]


class Postgresql(Server):
    """`owner` needs no password, and any other user does."""

    def __init__(self) -> None:
        newest = max(Path("/usr/lib/postgresql").glob("*/bin/postgres"), default=None)
        self._programs = installed(newest, "install the package postgresql").parent
        super().__init__()
        self.avoid_root()
        (self.port,) = free_ports(1)
        self.uri = f"postgresql://owner@127.0.0.1:{self.port}/postgres"
        self._run([self._programs / "initdb", "-D", "data", "-U", "owner", "-E", "UTF8", "--no-locale", "-N"]).wait()
        (self.directory / "data/pg_hba.conf").write_text(
            "host all owner 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        )

    def command(self) -> Sequence[Argument]:
        return [self._programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", self.port, "-k", ""]

    def is_ready(self) -> bool:
        return subprocess.run([self._programs / "pg_isready", "-q", "-d", self.uri], check=False).returncode == 0

    def stop(self, how: signal.Signals = signal.SIGQUIT) -> None:
        """Like a crash, but its other processes end too."""
        super().stop(how)

    def query(self, statement: str) -> list[str]:
        return output_of(
            self._programs / "psql", "-XAtq", "-v", "ON_ERROR_STOP=1", "-d", self.uri, "-c", statement
        ).splitlines()


class OpenSearch(Server):
    # It lives for a minute, so both lists are made for a quick start.
    MODULES = ("transport-netty4", "ingest-common", "lang-painless")
    JVM_OPTIONS = (
        *("-Xms1g", "-Xmx1g", "-Xmn64m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"),
        *("-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote", "-XX:+UseTransparentHugePages"),
        *("-javaagent:home/agent/opensearch-agent.jar", "-Djava.io.tmpdir=.", "-Dlog4j2.disable.jmx=true"),
    )

    def __init__(self) -> None:
        prefix = installed(INSTALLED / "opensearch", "install micromamba, and run ./dev test")
        super().__init__()
        home, jvm = self.directory / "home", self.directory / "jvm"
        # Copies, since the user nobody may not reach the cache directory.
        shutil.copytree(prefix / "lib/jvm", jvm, ignore=shutil.ignore_patterns("jmods", "src.zip", "*_*.jsa"))
        shutil.copytree(prefix / "libexec/opensearch", home, ignore=shutil.ignore_patterns("modules"))
        for module in self.MODULES:
            shutil.copytree(prefix / "libexec/opensearch/modules" / module, home / "modules" / module)
        port, transport = free_ports(2)
        self.url = f"http://127.0.0.1:{port}"
        settings = {
            "discovery.type": "single-node",
            "network.host": "127.0.0.1",
            "http.port": port,
            "transport.port": transport,
            "cluster.routing.allocation.disk.threshold_enabled": False,
            "http.max_content_length": "2mb",
        }
        (home / "config/opensearch.yml").write_text(json.dumps(settings))
        self.avoid_root()

    def command(self) -> Sequence[Argument]:
        """Its own script would start three more JVMs, to work these out."""
        home = self.directory / "home"
        paths = (f"-Dopensearch.path.home={home}", f"-Dopensearch.path.conf={home}/config", "-cp", f"{home}/lib/*")
        return [self.directory / "jvm/bin/java", *self.JVM_OPTIONS, *paths, "org.opensearch.bootstrap.OpenSearch"]

    def is_ready(self) -> bool:
        return bool(self.ask("_cluster/health?wait_for_status=yellow&timeout=1s"))

    def ask(self, route: str, method: str = "GET", body: Any = None) -> Any:
        return json.loads(fetch(f"{self.url}/{route}", method, body))


class SeaweedFS(Server):
    """Anyone may read. Writing needs the keys."""

    ACCESS_KEY, SECRET_KEY = "test-access", "test-secret-key"

    def __init__(self) -> None:
        self._program = installed(INSTALLED / "seaweedfs/bin/weed", "install micromamba, and run ./dev test")
        super().__init__()
        names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
        self._ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.url = f"http://127.0.0.1:{self._ports['s3.port']}"
        keys = [{"accessKey": self.ACCESS_KEY, "secretKey": self.SECRET_KEY}]
        users = [
            {"name": "writer", "credentials": keys, "actions": ["Read", "Write"]},
            {"name": "anonymous", "actions": ["Read", "List"]},
        ]
        (self.directory / "s3.json").write_text(json.dumps({"identities": users}))

    def command(self) -> Sequence[Argument]:
        return [
            *(self._program, "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
            *("-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-volume.max=200", "-master.volumeSizeLimitMB=256"),
            *("-volume.preStopSeconds=0", "-master.peers=none"),
            *(f"-{name}={port}" for name, port in self._ports.items()),
        ]

    def is_ready(self) -> bool:
        return is_listening(self._ports["s3.port"])

    def make_bucket(self, name: str) -> None:
        url = f"http://127.0.0.1:{self._ports['filer.port']}/buckets/{name}/"
        DIRECT.open(urllib.request.Request(url, method="POST"), timeout=60).close()
