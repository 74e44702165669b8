import io
from dataclasses import replace

import openpyxl
import pytest

from foldlink import InputError
from foldlink.core.crosslinks import End, ResidueId, TableRow
from foldlink.formats.files import InputFile
from foldlink.formats.tables.reader import read_crosslinks
from tests.support import HEADER, text_file

CLEAN = HEADER + "A,12,B,65A,DSS,25.5\n"
EXPECTED = TableRow(
    line=0,
    pairs=((End("A", ResidueId(12)), End("B", ResidueId(65, "A"))),),
    linker="DSS",
    max_distance=25.5,
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ";").replace("25.5", "25,5"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\r\n"),
        CLEAN.replace("12", "12.0"),
        CLEAN.replace("12", "1.2E+01"),
        CLEAN.replace("max_distance", "max_distance_A"),
        "id," + CLEAN.replace("\nA", "\n# a comment\n#1,A"),
        CLEAN.upper(),
        f"```csv\n{CLEAN}```\n",
        CLEAN + "Total,12,,65,,25.5\n",
        CLEAN.replace("25.5", "\uff12\uff15.5").replace("DSS", "DSS."),
        'Links of run 7, "best\n\n' + CLEAN + ",,,,,\n\n" + HEADER,
        "sep=,\n# " + CLEAN + "# checked\n",
        "Score,Protein 2,Residue 2,Protein 1,Residue 1,Max distance (Å),Linker\n"
        '9,B,65a,"A",12,25.5 Å,DSS',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text, encoding):
    rows = read_crosslinks(text_file("links.csv", text, encoding)).rows

    assert [replace(row, line=0, score=None) for row in rows] == [EXPECTED]


def test_a_workbook_reads_like_text():
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("links")
    for row in (["Run 7"], [], HEADER.strip().split(","), ["A", 12.0, "B", "65A", "DSS", 25.5]):
        sheet.append(row)
    book.save(saved := io.BytesIO())

    assert read_crosslinks(InputFile("links", saved.getvalue())).rows == [replace(EXPECTED, line=4)]


def test_rows_know_their_lines_in_the_file():
    rows = read_crosslinks(text_file("x.csv", "A title\n" + HEADER + "A,1,B,2\n\nA,3,B,4\n")).rows

    assert [row.line for row in rows] == [3, 5]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("A,1,B,2\n", "no header row"),
        (HEADER, "no rows"),
        (CLEAN.replace("distance", "distance (nm)"), "in Å, not in nm"),
        (HEADER + "A,1.5,B,2,DSS,30\n", "line 2: '1.5' is not a residue number"),
        (HEADER + "A,1.000,B,2,DSS,30\n", "line 2: '1.000' is not a residue number"),
        (HEADER + "A,,B,2,DSS,30\n", "line 2: protein1 or residue1 is empty"),
        (HEADER + "A,1,B,2,DSS,25,5\n", "line 2: it has 7 cells, but the header has 6"),
        (HEADER + "A,1,B,2,DSS,3.0\n", "line 2: .* not between 4 and 200 Å"),
        (HEADER + "A,1,B,2,DSS,inf\n", "not between"),
        (HEADER + "A,1,B,2,DSS,far\n", "not a number"),
        (HEADER + 'A,1,B,2,"DSS,30\nA,3,B,4,DSS,30\n', "line 2: its quotation marks"),
        ("protein1,res1,protein2,res2,chain1\nA,1,B,2,C\n", "two columns both mean protein1"),
        (HEADER + "A,1,B,2\n" * 200_001, "limit of 200,000"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_table_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=f"^links.csv: .*{cause}"):
        read_crosslinks(text_file("links.csv", text))
