import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from foldlink import InputError
from foldlink.core.sequence import GAP
from foldlink.formats.database import find_database
from foldlink.formats.fasta import split_records
from foldlink_msa import api, diversity, protocol
from foldlink_msa.backends import base, fasta
from tests.msa.cases import ALPHA, by_search, family, random_protein, search, targets, usual
from tests.support import GLOBINS


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_each_row_is_a_stretch_of_its_globin_and_looser_cut_offs_find_more(tmp_path):
    globins = dict(split_records(GLOBINS.read_text()))

    found = search(tmp_path)

    alignments = by_search(found)
    assert set(alignments) == {"E=1e-40", "E=1e-10", "E=0.001", "E=1", "ladder"}
    assert targets(alignments["E=1e-40"]) < targets(alignments["E=0.001"]) == set(globins)
    assert found.passes <= 3
    for name, row in zip(usual(found).names[1:], usual(found).rows[1:], strict=True):
        assert row.replace("-", "").upper() in globins[name.split("/")[0]]


def test_a_profile_finds_what_the_query_alone_cannot(tmp_path, rng):
    query, other = (random_protein(rng, 120) for _ in range(2))
    # The bridge shares every second residue with the query; the last sequence shares the others.
    mix = "".join(pair[k % 2] for k, pair in enumerate(zip(query, other, strict=True)))
    (tmp_path / "db").write_text(f">bridge\n{mix}\n>distant\n{other}\n")
    (tmp_path / "gap").write_text(f">distant\n{other}\n")

    assert targets(usual(search(tmp_path, query, tmp_path / "db"))) == {"bridge", "distant"}
    assert targets(usual(search(tmp_path, query, tmp_path / "gap"))) == set()


def test_blocks_threads_and_gzip_do_not_change_the_alignments(tmp_path, monkeypatch):
    whole = search(tmp_path, threads=1).candidates
    (tmp_path / "db").write_bytes(gzip.compress(b"\xef\xbb\xbf\n" + GLOBINS.read_bytes().lower()))
    monkeypatch.setattr(fasta, "_BLOCK_BYTES", 1000)

    blocked = search(tmp_path, ALPHA, tmp_path / "db", threads=2).candidates

    assert {k: a.rows for k, a in blocked.items()} == {k: a.rows for k, a in whole.items()}


@pytest.mark.parametrize(("enough", "expected"), [(20, {"near"}), (100, {"near", "far", "soil"})])
def test_the_ladder_stops_when_it_has_enough_and_else_goes_on_to_the_metagenomes(
    tmp_path, rng, monkeypatch, enough, expected
):
    query = random_protein(rng, 200)
    near = family(rng, query, "near", 30, 0.15)
    (tmp_path / "db").write_text(
        near + near.replace("near", "copy") + family(rng, query, "far", 10, 0.6)
    )
    (tmp_path / "soil").write_text(family(rng, query, "soil", 5, 0.5))
    goals = protocol.DepthGoal(coverage=0.75, depth=enough), protocol.DEPTH_GOALS[-1]
    monkeypatch.setattr(protocol, "DEPTH_GOALS", goals)

    found = search(tmp_path, query, tmp_path / "db", tmp_path / "soil")

    (fifth,) = [alignment for label, alignment in found.candidates.items() if "ladder" in label]
    assert {
        name.rstrip("0123456789").replace("copy", "near") for name in targets(fifth)
    } == expected
    assert ("on soil" in found.engine) == ("soil" in expected)


def test_a_part_that_is_crowded_out_is_searched_alone_and_merged(tmp_path, rng, monkeypatch):
    first, second = random_protein(rng, 120), random_protein(rng, 60)
    (tmp_path / "db").write_text(
        family(rng, first, "a", 40, 0.3) + family(rng, second, "b", 15, 0.3)
    )
    monkeypatch.setattr(base, "MAX_HITS", 30)

    (tmp_path / "soil").write_text(family(rng, second, "soil", 3, 0.3))

    found = search(tmp_path, first + second, tmp_path / "db", tmp_path / "soil")

    depths = (by_search(found)["E=0.001"].encode()[1:] != GAP).sum(axis=0)
    assert (depths[60], depths[150]) == (30, 15)
    assert {"b0", "soil0"} <= targets(by_search(found)["ladder and metagenomes"])
    assert found.notices == [
        "Few homologues cover residues 121-180. A search for that part alone added up to 18 "
        "sequences."
    ]


def test_a_deep_alignment_is_thinned_to_its_most_diverse_rows_with_a_notice(
    tmp_path, rng, monkeypatch
):
    query = random_protein(rng, 100)
    (tmp_path / "db").write_text(
        family(rng, query, "near", 40, 0.05) + family(rng, query, "far", 5, 0.5)
    )
    monkeypatch.setattr(protocol, "MAX_FOUND_ROWS", 6)

    found = search(tmp_path, query, tmp_path / "db")

    assert targets(usual(found)) == {f"far{k}" for k in range(5)}
    assert "had 46 sequences; the 6 most diverse are kept" in found.notices[0]


@given(
    arrays(
        np.uint8,
        st.tuples(st.integers(1, 12), st.sampled_from([10, 70])),
        elements=st.sampled_from([0, 1, GAP]),
    )
)
def test_a_row_is_dropped_only_if_an_earlier_kept_one_has_over_ninety_percent_of_it(codes):
    kept = diversity.non_redundant(codes, np.arange(len(codes)), 0.9).tolist()

    for k, row in enumerate(codes):
        shared = [((row == codes[other]) & (row != GAP)).sum() for other in kept if other < k]
        assert (k not in kept) == any(10 * count > 9 * (row != GAP).sum() for count in shared)


@pytest.mark.parametrize(
    "data",
    [b"", b"name,sequence\n", b">a\nMKV!!1\n", gzip.compress(GLOBINS.read_bytes(), mtime=0)[:-400]],
    ids=["empty", "table", "letters", "truncated"],
)
def test_a_corrupt_fasta_file_is_refused(tmp_path, data):
    (tmp_path / "db").write_bytes(data)

    with pytest.raises(InputError, match=r"the database .*db"):
        search(tmp_path, ALPHA, tmp_path / "db")


def test_a_database_of_genes_is_refused(tmp_path, rng):
    genes = ("".join(rng.choice(list("acgt"), 400)) + "NNR" for _ in range(5))
    (tmp_path / "db").write_text("".join(f">gene{k} globin\n{g}\n" for k, g in enumerate(genes)))

    with pytest.raises(InputError, match="holds DNA or RNA"):
        search(tmp_path, ALPHA, tmp_path / "db")


def test_a_search_needs_no_settings_and_checks_its_sequence():
    options = api.SearchOptions(database=find_database(GLOBINS))

    assert usual(api.search(ALPHA, options)).depth == 46
    with pytest.raises(InputError, match="'1' at position 4"):
        api.search("MKV1LSAADK", options)


def test_a_header_in_another_encoding_is_kept_readable(tmp_path):
    (tmp_path / "db").write_bytes(f">protéine\r{ALPHA}\r".encode("latin-1"))

    assert usual(search(tmp_path, ALPHA, tmp_path / "db")).names[1].startswith("prot\ufffdine")
