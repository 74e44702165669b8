"""Write the sample of the current stored format, which the tests of every later release must open.

It holds three jobs on stand-in workers: one done, one killed in mid-fold, and one cancelled.
"""

import sqlite3
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from foldlink import Client
from foldlink_gateway.store.tables import FORMAT_VERSION
from tests.support import ROOT, await_stage, numbered, stand_in, submit


def main() -> None:
    path = ROOT / f"tests/services/stores/format-{FORMAT_VERSION}.tar.xz"
    if path.exists():
        sys.exit(f"{path.name} stands for what users have stored, so it never changes.")
    with tempfile.TemporaryDirectory() as name:
        state, labels = Path(name), {"a": "label"}
        with stand_in(state) as server, Client(server.address) as client:
            client.wait(submit(client, numbered(0), labels=labels))
            await_stage(client, submit(client, numbered(1, 15), labels=labels), "decoys")
            client.cancel(submit(client, numbered(2, 15), labels=labels))
            server.process.kill()
            server.process.wait()
        with closing(sqlite3.connect(state / "jobs.sqlite")) as store:
            store.execute("vacuum")
        path.parent.mkdir(exist_ok=True)
        with tarfile.open(path, "w:xz") as archive:
            for member in ("jobs.sqlite", "artifacts"):
                archive.add(state / member, member)


if __name__ == "__main__":
    main()
