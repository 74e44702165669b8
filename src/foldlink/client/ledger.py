"""A batch's output folder: what is done, and summary.csv."""

import csv
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from foldlink.client.output import completed, folder_id, lost_files, resumable_folder, staged
from foldlink.core.confidence import grade
from foldlink.core.errors import InputError
from foldlink.formats.tables.writer import write_csv
from foldlink.plan.entries import BATCH_FOLDER, Entry
from foldlink.results.result import read_result
from foldlink.results.screen.screen import main_files, read_screen

_STAMP = ".inputs"  # In each result folder.


class BatchRow(NamedTuple):
    """One row of summary.csv."""

    name: str
    status: str  # "succeeded", "failed" or "cancelled".
    confidence: float | None = None  # A chain's estimated TM-score, or a complex's probability.
    verdict: str = ""
    time: float | None = None  # Seconds of its stages.
    error: str = ""
    reason: str = ""
    folder: str = ""
    # Model 1's crosslinks, as in `Model`: those between subunits, and those within one.
    met_links: int | None = None
    measured_links: int | None = None
    met_inner_links: int | None = None
    inner_links: int | None = None


class Ledger:
    """The record of a batch's entries that have ended. `rows` has them, in the order they did."""

    def __init__(self, output: Path, entries: list[Entry]) -> None:
        self.output, self._entries = output, entries
        self.rows: dict[str, BatchRow] = {}  # By each entry's folder.
        self.state = output.absolute() / BATCH_FOLDER / "state"
        self.is_resumed = (output / BATCH_FOLDER / "id").exists()
        self.id = folder_id(output / BATCH_FOLDER)
        self._earlier: dict[str, list[str]] = {}  # An earlier run's results, by their folders.
        with (
            suppress(OSError, ValueError, csv.Error),
            (output / "summary.csv").open(newline="", encoding="utf-8") as file,
        ):
            self._earlier = {
                row["folder"]: [row.get(column) or "" for column in BatchRow._fields]
                for row in csv.DictReader(file)
                if row.get("folder") and (output / row["folder"] / _STAMP).exists()
            }

    def stamp_of(self, entry: Entry) -> str | None:
        """Return the stamp in an entry's folder: "" if it has none, and None without a folder."""
        path = self.output / entry.folder / _STAMP
        if not path.parent.exists():
            return None
        return path.read_text(errors="replace") if path.is_file() else ""

    def accept(self, entry: Entry) -> bool:
        """Record the result in an entry's folder, if that has all its files, and say if it has."""
        if self.lost(entry):
            return False
        self.rows[entry.folder] = _read_row(entry, self.output / entry.folder)
        return True

    def lost(self, entry: Entry) -> list[str]:
        """List the files that are gone from an entry's result folder, if it has one."""
        folder = self.output / entry.folder
        main = main_files(folder) if entry.structures else ("result.json", "report.html")
        return lost_files(folder, main) if folder.exists() else []

    @contextmanager
    def filling(
        self, entry: Entry, stamp: str, notify: Callable[[list[str]], None]
    ) -> Iterator[Path]:
        """Give a folder to fill, which then appears whole, or makes the earlier one whole again."""
        with completed(self.output / entry.folder, notify) as draft:
            yield draft
            (draft / _STAMP).write_text(stamp)
        self.accept(entry)

    def fail(self, entry: Entry, reason: str, message: str, status: str = "failed") -> None:
        """Record that an entry ended without a result."""
        # A path in the message may hold bytes that the locale could not decode.
        message = message.encode(errors="surrogateescape").decode(errors="replace")
        self.rows[entry.folder] = BatchRow(entry.name, status, error=message, reason=reason)

    def in_order(self) -> list[BatchRow]:
        """List the rows in the order of the inputs."""
        return [self.rows[entry.folder] for entry in self._entries if entry.folder in self.rows]

    def write_summary(self) -> None:
        """Rewrite summary.csv, and keep in it the results that only earlier runs asked for."""
        others = (row for folder, row in self._earlier.items() if folder not in self.rows)
        with staged(self.output / "summary.csv") as draft:
            draft.write_bytes(write_csv([BatchRow._fields, *self.in_order(), *others]))


@contextmanager
def open_ledger(output: Path, entries: list[Entry]) -> Iterator[Ledger]:
    """Take a new folder, or that of an earlier run, and keep other batches out of it."""
    with resumable_folder(output, BATCH_FOLDER, "batch"):
        yield Ledger(output, entries)


def _read_row(entry: Entry, folder: Path) -> BatchRow:
    try:
        if entry.structures:
            summary = read_screen(folder).summary
            return BatchRow(entry.name, "succeeded", verdict=summary, folder=entry.folder)
        result = read_result(folder)
    except InputError:
        damaged = folder / ("screen.json" if entry.structures else "result.json")
        raise InputError(f"{damaged} cannot be read; remove it to have it again") from None
    best = result.models[0]
    if result.assessment:
        confidence = best.probability
        verdict = "confident" if result.assessment.confident else "not confident"
        if result.copies:
            chosen = sorted(result.copies.trials[0].copies.items())
            numbers = " ".join(f"{name}={n}" for name, n in chosen)
            verdict += f" {'with' if result.copies.decided else 'if'} {numbers}"
    else:
        confidence = best.estimated_tm_score
        verdict = grade(confidence or 0.0)
    return BatchRow(
        name=entry.name,
        status="succeeded",
        confidence=confidence,
        verdict=verdict + " (uncalibrated)" * result.uncalibrated,
        time=round(sum(stage.seconds for stage in result.stages), 1),
        folder=entry.folder,
        met_links=best.met_links,
        measured_links=best.measured_links,
        met_inner_links=best.met_inner_links,
        inner_links=best.inner_links,
    )
