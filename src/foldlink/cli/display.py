"""What commands show: progress and notices on standard error, results on standard output."""

import itertools
import re
from pathlib import Path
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

from foldlink.core.confidence import grade
from foldlink.v1 import common_pb2, job_pb2

# Without markup or emoji, a name such as "[red]" stays as the user wrote it.
_OUT = Console(markup=False, emoji=False, highlight=False)
_ERR = Console(markup=False, emoji=False, highlight=False, stderr=True)
_GRADE_STYLES = {"poor": "bold red", "uncertain": "yellow"}


def printable(text: str) -> str:
    """Keep text from a user's file from sending commands to the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", text)


def say(text: str, *, style: str | None = None) -> None:
    _ERR.print(printable(text), style=style, soft_wrap=True)


def show(text: str = "", *, style: str | None = None) -> None:
    _OUT.print(printable(text), style=style, soft_wrap=True)


def show_table(headers: list[str], rows: list[list[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        table.add_column(header, overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    _OUT.print(table)


class Bars:
    """A bar for each running stage on a terminal, and everywhere a line for each finished one."""

    def __init__(self) -> None:
        self._progress = Progress(
            TextColumn("{task.description}", markup=False),
            *(BarColumn(), TaskProgressColumn(), TimeElapsedColumn()),
            console=_ERR,
            transient=True,
            disable=not _ERR.is_terminal,
        )
        self._tasks: dict[str, TaskID] = {}
        self._said: set[str] = set()

    def __enter__(self) -> Self:
        self._progress.start()
        self._update("", "starting", 0.0)
        return self

    def __exit__(self, *_: object) -> None:
        if _ERR.is_terminal:
            self._progress.stop()

    def watch_call(self, progress: common_pb2.Progress) -> None:
        self._update("", progress.activity, progress.fraction)

    def watch_job(self, job: job_pb2.Job) -> None:
        self.notify([*job.notices, *job.result.notices])
        for stage in job.stages:
            self._remove("")
            if stage.state == job_pb2.JOB_STATE_RUNNING:
                label = " · ".join(filter(None, [stage.title, stage.progress.activity]))
                self._update(stage.title, label, stage.progress.fraction)
            else:
                self._remove(stage.title)
            if stage.state == job_pb2.JOB_STATE_SUCCEEDED:
                self._say_once(f"{stage.title} ({stage.seconds:.1f} s)", "dim")

    def notify(self, notices: list[str]) -> None:
        for notice in notices:
            self._say_once(f"Note: {notice}", "yellow")

    def _update(self, key: str, label: str, fraction: float) -> None:
        if key not in self._tasks:
            self._tasks[key] = self._progress.add_task("", total=1.0)
        self._progress.update(self._tasks[key], description=printable(label), completed=fraction)

    def _remove(self, key: str) -> None:
        if key in self._tasks:
            self._progress.remove_task(self._tasks.pop(key))

    def _say_once(self, text: str, style: str) -> None:
        if text not in self._said:
            self._said.add(text)
            say(text, style=style)


def show_result(result: job_pb2.JobResult, folder: Path) -> None:
    models = result.models
    columns = {
        "Model": [str(model.rank) for model in models],
        "Score": [f"{model.score:.1f}" for model in models],
    }
    if models[0].HasField("estimated_tm_score"):
        estimates = [model.estimated_tm_score for model in models]
        columns["Estimated TM-score"] = [f"{value:.2f} {grade(value)}" for value in estimates]
    if models[0].measured_links:
        columns["Crosslinks met"] = [f"{m.met_links} of {m.measured_links}" for m in models]
    if models[0].HasField("clashes"):
        columns["Clashes"] = [str(model.clashes) for model in models]
    columns["RMSD to model 1"] = [f"{model.rmsd_to_best:.1f} Å" for model in models]
    show()
    show_table(list(columns), [list(row) for row in zip(*columns.values(), strict=True)])
    show()
    # The verdict opens with a sentence for each folded chain.
    folded = [unit for unit in result.subunits if unit.HasField("estimated_tm_score")]
    styles = [_GRADE_STYLES.get(grade(unit.estimated_tm_score)) for unit in folded]
    for sentence, style in itertools.zip_longest(result.verdict, styles):
        show(sentence, style=style)
    show(f"Open {folder / 'report.html'}; the best model is {folder / 'model_1.pdb'}.")
