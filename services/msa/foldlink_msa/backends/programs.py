"""Running a search program: without a shell of ours, and so that it ends with the call."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from foldlink.core.errors import SearchError
from foldlink.core.progress import Progress

_GUARD = "import os; os.read(0, 1); os.killpg(0, 9)"
_PACKAGES = {"mmseqs": "mmseqs2"}


def find_program(name: str) -> str:
    """Return the path of one of MMseqs2's or HH-suite's programs.

    Raises:
        SearchError: It is not installed.
    """
    # Debian keeps cstranslate off the PATH, behind a launcher that does not work.
    found = shutil.which(name) or shutil.which(f"{name}-plain", path="/usr/libexec/hhsuite")
    if not found:
        package = _PACKAGES.get(name, "hhsuite")
        raise SearchError(f"this database needs the program {name}; install the package {package}")
    return found


def run(folder: Path, progress: Progress, name: str, *arguments: object) -> str:
    """Run a program in `folder`, and return what it printed.

    Raises:
        SearchError: It is not installed, or it fails.
        CancelledError: `progress` is cancelled, which ends the program and all that it started.
    """
    command = [find_program(name), *map(str, arguments)]
    quiet, pipe = subprocess.DEVNULL, subprocess.PIPE
    # Both programs work through scripts, so their whole group must go. The guard ends it when its
    # input closes, which happens even if this process is killed.
    with subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _GUARD], stdin=pipe, process_group=0
    ) as guard:
        assert guard.stdin
        with (
            subprocess.Popen(
                command,
                cwd=folder,
                stdin=quiet,
                stdout=pipe,
                stderr=subprocess.STDOUT,
                process_group=guard.pid,
            ) as process,
            guard.stdin,
        ):
            progress.on_cancel(guard.stdin.close)
            printed = process.communicate()[0].decode(errors="replace")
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
