"""Linked peptides. They tell a site's amino acid, and whether a link joins two molecules."""

import functools
import re
from typing import NamedTuple

from foldlink.formats.tables.cells import parse_letter

_LONGEST_PEPTIDE = 500  # Characters, with modifications.
# The linked residue: in brackets, or followed by the mass of the other peptide, 400 Da or more.
_MARKED = re.compile(r"\[([A-Za-z])\]|([A-Z])\((?:[4-9]\d\d|\d{4})\.\d+\)")
_FLANKED = re.compile(r"(?:[A-Z-]|\[[A-Z-]\])\.(.+)\.(?:[A-Z-]|\[[A-Z-]\])")  # As K.PEPTIDEK.A
_MODIFICATION = re.compile(r"(?<=.)(\((?:[^()]|\([^()]*\))*\)|\[[^\[\]]*\])|^\([^()]*\)")


class Peptide(NamedTuple):
    """A peptide with one linked residue.

    Attributes:
        sequence: Its one-letter codes, without modifications.
        link: The position of the linked residue in it, from 1.
    """

    sequence: str
    link: int

    def letter_at(self, position: int) -> str:
        """Return the linked residue's code, or "" where the protein may have another.

        Args:
            position: Where the linked residue is in its protein. An N-terminal link counts as 1
                even if methionine was cut off.
        """
        letter = parse_letter(self.sequence[self.link - 1])
        # Leucine and isoleucine have one mass, so search engines match either.
        return "" if position <= 1 or letter in ("I", "L") else letter

    def residues(self, position: int) -> dict[int, str]:
        """Return its codes by protein position, if the linked residue is at `position`."""
        return dict(enumerate(self.sequence, start=position - self.link + 1))


def overlap(first: Peptide, first_position: int, second: Peptide, second_position: int) -> bool:
    """Say whether two peptides of a protein share a residue, which one molecule has only once."""
    first_start, second_start = first_position - first.link, second_position - second.link
    first_end, second_end = first_start + len(first.sequence), second_start + len(second.sequence)
    return max(first_start, second_start) < min(first_end, second_end)


@functools.lru_cache(maxsize=1 << 14)
def parse_peptide(cell: str, link: int | None, lower_case_residues: bool = False) -> Peptide | None:
    """Read a peptide in any search engine's notation.

    Args:
        cell: Such as PEPKMoxR, _PEPKM(ox)R_, [PEPKmR] or PEP[K]MR.
        link: The linked position if another column gives it. 0, and one past the end, are termini.
        lower_case_residues: A lower-case letter is a modified residue, not a modification's name.

    Returns:
        The peptide, or None if the cell does not tell where in it the link is.
    """
    if link is None:
        text = _unflanked(cell, lower_case_residues)
        if len(marks := list(_MARKED.finditer(text))) == 1:
            link = len(_bare_sequence(text[: marks[0].start()])) + 1
    sequence = peptide_sequence(cell, lower_case_residues)
    if link is None or not sequence or not 0 <= link <= len(sequence) + 1:
        return None
    return Peptide(sequence, min(max(link, 1), len(sequence)))


@functools.lru_cache(maxsize=1 << 14)
def peptide_sequence(cell: str, lower_case_residues: bool = False) -> str:
    """Return a peptide's one-letter codes alone. The arguments are those of `parse_peptide`."""
    if cell.isascii() and cell.isalpha() and cell.isupper():  # As most are.
        return cell
    return _bare_sequence(_MARKED.sub(r"\1\2", _unflanked(cell, lower_case_residues)))


def _unflanked(cell: str, lower_case_residues: bool) -> str:
    if len(cell) > _LONGEST_PEPTIDE or ";" in _MODIFICATION.sub("", cell):  # Not one peptide.
        return ""
    text = flanked[1] if (flanked := _FLANKED.fullmatch(cell)) else cell
    return text.upper() if lower_case_residues or text.islower() else text


def _bare_sequence(text: str) -> str:
    return re.sub("[^A-Z]", "", _MODIFICATION.sub("", text))
