"""In which conditions a table says that each link was seen."""

import pytest

from foldlink import InputError
from foldlink.core.crosslinks import RowKind
from foldlink.formats.tables.reader import read_crosslinks
from tests.support import text_file


def read(header, *cells, mark=",", **columns):
    rows = [mark.join(["A", str(k), "B", "7", cell]) for k, cell in enumerate(cells, start=1)]
    first = mark.join(["protein1", "residue1", "protein2", "residue2", header])
    return read_crosslinks(text_file("t.csv", "\n".join([first, *rows])), columns)


def states(table):
    return [" ".join(row.states) for row in table.rows]


@pytest.mark.parametrize("header", ["state", "Condition", "Quantitation summary"])
def test_a_column_names_one_condition_several_or_all(header):
    table = read(header, "apo", "holo only", "holo;apo", "apo/holo", "Common", "", "none")

    assert states(table) == ["apo", "holo", "apo holo", "apo holo", "", "", "none"]


def test_a_separator_within_a_name_does_not_split_it():
    cells = "ATP-bound Unique", "apo", "ATP-bound-apo shared", "apo-ADP", "Mg/GTP", "X-Y shared"

    assert states(read("state", *cells)) == [
        *("ATP-bound", "apo", "ATP-bound apo", "apo-ADP", "Mg/GTP", "X Y")
    ]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("log2(holo/apo)", ["1.5", "-1", "0.9", "N/A"]),
        ("log2FC holo vs apo", ["Inf", "apo\N{NO-BREAK SPACE}Unique", "0", ""]),
        ("Log2 ratio (holo/apo)", ["3*", "-2.63*[1]", "\N{MINUS SIGN}0.2", "NaN"]),
        ("Ratio holo/apo", ["2", "0", "0.6", "NaN"]),
        ("Abundance Ratio: (holo) / (apo)", ["100", "0.01", "1.234", ""]),
        ("Abundance Ratio (log2): (apo) / (holo)", ["-6.64", "6.64", "0.3", ""]),
    ],
)
def test_a_twofold_change_gives_a_link_to_one_condition(header, cells):
    assert states(read(header, *cells)) == ["holo", "apo", "apo holo", ""]


def test_a_comma_in_a_ratio_marks_decimals():
    assert states(read("log2(b/a)", "1,234", "-0,125", mark=";")) == ["b", "a b"]


def test_several_ratios_leave_a_link_where_it_is_never_rare():
    table = read("log2(b/a),log2(c/b),log2(c/a)", "b Unique,0.4,c Unique", "N/A,N/A,0.1", "0,-2,-2")

    assert states(table) == ["b c", "a c", "a b"]


def test_a_change_that_is_not_significant_is_none():
    plain = read("log2FC,p-value", "2,0.01", "2,0.2", "-2,")
    named = read("Abundance Ratio: (b) / (a),Abundance Ratio Adj. P-Value: (b) / (a)", "4,0.3")

    assert states(plain) == ["sample", "reference sample", "reference"]
    assert states(named) == ["a b"]


def test_the_normalized_ratio_of_maxquant_is_the_one_that_counts():
    assert states(read("Ratio H/L,Ratio H/L normalized,Ratio H/L count", "3,1.1,9")) == ["H L"]


def test_words_decide_before_ratios_unless_the_user_names_a_ratio():
    given = "state,log2(bound/free)", "free,3"

    assert states(read(*given)) == ["free"]
    assert read(*given).notices == (
        "The column 'state' gives the conditions, and not 'log2(bound/free)'.",
    )
    assert states(read(*given, log2_ratio="log2(bound/free)")) == ["bound"]


def test_a_column_that_may_be_a_ratio_is_named_and_not_guessed_at():
    table = read("ratio,Charge state", "4,3")

    assert states(table) == [""]
    assert "'ratio' is not read" in table.notices[0]
    assert states(read("ratio,Charge state", "4,3", ratio="ratio")) == ["sample"]


@pytest.mark.parametrize(
    ("header", "cell", "cause"),
    [("log2(b/a)", "up", "line 2: 'up' is not a number"), ("ratio b/a", "-2", "cannot be -2")],
)
def test_a_ratio_that_cannot_be_read_is_refused(header, cell, cause):
    with pytest.raises(InputError, match=cause):
        read(header, cell)


def test_the_columns_of_runs_say_where_a_link_was_seen():
    runs = {"seen:apo": "apo_*.raw", "seen:holo": "holo [1]"}

    table = read("apo_1.raw,apo_2.raw,holo [1]", ",8.1,", "0,,2e6", "3,,4", ",,", **runs)

    assert states(table) == ["apo", "holo", "apo holo", ""]


def test_xtract_names_links_and_conditions_in_cells_and_its_fdr_is_of_the_change():
    text = (
        "uID\ttype\texperiment\treferenceexperiment\tlog2ratio\tpvalue\tFDR\n"
        "sp|P1|A:12:x:sp|P2|B:30\txlink\tATP\tapo\t2.5\t0.001\t0.01\n"
        "A:5+9:|:C:4:x:B:\txlink\tATP\tapo\t-3\t0.04\t0.6\n"
        "A:181\tmonolink\tADP\tapo\t-3\t0\t0\n"
    )

    table = read_crosslinks(text_file("analyzer.quant.xls", text))

    assert (table.format, states(table)) == ("xTract", ["ATP", "ATP apo", "apo"])
    assert [[f"{a.protein}:{a.residue}-{b.residue}" for a, b in r.pairs] for r in table.rows] == [
        ["sp|P1|A:12-30"],
        ["A:5-1", "A:9-1", "C:4-1"],
        ["A:181-181"],
    ]
    assert table.rows[2].kind is RowKind.MONOLINK
    assert [row.fdr for row in table.rows] == [None] * 3


def test_a_table_is_of_one_protein_only_if_no_column_may_name_another():
    table = read_crosslinks(text_file("t.csv", "Residue 1,Domain 1,Residue 2\n7,N,11\n"))

    assert table.naming == "one"
    assert [(a.residue.number, b.residue.number) for a, b in table.rows[0].pairs] == [(7, 11)]
    with pytest.raises(InputError, match="no header row names"):
        read_crosslinks(text_file("t.csv", "Residue 1,Gene A,Residue 2,Gene B\n7,X,11,Y\n"))
