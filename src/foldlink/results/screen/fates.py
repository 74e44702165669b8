"""What became of each file and each row of a screen, once its tasks have ended."""

import functools
from collections import Counter, defaultdict
from collections.abc import Mapping

from foldlink.crosslinks.mapping import Fate
from foldlink.plan.screen.fates import Inventory, Rows, by_fate
from foldlink.results.screen.findings import NO_SURE_POSITION, SURE_PLDDT, Finding, Status
from foldlink.results.screen.screen import RowCounts, ScreenedFile, ScreenedProtein, ScreenedRows

# A row that several tasks have takes the first of these that any of them gives it.
_ORDER = {str(fate): place for place, fate in enumerate([*Fate, NO_SURE_POSITION, *Status])}
MEANINGS: Mapping[str, str] = {
    Fate.USED: "It restrains a pair's models.",
    Fate.WITHIN: "It is measured in its protein's structure.",
    Fate.DUPLICATE: "Another row joins the same residues.",
    Fate.DECOY: "A known false hit of the search.",
    Fate.FILTERED: "Its score or FDR does not pass.",
    Fate.MONOLINK: "It has one linked site.",
    Fate.LINEAR: "It has no linked site.",
    Fate.SAME_RESIDUE: "It needs two copies, and the homodimer has no model.",
    Fate.UNRESOLVED: "An end is not in the structure.",
    Fate.OUT_OF_RANGE: "An end lies beyond its protein.",
    Fate.WRONG_RESIDUE: "The table and the sequence have different residues there.",
    Fate.UNTESTABLE: "An end is so far from any coordinates that any pose would satisfy it.",
    Fate.OTHER_STATE: "It was seen only in other conditions.",
    NO_SURE_POSITION: (
        f"It lies within a protein, but an end has no coordinates or a pLDDT under {SURE_PLDDT:g}."
    ),
    Status.NO_STRUCTURE: "One of its proteins has no structure.",
    Status.NO_USABLE_LINK: "Nothing joins its proteins' structures.",
    Status.FAILED: "Its protein or pair failed; the tables above say why.",
}


def screened_files(
    inventory: Inventory, proteins: Mapping[str, ScreenedProtein]
) -> tuple[ScreenedFile, ...]:
    """List every file by its path. One that was chosen is used if any of its proteins was read."""
    chosen_for: dict[str, list[ScreenedProtein]] = defaultdict(list)
    for name, paths in inventory.used.items():
        for path in paths:
            chosen_for[path].append(proteins[name])
    files = [
        ScreenedFile(file=path, status="left out", message=reason)
        for path, reason in inventory.unused.items()
    ]
    for path, own in chosen_for.items():
        is_used = any(protein.status == Status.READ for protein in own)
        files.append(
            ScreenedFile(
                file=path,
                status="used" if is_used else "failed",
                proteins=tuple(protein.protein for protein in own),
                message="" if is_used else own[0].message,
            )
        )
    return tuple(sorted(files, key=lambda file: file.file))


class RowFates:
    """The fate of each row in each task that had it: its mapping's, or else the task's status.

    Args:
        inventory: The rows of each task, and the others.
        findings: By their proteins. A task that has none lacked a structure.
    """

    def __init__(self, inventory: Inventory, findings: Mapping[tuple[str, ...], Finding]) -> None:
        # By the task's proteins, which are () for the rows that are left out.
        self._tasks: dict[tuple[str, ...], dict[tuple[str, int], str]] = defaultdict(dict)
        for rows in inventory.rows:
            finding = findings.get(rows.proteins)
            status = finding.status if finding else Status.NO_STRUCTURE
            self._note(rows.proteins, rows, rows.fate or status)
        for proteins, finding in findings.items():
            for rows in finding.rows:
                self._note(proteins, rows, rows.fate)

    def _note(self, proteins: tuple[str, ...], rows: Rows, fate: str) -> None:
        self._tasks[proteins].update({(rows.file, line): str(fate) for line in rows.lines})

    def of(self, *proteins: str) -> dict[str, int]:
        """Count the rows of each fate that a protein or a pair has."""
        counts = Counter(self._tasks.get(proteins, {}).values())
        return {fate: counts[fate] for fate in sorted(counts, key=_ORDER.__getitem__)}

    def by_fate(self) -> tuple[ScreenedRows, ...]:
        """List every row once."""
        best = ((file, fate, line) for (file, line), fate in self._best.items())
        return tuple(
            ScreenedRows(file=rows.file, fate=rows.fate, lines=rows.lines)
            for rows in sorted(by_fate(best), key=lambda rows: (rows.file, _ORDER[rows.fate]))
        )

    def counts(self) -> RowCounts:
        """Add up the rows. Those of a group are its pairs'."""
        left_out, in_proteins, in_pairs = (
            sum(len(rows) for proteins, rows in self._tasks.items() if len(proteins) == size)
            for size in (0, 1, 2)
        )
        return RowCounts(
            total=len(self._best),
            in_pairs=in_pairs,
            in_proteins=in_proteins,
            left_out=left_out,
            repeats=in_pairs + in_proteins + left_out - len(self._best),
        )

    @functools.cached_property
    def _best(self) -> dict[tuple[str, int], str]:
        best: dict[tuple[str, int], str] = {}
        for rows in self._tasks.values():
            for row, fate in rows.items():
                best[row] = min(fate, best.get(row, fate), key=_ORDER.__getitem__)
        return best
