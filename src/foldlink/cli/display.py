"""What commands show: progress and notices on standard error, results on standard output."""

import re
import threading
import time
from typing import Self

from rich import box
from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskID,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
)
from rich.table import Table

from foldlink.core.progress import COMPILING, with_time_left
from foldlink.v1 import common_pb2, job_pb2

# Without markup or emoji, a name such as "[red]" stays as the user wrote it.
_OUT = Console(markup=False, emoji=False, highlight=False)
_ERR = Console(markup=False, emoji=False, highlight=False, stderr=True)
_UNBROKEN_WORD = 12  # Characters.
_REDRAW_SECONDS = 0.1
_LOG_SECONDS = 15.0  # Between two lines on a stage's progress, where there is no terminal.


def printable(text: str) -> str:
    """Keep text from a user's file from sending commands to the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", text)


def say(text: str, *, style: str | None = None) -> None:
    _ERR.print(printable(text), style=style, soft_wrap=True)


def show(text: str = "", *, style: str | None = None) -> None:
    _OUT.print(printable(text), style=style, soft_wrap=True)


def show_table(headers: list[str], rows: list[list[str]]) -> None:
    """Print a table. Where it is too wide, cells wrap, but only long words are broken."""
    cells = [list(map(printable, row)) for row in rows]
    columns = list(zip(headers, *cells, strict=True))
    is_wide = sum(max(map(len, column)) + 3 for column in columns) > _OUT.width
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=is_wide)
    for column in columns:
        longest = max(map(len, " ".join(column).split()), default=0)
        table.add_column(column[0], overflow="fold", min_width=min(longest, _UNBROKEN_WORD))
    for row in cells:
        table.add_row(*row)
    _OUT.print(table, crop=False)


def _activity(progress: common_pb2.Progress) -> str:
    return with_time_left(progress.activity, progress.seconds_left)


class Bars:
    """A bar for each running stage on a terminal, or else lines; and one for each that ends."""

    def __init__(self) -> None:
        self._progress = Progress(
            TextColumn("{task.description}", markup=False),
            *(BarColumn(), TaskProgressColumn(), TimeElapsedColumn()),
            console=_ERR,
            auto_refresh=False,
            transient=True,
            disable=not _ERR.is_terminal,
        )
        self._tasks: dict[str, TaskID] = {}
        self._said: set[str] = set()
        self._logged: dict[str, float] = {}  # When each stage began, or last had a line.
        self._ended = threading.Event()
        # Not started before there is progress, since a process with threads cannot fork servers.
        self._redrawing = threading.Thread(target=self._redraw, daemon=True)

    def __enter__(self) -> Self:
        self._progress.start()
        self._tasks[""] = self._progress.add_task("starting", total=1.0)
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        if self._redrawing.ident:
            self._redrawing.join()
        if _ERR.is_terminal:
            self._progress.stop()

    def _redraw(self) -> None:
        while not self._ended.wait(_REDRAW_SECONDS):
            self._progress.refresh()

    def show_activity(self, activity: str, fraction: float) -> None:
        self._update("", activity, fraction)

    def watch_call(self, progress: common_pb2.Progress) -> None:
        self.show_activity(_activity(progress), progress.fraction)
        self._log("", progress)

    def watch_job(self, job: job_pb2.Job) -> None:
        self.notify([*job.notices, *job.result.notices])
        for stage in job.stages:
            self._remove("")
            if stage.state in (job_pb2.JOB_STATE_QUEUED, job_pb2.JOB_STATE_RUNNING):
                label = " · ".join(filter(None, [stage.title, _activity(stage.progress)]))
                self._update(stage.title, label, stage.progress.fraction)
            else:
                self._remove(stage.title)
            if stage.state == job_pb2.JOB_STATE_RUNNING:
                self._log(stage.title, stage.progress)
            elif stage.state == job_pb2.JOB_STATE_SUCCEEDED:
                cost = "cached" if stage.cached else f"{stage.seconds:.1f} s"
                self._say_once(f"{stage.title} ({cost})", "dim")
            elif stage.state == job_pb2.JOB_STATE_QUEUED and not _ERR.is_terminal:
                self._say_once(stage.progress.activity, "dim")  # Why it waits, if it is known.

    def show_count(self, done: int, total: int) -> None:
        self._update("", f"{done:,} of {total:,} jobs", done / total)

    def show_share(self, activity: str, share: float) -> None:
        """Show one bar; where there is no terminal, a line for each tenth."""
        self._update("", activity, share)
        if not _ERR.is_terminal:
            self._say_once(f"{activity}: {10 * int(10 * share)}%", "dim")

    def notify(self, notices: list[str]) -> None:
        for notice in notices:
            self._say_once(f"Note: {notice}", "yellow")

    def _log(self, title: str, progress: common_pb2.Progress) -> None:
        """Without a terminal, write now and then how far a long stage has come."""
        if _ERR.is_terminal or not progress.activity:
            return
        if progress.activity == COMPILING.ACTIVITY:
            self._say_once(progress.activity.capitalize(), "dim")
        elif (now := time.monotonic()) > self._logged.setdefault(title, now) + _LOG_SECONDS:
            self._logged[title] = now
            share = f" ({progress.fraction:.0%})" * bool(progress.fraction)
            activity = with_time_left(progress.activity + share, progress.seconds_left)
            say(": ".join(filter(None, [title, activity])), style="dim")

    def _update(self, key: str, label: str, fraction: float) -> None:
        if _ERR.is_terminal and not self._redrawing.ident:
            self._redrawing.start()
        if key not in self._tasks:
            self._tasks[key] = self._progress.add_task("", total=1.0)
        self._progress.update(self._tasks[key], description=printable(label), completed=fraction)

    def _remove(self, key: str) -> None:
        if key in self._tasks:
            self._progress.remove_task(self._tasks.pop(key))

    def _say_once(self, text: str, style: str) -> None:
        if text and text not in self._said:
            self._said.add(text)
            say(text, style=style)
