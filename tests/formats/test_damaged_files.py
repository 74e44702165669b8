"""Whatever happens to a file, a reader returns a valid value or raises InputError."""

import io

import numpy as np
import openpyxl
from hypothesis import given, settings
from hypothesis import strategies as st

from foldlink import InputError
from foldlink.core.crosslinks import RowKind
from foldlink.core.geometry import BINS, Geometry
from foldlink.crosslinks.mapping import TableOptions
from foldlink.formats.coordinates import read_structure, write_mmcif, write_pdb
from foldlink.formats.files import InputFile
from foldlink.formats.npz import read_geometry, write_geometry
from foldlink.formats.tables.reader import read_crosslinks
from foldlink.plan.findings import check_files
from foldlink.plan.job import Request
from foldlink.plan.subunits import read_subunits
from tests.formats.test_alignments import CLUSTAL, STOCKHOLM
from tests.formats.test_engine_tables import TABLES
from tests.support import LINKS, PEPTIDE, STRUCTURES

PDB = b"".join(STRUCTURES[0].read_bytes().splitlines(keepends=True)[:30])
SUBUNIT_FILES = [
    b">a first\nMQIFVKTLTG\n>b\nKTITL:EVEPS*\n",
    b">q\nMQIFVKTLTG\n>hit\nM-IFVaaKTLT-\n",
    b"#5,5\t2,1\n>101\t102\nMQIFVKTITL\n>a\nMkQLF-KT-TL\n",
    b">101\nMQIFV\n\0>102\nKTITLEV\n",
    b"id,sequence\nx,MQIFV:KTITL\n",
    b"MQIF--VKTLTG\nM-IFAAVKTLT-\n",
    *(text.encode() for text in (STOCKHOLM, CLUSTAL)),
    PDB,
    write_mmcif(read_structure(InputFile("x", PDB))),
]
PROTEINS = InputFile("in.fa", f">A\n{PEPTIDE}\n>B\n{PEPTIDE}\n".encode())
NPZ = write_geometry(Geometry(**{k: np.full((1, 1, n), 1 / n, "f4") for k, n in BINS.items()}))


@st.composite
def damaged(draw, *originals):
    data = draw(st.sampled_from(originals))
    junk = st.binary(max_size=3) | st.text('\n ,;">-.#:()/?09aAé\0', max_size=3).map(str.encode)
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
@settings(max_examples=800)
def test_subunits(file):
    for subunit in read_or_refuse(read_subunits, [file]) or []:
        assert subunit.residues > 0
        if subunit.alignment:
            assert subunit.alignment.encode().shape[1] == subunit.residues
        if subunit.structure:
            assert b"ATOM" in write_pdb(subunit.structure)
            (again,) = read_subunits([InputFile("x", write_mmcif(subunit.structure))])
            assert again.chains[0].residues == subunit.chains[0].residues


def workbook():
    book = openpyxl.Workbook()
    for line in LINKS.read_text().splitlines()[:2]:
        book.active.append(line.split(","))
    book.save(saved := io.BytesIO())
    return saved.getvalue()


@given(
    damaged(LINKS.read_bytes()[:130], workbook(), *(text.encode() for text, _ in TABLES.values()))
)
@settings(max_examples=1500)
def test_crosslink_tables(file):
    table = read_or_refuse(read_crosslinks, file)
    for row in table.rows if table else []:
        assert row.pairs or row.kind in (RowKind.LINEAR, RowKind.REJECTED)
        assert all(isinstance(end.residue.number, int) for pair in row.pairs for end in pair)
        assert row.max_distance is None or 4 <= row.max_distance <= 200
    request = Request(inputs=[PROTEINS], crosslinks=[file], table=TableOptions(linker="DSS"))
    if checked := read_or_refuse(check_files, request):
        assert sum(checked.crosslinks.fates.values()) == len(table.rows)


@given(damaged(NPZ))
def test_geometry(file):
    if geometry := read_or_refuse(read_geometry, file, 1):
        assert write_geometry(geometry) == NPZ
