import gzip
import json

import pytest

from foldlink import InputError
from foldlink.core.errors import LimitError
from foldlink.core.sequence import GAP, Sequence
from foldlink.formats.alignments import read_alignment, write_a3m
from foldlink.formats.fasta import read_sequences
from foldlink.formats.files import InputFile
from tests.support import shared, text_file


@pytest.mark.parametrize(
    "data",
    [
        b">ubi some words\nMQIFVKTLTG\n",
        b"> ubi\r\nmqifv\r\n\r\nKTLTG*",
        b">ubi\rMQIFV KTLTG\r",
        b"My proteins - draft\n; a comment\n>ubi\nMQIFVKTLTG\n",
        ">ubi\nMQIFVKTLTG\n".encode("utf-8-sig"),
        ">ubi\nMQIFVKTLTG\n".encode("utf-16"),
        gzip.compress(b">ubi\nMQIFVKTLTG\n", mtime=0),
    ],
)
def test_fasta_reads_the_same_however_it_was_saved(data):
    file = InputFile("query.fasta", data)

    assert file.kind == "sequence"
    assert read_sequences(file) == [Sequence("ubi", "MQIFVKTLTG")]


def test_a_colon_separates_chains():
    chains = read_sequences(text_file("q.fa", ">dimer\nMQIFV : KTLTG\n"))

    assert chains == [Sequence("dimer_1", "MQIFV"), Sequence("dimer_2", "KTLTG")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("MQIFVKTLTG\n", "no line starts with '>'"),
        ("MQIFVKTLTGKTITLEVEPSDT\n>b\nMQIFV\n", "line 1 holds a sequence with no '>name'"),
        (">a\nMQI*FVKT\n", r"'\*' at position 4"),
        (">a\nMQ\n", "has 2 residues"),
        (">a\nATGCAGATCTTCGTGAAGACC\n", "DNA"),
        (">a\n" + "K" * 1501, "1,501 residues in 'a' is past the limit of 1,500"),
        (">a\nMQIFV\n" * 61, "limit of 60"),
    ],
)
def test_bad_fasta_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=f"^q.fa: .*{cause}"):
        read_sequences(text_file("q.fa", text))


def test_a_file_is_not_unpacked_past_the_limit():
    bomb = InputFile("q.fa.gz", gzip.compress(b"A" * 2**24) * 1000)  # 16 GiB

    with pytest.raises(LimitError, match="256 MiB"):
        read_sequences(bomb)


def test_a_truncated_gzip_file_is_refused():
    with pytest.raises(InputError, match="damaged"):
        read_sequences(InputFile("q.fa.gz", gzip.compress(b">a\nMQIFVKTLTG\n")[:-12]))


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("pair.fasta", ">a\nMQIFV\n>b-1\nMQLFV\n", "sequence"),
        ("pair.fasta", ">a\nMQIFV\n>b\nMQ-FV\n", "alignment"),
        ("ONE.A3M.GZ", ">a\nMQIFV\n", "alignment"),
    ],
)
def test_gaps_or_the_ending_mark_an_alignment(name, text, kind):
    assert text_file(name, text).kind == kind


def test_a3m_keeps_insertions_but_does_not_encode_them():
    text = "#5\t1\n>ss_pred\nCCHHH\n>q\nARN\nDC\n>hit\nAkk-NDX\n\0"

    alignment = read_alignment(text_file("q.a3m", text))

    assert write_a3m(alignment) == b">q\nARNDC\n>hit\nAkk-NDX\n"
    assert alignment.encode().tolist() == [[0, 1, 2, 3, 4], [0, GAP, 2, 3, GAP]]


def test_aligned_fasta_is_cut_to_the_columns_of_the_query():
    alignment = read_alignment(text_file("q.fa", ">q\n-ar--ndc\n>hit\nwa-yynd.\n"))

    assert alignment.rows == ("ARNDC", "A-ND-")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (">q\nARNDC\n>hit\nARND\n", r"row 2 \('hit'\) has 4 columns, but the query has 5"),
        (">q\nARNDC\n>hit\nAR1DC\n", "row 2 .* holds '1'"),
    ],
)
def test_a_bad_alignment_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read_alignment(text_file("q.a3m", text))


@pytest.mark.parametrize(
    "name",
    [
        "aligned.fa",
        "colabfold_monomer.a3m",
        "colabfold_raw_nul.a3m",
        "hhsuite_ss_wrapped.a3m",
        "mmseqs_query_with_X.a3m",
        "single_row_no_newline.a3m",
        "trrosetta_T1001.a3m",
    ],
)
def test_real_alignments_have_their_known_shapes(name):
    expected = json.loads(shared("formats/expected.json").read_text())["alignments"][name]

    alignment = read_alignment(InputFile.load(shared(f"formats/alignments/{name}")))

    assert alignment.encode().shape == (expected["rows"], expected["columns"])


def test_a_table_of_sequences_reads_like_fasta():
    file = text_file("batch.csv", 'Run 7\n\nSequence; note ;ID\n"MQIFV : KTITL";x;pair\n;;\n')

    assert file.kind == "sequence"
    assert read_sequences(file) == read_sequences(text_file("x.fa", ">pair\nMQIFV:KTITL"))
