import gzip

import numpy as np
import pytest

from foldlink import InputError
from foldlink.core.progress import Progress
from foldlink.core.sequence import AMINO_ACIDS, Sequence
from foldlink.formats.alignments import read_alignment, write_a3m
from foldlink.formats.fasta import read_sequences, split_records
from foldlink.formats.files import InputFile
from foldlink_msa import search as module
from tests.support import EXAMPLE, GLOBINS

ALPHA = read_sequences(InputFile.load(EXAMPLE / "haemoglobin.fasta"))[0]


def search(query=ALPHA, database=GLOBINS, threads=1):
    return module.search(query, database, "db", threads, Progress())


def test_each_row_is_a_stretch_of_its_globin_set_against_the_query():
    globins = dict(split_records(GLOBINS.read_text()))

    alignment = read_alignment(InputFile("x.a3m", write_a3m(search().alignment)))

    assert alignment.query == ALPHA
    assert alignment.encode().shape == (46, 141)
    for name, row in zip(alignment.names[1:], alignment.rows[1:], strict=True):
        assert row.replace("-", "").upper() in globins[name.split("/")[0]]


def test_later_rounds_find_what_the_query_alone_cannot(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    query, other = ("".join(rng.choice(list(AMINO_ACIDS), 120)) for _ in range(2))
    # The bridges share every second residue with the query; the last sequence shares the others.
    mix = "".join(pair[k % 2] for k, pair in enumerate(zip(query, other, strict=True)))
    database = tmp_path / "db.fasta"
    database.write_text(f">bridge\n{mix}\n>distant\n{other}\n")

    def hits():
        names = search(Sequence("q", query), database).alignment.names[1:]
        return {name.split("/")[0] for name in names}

    assert hits() == {"bridge", "distant"}
    monkeypatch.setattr(module, "MAX_ROUNDS", 1)
    assert hits() == {"bridge"}


def test_blocks_threads_and_gzip_do_not_change_the_alignment(tmp_path, monkeypatch):
    whole = search().alignment
    packed = tmp_path / "db"
    packed.write_bytes(gzip.compress(b"\xef\xbb\xbf\n" + GLOBINS.read_bytes().lower()))
    monkeypatch.setattr(module, "_BLOCK_BYTES", 1000)

    assert search(database=packed, threads=2).alignment.rows == whole.rows


def test_no_hit_gives_one_row_and_a_notice():
    query = Sequence("q", "WCWCYMWPCWHCWMYCUX")

    found = search(query)

    assert found.alignment.rows == (query.letters,)
    assert "no homologue" in found.notices[0]


def test_hits_past_the_cap_are_dropped_with_a_notice(monkeypatch):
    monkeypatch.setattr(module, "MAX_HITS", 10)

    found = search()

    assert len(found.alignment.rows) == 11
    assert "45 hits; the best 10 are kept" in found.notices[0]


@pytest.mark.parametrize(
    "data",
    [b"", b"name,sequence\n", b">a\nMKV!!1\n", gzip.compress(GLOBINS.read_bytes(), mtime=0)[:-400]],
    ids=["empty", "table", "letters", "truncated"],
)
def test_a_corrupt_database_is_refused(tmp_path, data):
    (tmp_path / "db").write_bytes(data)

    with pytest.raises(InputError, match="the database db"):
        search(database=tmp_path / "db")


def test_a_header_in_another_encoding_is_kept_readable(tmp_path):
    (tmp_path / "db").write_bytes(f">protéine\r{ALPHA.letters}\r".encode("latin-1"))

    assert search(database=tmp_path / "db").alignment.names[1].startswith("prot\ufffdine")
