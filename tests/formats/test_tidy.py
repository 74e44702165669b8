"""The reader's short cuts for tidy files change nothing that it reads."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldlink import InputError
from foldlink.core.atom_table import AtomTable
from foldlink.formats import atom_records, coordinates
from foldlink.formats.tidy import is_tidy
from tests.formats.structure_cases import ALPHA, alpha, overwrite, pdb

# What to write over a line, and at which column.
DAMAGE = [
    *((12, name) for name in (" CA ", " OT1", " HN ", " CD ", " MW ", "1HB ", " X1 ")),
    *((17, name) for name in ("ILE", "HSD", "SOL", "WAT", "TIP3", "MSE")),
    *((30, number) for number in ("   1.5  ", "  1-.500", " 1 2.000", "********")),
    *((76, element) for element in ("  ", "CA", " D", "SE")),
    *((16, "A"), (16, "B"), (22, "   2"), (22, "    "), (26, "A"), (60, "é")),
]


def outcome(lines):
    try:
        found = coordinates.read_coordinates(pdb(lines))
    except InputError as error:
        return error.message
    return coordinates.write_mmcif(found.conformers[0]), found.notices


@given(st.lists(st.tuples(st.integers(0, 29), st.sampled_from([None, *DAMAGE])), max_size=2))
def test_a_file_reads_the_same_with_every_line_and_atom_looked_at(changes):
    lines = list(ALPHA[:30])
    for row, damage in changes:
        lines[row : row + 1] = [overwrite(lines[row], *damage)] if damage else [lines[row]] * 2

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(coordinates, "is_tidy", lambda _: False)
        patch.setattr(atom_records, "_UNUSUAL_LINE", atom_records._ATOM_LINE)
        expected = outcome(lines)

    assert outcome(lines) == expected


def test_an_ordinary_file_takes_the_short_cuts():
    assert is_tidy(alpha()[0])
    assert not atom_records._UNUSUAL_LINE.search(pdb(ALPHA).text)


def test_a_long_chain_name_gives_the_same_table_of_atoms():
    short, long = alpha().clone(), alpha().clone()
    long[0][0].name = "haemoglobin_alpha"

    found, expected = (dataclasses.astuple(AtomTable.of(one[0])) for one in (long, short))

    assert all(map(np.array_equal, found, expected))
