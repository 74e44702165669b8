"""A finished job on the terminal."""

from pathlib import Path

from foldlink.cli.display import show, show_table
from foldlink.results.opening import write_opening
from foldlink.results.parts import interface_columns
from foldlink.results.ranking import ranking_columns
from foldlink.results.result import Result
from foldlink.results.verdict import judge_folds
from foldlink.results.wording.copies import copy_cells

_GRADE_STYLES = {"poor": "bold red", "uncertain": "yellow"}


def show_result(result: Result, folder: Path | None) -> None:
    """Print the ranking, the verdict, and what to open in `folder` if the result was saved."""
    show()
    if result.copies:
        cells = copy_cells(result.copies)
        _show_columns({name: [cell.text for cell in column] for name, column in cells.items()})
    _show_columns(ranking_columns(result))
    if result.assessment and len(result.assessment.interfaces) > 1:
        _show_columns(interface_columns(result))
    opening, grades = write_opening(result), judge_folds(result)
    for sentence in opening:
        show(sentence, style=_GRADE_STYLES.get(grades.get(sentence, ""), "bold"))
    show()
    for sentence in result.verdict:
        if sentence not in opening:
            show(sentence, style=_GRADE_STYLES.get(grades.get(sentence, "")))
    if folder:
        best = folder / ("model_1.pdb" if (folder / "model_1.pdb").exists() else "model_1.cif")
        show(f"Open {folder / 'report.html'}; the best model is {best}.")


def _show_columns(columns: dict[str, list[str]]) -> None:
    show_table(list(columns), [list(row) for row in zip(*columns.values(), strict=True)])
    show()
