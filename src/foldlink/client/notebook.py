"""A job's progress in Jupyter, as plain HTML that needs no widgets."""

import html
import importlib
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from foldlink.core.progress import with_time_left
from foldlink.v1 import job_pb2
from foldlink.wire.enums import from_enum


class Panel:
    """One output of a cell, which is redrawn in place."""

    def __init__(self) -> None:
        self._display = importlib.import_module("IPython.display").display
        self._shown = self._content([("Starting", None, "")], [])
        self._handle = self._display(self._shown, raw=True, display_id=True)

    def show_job(self, job: job_pb2.Job) -> None:
        """Draw a bar for each stage, and the notices."""
        bars: list[tuple[str, float | None, str]] = []
        for stage in job.stages:
            state = from_enum(job_pb2.JobState, stage.state)
            if state == "succeeded":
                bars.append(
                    (stage.title, 1, "cached" if stage.cached else f"{stage.seconds:.1f} s")
                )
            elif state in ("queued", "running"):
                activity = with_time_left(stage.progress.activity, stage.progress.seconds_left)
                bars.append((stage.title, stage.progress.fraction, activity or state))
            else:
                bars.append((stage.title, 0, state))
        if not bars:
            bars.append((job.display_name, 0, from_enum(job_pb2.JobState, job.state)))
        self._draw(bars, list(dict.fromkeys([*job.notices, *job.result.notices])))

    def show_count(self, done: int, total: int) -> None:
        """Draw one bar for a batch."""
        self._draw([("Batch", done / total, f"{done:,} of {total:,} jobs")], [])

    def show_share(self, title: str, share: float) -> None:
        """Draw one bar, of which a share from 0 to 1 is done."""
        self._draw([(title, share, f"{share:.0%}")], [])

    def stop(self) -> None:
        """Take away bars that would otherwise seem to go on."""
        self._draw([("Stopped", 0, "")], [])

    def _draw(self, bars: list[tuple[str, float | None, str]], notices: list[str]) -> None:
        if (content := self._content(bars, notices)) != self._shown:
            self._shown = content
            self._handle.update(content, raw=True)

    @staticmethod
    def _content(bars: list[tuple[str, float | None, str]], notices: list[str]) -> dict[str, str]:
        """A bar is its title, the share that is done (None if unknown), and a remark."""
        rows, lines = [], []
        for title, share, remark in bars:
            value = "" if share is None else f' value="{share:.2f}"'
            cells = html.escape(title), f"<progress{value}></progress>", html.escape(remark)
            rows.append("".join(f'<td style="text-align: left">{cell}</td>' for cell in cells))
            lines.append(f"{title}: {remark}" if remark else title)
        notes = [f"Note: {notice}" for notice in notices]
        table = "".join(f"<tr>{row}</tr>" for row in rows)
        paragraphs = "".join(f"<p>{html.escape(note)}</p>" for note in notes)
        return {
            "text/html": f"<table>{table}</table>{paragraphs}",
            "text/plain": "\n".join([*lines, *notes]),
        }


@contextmanager
def progress_panel(watch: Callable[..., None] | None) -> Iterator[Panel | None]:
    """Give a panel if this is a notebook, unless the caller has a `watch` of its own."""
    ipython = sys.modules.get("IPython")
    if watch or not (ipython and hasattr(ipython.get_ipython(), "kernel")):
        yield None
        return
    panel = Panel()
    try:
        yield panel
    except BaseException:
        panel.stop()
        raise
