"""Running PyRosetta, in a process for each task.

Its options and random generator are global and it cannot be interrupted, so it never shares one.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from foldlink.core.errors import FoldlinkError
from foldlink.core.progress import Progress


def run_task(
    task: str,
    arguments: Mapping[str, Any],
    files: Mapping[str, bytes],
    seed: int,
    progress: Progress,
) -> dict[str, Any]:
    """Call a function of rosetta_worker in a process of its own.

    Args:
        task: The function's name.
        arguments: Its arguments, which must fit in JSON.
        files: What its folder holds, by name.
        seed: For Rosetta's random generator.
        progress: Cancelling it ends the process.

    Returns:
        What the function returned, and PyRosetta's "version".

    Raises:
        FoldlinkError: If the process fails.
    """
    with tempfile.TemporaryDirectory(prefix="foldlink-rosetta-") as name:
        folder = Path(name)
        for filename, content in {
            **files,
            "arguments.json": json.dumps(arguments).encode(),
        }.items():
            (folder / filename).write_bytes(content)
        worker = [sys.executable, "-P", "-m", "foldlink.molecule.rosetta_worker"]
        pipe = subprocess.PIPE
        with subprocess.Popen(
            [*worker, task, str(seed % 2**31)],
            cwd=folder,
            stdin=pipe,
            stdout=pipe,
            stderr=subprocess.STDOUT,
        ) as process:
            progress.on_cancel(process.kill)
            assert process.stdout
            log = process.stdout.read().decode(errors="replace")
            process.wait()  # Before standard input closes, which would end the worker.
        progress.raise_if_cancelled()
        if process.returncode:
            raise FoldlinkError(f"PyRosetta ended with {process.returncode}: {log.strip()[-400:]}")
        result: dict[str, Any] = json.loads((folder / "result.json").read_text())
        return result
