"""What a cluster stands on, for real and on loopback: PostgreSQL, S3, DNS and certificates."""

import json
import os
import shutil
import socket
import socketserver
import subprocess
import tempfile
import threading
import time
import uuid
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import obstore
import psycopg
import pytest
from obstore.store import S3Store

from tests.logs import kept_log
from tests.support import ROOT, free_port, program, until


def make_secrets(folder, *names):
    program("openssl")
    command = [ROOT / "deploy/make-secrets.sh", folder, *names]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return folder


@dataclass
class Postgres:
    folder: Path
    port: int
    log: str

    def run(self, name, *arguments):
        found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
        initdb = next(filter(None, found), None) or pytest.skip("needs PostgreSQL's initdb")
        user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        if user:
            for path in (self.folder, self.log):
                shutil.chown(path, user)
        command = [Path(initdb).with_name(name), "-D", "data", *arguments]
        subprocess.run(command, cwd=self.folder, user=user, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k ''"
        self.run("pg_ctl", "-l", self.log, "-o", options, "start")

    def crash(self):
        self.run("pg_ctl", "-m", "immediate", "stop")

    def new_database(self):
        server, name = f"postgresql://foldlink@127.0.0.1:{self.port}", f"d{uuid.uuid4().hex}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"create database {name}")
        return f"{server}/{name}"


@contextmanager
def postgres():
    with tempfile.TemporaryDirectory() as folder, kept_log("PostgreSQL") as log:
        server = Postgres(Path(folder), free_port(), log.name)
        server.run("initdb", "-U", "foldlink", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")
        server.start()
        try:
            yield server
        finally:
            server.crash()


class Cable(socketserver.ThreadingTCPServer):
    """Passes connections on to a port, until it is cut."""

    daemon_threads = True

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), None)
        self.target, self.whole, self.ends = target, True, set()
        self.pause = 0.0  # Seconds by which each piece is held up, in either direction.
        self.flowing = threading.Event()  # While it is clear, all data waits.
        self.flowing.set()

    def finish_request(self, near, _):
        def pump(source, sink):
            with suppress(OSError):
                while data := source.recv(1 << 16):
                    time.sleep(self.pause)
                    self.flowing.wait()
                    sink.sendall(data)
            with suppress(OSError):
                sink.shutdown(socket.SHUT_RDWR)

        if self.whole:
            with socket.create_connection(self.target) as far:
                for end in (near, far):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.ends.add(near)
                threading.Thread(target=pump, args=(far, near), daemon=True).start()
                pump(near, far)
                self.ends.discard(near)

    @contextmanager
    def cut(self):
        self.whole = False
        for end in list(self.ends):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        try:
            yield
        finally:
            self.whole = True


@contextmanager
def cable_to(port, host="127.0.0.1"):
    with Cable((host, port)) as cable:
        threading.Thread(target=cable.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield cable
        finally:
            cable.flowing.set()
            cable.shutdown()


@dataclass
class S3:
    port: int
    keys: dict

    def variables(self, port=None):
        """Settings for a new, empty place in the bucket."""
        return {
            "FOLDLINK_ARTIFACTS": f"s3://foldlink/{uuid.uuid4().hex}",
            "AWS_ENDPOINT": f"http://127.0.0.1:{port or self.port}",
            "AWS_ALLOW_HTTP": "true",
            "AWS_ACCESS_KEY_ID": self.keys["accessKey"],
            "AWS_SECRET_ACCESS_KEY": self.keys["secretKey"],
        }


@contextmanager
def seaweed(secrets):
    """Run SeaweedFS with the keys in `secrets`. It makes the bucket at the first upload."""
    keys = json.loads((secrets / "s3.json").read_text())["identities"][0]["credentials"][0]
    parts = ("master", "volume", "filer", "s3")
    ports = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
    with tempfile.TemporaryDirectory() as folder:
        command = [
            *(program("weed"), "server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
            *(f"-dir={folder}", f"-s3.config={secrets}/s3.json", "-master.telemetry=false"),
            *("-s3.port.iceberg=0", "-master.volumeSizeLimitMB=1024", "-volume.max=16"),
            *(f"-{name}={port}" for name, port in ports.items()),
        ]
        with (
            kept_log("SeaweedFS") as log,
            subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as process,
        ):
            store = S3Store(
                "foldlink",
                endpoint=f"http://127.0.0.1:{ports['s3.port']}",
                access_key_id=keys["accessKey"],
                secret_access_key=keys["secretKey"],
                client_options={"allow_http": True},
                retry_config={"max_retries": 0},
            )

            def ready():
                assert process.poll() is None
                with suppress(obstore.exceptions.BaseError, OSError):
                    return obstore.put(store, "ready", b"x")

            try:
                until(ready)
                yield S3(ports["s3.port"], keys)
            finally:
                process.kill()


class Names:
    """Host names that the processes with these variables resolve, through nss_wrapper."""

    def __init__(self, path):
        library = next(Path("/usr/lib").glob("*/libnss_wrapper.so"), None)
        self.path, self.version = path, 0
        self.variables = {
            "LD_PRELOAD": library or pytest.skip("needs libnss_wrapper.so"),
            "NSS_WRAPPER_HOSTS": path,
            "GRPC_DNS_RESOLVER": "native",  # Its own resolver would ask the real DNS.
        }
        self.set({})

    def set(self, addresses):
        lines = [f"{ip} {name}\n" for name, ips in addresses.items() for ip in ips]
        draft = self.path.with_suffix(".new")
        draft.write_text("".join(["127.0.0.1 localhost\n", *lines]))
        self.version += 1
        os.utime(draft, (self.version, self.version))  # The library compares whole seconds.
        draft.replace(self.path)
