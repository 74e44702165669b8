"""Whatever happens to a file, a reader returns a valid value or raises InputError."""

import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from foldlink import InputError
from foldlink.core.geometry import BINS, Geometry
from foldlink.formats.coordinates import read_structure, write_mmcif, write_pdb
from foldlink.formats.crosslink_table import read_crosslinks
from foldlink.formats.files import InputFile
from foldlink.formats.npz import read_geometry, write_geometry
from foldlink.plan.subunits import read_subunits
from tests.support import LINKS, STRUCTURES

PDB = b"".join(STRUCTURES[0].read_bytes().splitlines(keepends=True)[:12])
SUBUNIT_FILES = [
    b">a first\nMQIFVKTLTG\n>b\nKTITL:EVEPS*\n",
    b">q\nMQIFVKTLTG\n>hit\nM-IFVaaKTLT-\n",
    PDB,
    write_mmcif(read_structure(InputFile("x", PDB))),
]
NPZ = write_geometry(Geometry(**{k: np.full((1, 1, n), 1 / n, "f4") for k, n in BINS.items()}))


@st.composite
def damaged(draw, *originals):
    data = draw(st.sampled_from(originals))
    junk = st.binary(max_size=3) | st.text('\n ,;">-.#:?09aAé\0', max_size=3).map(str.encode)
    for _ in range(draw(st.integers(1, 3))):
        start, patch = draw(st.integers(0, len(data))), draw(junk)
        removed = draw(st.sampled_from([0, len(patch), 40]))
        data = data[:start] + patch + data[start + removed :]
    return InputFile("damaged", data)


def read_or_refuse(read, *arguments):
    try:
        return read(*arguments)
    except InputError:
        return None


@given(damaged(*SUBUNIT_FILES))
def test_subunits(file):
    for subunit in read_or_refuse(read_subunits, [file]) or []:
        assert subunit.residues > 0
        if subunit.alignment:
            assert subunit.alignment.encode().shape[1] == subunit.residues
        if subunit.structure:
            assert b"ATOM" in write_pdb(subunit.structure)
            (again,) = read_subunits([InputFile("x", write_mmcif(subunit.structure))])
            assert again.chains[0].residues == subunit.chains[0].residues


@given(damaged(LINKS.read_bytes()[:130]))
def test_crosslink_tables(file):
    for row in read_or_refuse(read_crosslinks, file) or []:
        assert row.protein1
        assert row.max_distance is None or math.isfinite(row.max_distance)


@given(damaged(NPZ))
def test_geometry(file):
    if geometry := read_or_refuse(read_geometry, file, 1):
        assert write_geometry(geometry) == NPZ
