"""Running a search program: without a shell of ours, and so that it ends with the call."""

import os
import re
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from foldlink.core.errors import SearchError
from foldlink.core.progress import Progress

_PACKAGES = {"mmseqs": "mmseqs2"}


def find_program(name: str) -> str:
    # Debian keeps cstranslate off the PATH, behind a launcher that does not work.
    found = shutil.which(name) or shutil.which(f"{name}-plain", path="/usr/libexec/hhsuite")
    if not found:
        package = _PACKAGES.get(name, "hhsuite")
        raise SearchError(f"this database needs the program {name}; install the package {package}")
    return found


def run(folder: Path, progress: Progress, name: str, *arguments: object) -> str:
    """Run a program in `folder`, and return what it printed."""
    command = [find_program(name), *map(str, arguments)]
    quiet, pipe = subprocess.DEVNULL, subprocess.PIPE
    with subprocess.Popen(
        command, cwd=folder, stdin=quiet, stdout=pipe, stderr=subprocess.STDOUT, process_group=0
    ) as process:

        def stop() -> None:
            """Both programs work through scripts, so the whole group must go."""
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

        try:
            progress.on_cancel(stop)
            printed = process.communicate()[0].decode(errors="replace")
        finally:
            stop()
    progress.raise_if_cancelled()
    if process.returncode:
        lines = re.findall(r"(?im)^.*(?:error|invalid|cannot|could not|fault|killed).*$", printed)
        cause = " ".join(" ".join(lines[:2]).split())[:300] or "it gave no reason"
        raise SearchError(
            f"{name} ended with status {process.returncode} ({cause}). The database may be "
            "damaged, or too large for this machine's memory"
        )
    return printed


def link_database(folder: Path, prefix: Path, name: str) -> None:
    """Give a database's files plain names in `folder`, so that no script sees their own."""
    for path in prefix.parent.iterdir():
        rest = path.name.removeprefix(prefix.name)
        if path.name.startswith(prefix.name) and rest[:1] in ("", ".", "_"):
            (folder / f"{name}{rest}").symlink_to(path)
