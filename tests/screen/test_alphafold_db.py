"""--alphafold-db, against a loopback server that is built from the API's documented replies."""

import pytest

import foldlink
from foldlink.client import alphafold_db
from foldlink.core.errors import DownloadError, InputError
from foldlink.core.settings import load_settings
from foldlink.formats.predictions import read_predictions
from tests.screen.cases import fasta, letters, piece, plan, table

ALPHA, BETA = piece(0), piece(1)


@pytest.fixture(autouse=True)
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("FOLDLINK_HOME", str(tmp_path / "home"))


def fetch(*rows, **options):
    proteins, notices = list(plan(None, *rows, **options).study.proteins.values()), []
    files = alphafold_db.AlphaFoldDb(load_settings()).fetch(proteins, notices.extend)
    return files, " ".join(notices)


def names(files):
    return {name: file.stem for name, file in files.items()}


def test_a_model_arrives_with_its_pae_once_and_only_accessions_are_sent(database):
    database.add("AF-P69905-F1", ALPHA, version=9)
    rows = "sp|P69905|HBA_HUMAN 7 secret 8", "Q99999 7 secret 8"

    files, said = fetch(*rows)

    (model,) = read_predictions(files["sp|P69905|HBA_HUMAN"].load())
    assert (model.pae.shape, model.source) == ((40, 40), "AlphaFold DB")
    assert said.startswith("UniProt accessions now leave this machine: 2 to 127.0.0.1")
    assert "no model of their sequence in AlphaFold DB: Q99999" in said
    assert "was not asked: secret" in said
    assert len(database.asked) == 4
    assert not any("secret" in path or "HBA" in path for path in database.asked)
    again, said = fetch("P69905 7 P69905 7")
    assert (names(again), len(database.asked)) == ({"P69905": "AF-P69905-F1-model_v9"}, 4)
    assert "leave" not in said


def test_without_the_flag_nothing_is_asked(database, tmp_path):
    database.add("AF-P69905-F1", ALPHA)

    with pytest.raises(InputError, match="--alphafold-db"):
        foldlink.screen(crosslinks=table("P69905 7 P69905 7"), output=tmp_path / "out")

    assert database.asked == []


def test_the_isoform_that_was_searched_and_the_fragment_with_the_links_are_chosen(database):
    database.add("AF-P11111-2-F1", BETA, under="P11111")
    database.add("AF-P11111-F1", ALPHA)
    database.add("AF-0000000001-F1", ALPHA, under="Q22222", start=201, isComplex=True)
    database.add("AF-Q22222-F1", ALPHA)
    database.add("AF-Q22222-F2", BETA, start=201)

    by_name, _ = fetch("P11111 7 Q22222 208")
    by_sequence, _ = fetch("P11111 8 P11111 8", sequences=fasta(P11111=letters(BETA)))

    assert names(by_name) == {"P11111": "AF-P11111-F1-model_v6", "Q22222": "AF-Q22222-F2-model_v6"}
    assert names(by_sequence) == {"P11111": "AF-P11111-2-F1-model_v6"}


def test_a_changed_sequence_is_aligned_and_another_protein_is_left_out(database):
    database.add("AF-P11111-F1", ALPHA)
    database.add("AF-Q22222-F1", ALPHA)
    search = fasta(P11111="MGS" + letters(ALPHA), Q22222=letters(BETA))

    files, said = fetch("P11111 10 Q22222 8", sequences=search)

    assert list(files) == ["P11111"]
    assert "aligned to it: P11111" in said


def test_throttling_is_waited_out_and_a_lasting_refusal_stops_the_run(database):
    database.add("AF-P69905-F1", ALPHA)
    database.refusals = 100
    with pytest.raises(DownloadError, match="again later"):
        fetch("P69905 7 P69905 7")
    database.refusals = 3

    assert list(fetch("P69905 7 P69905 7")[0]) == ["P69905"]


def test_a_damaged_file_or_reply_is_not_kept(database, tmp_path):
    database.add("AF-P69905-F1", ALPHA)
    database.pages["/files/AF-P69905-F1-6.cif"] = b"<html>Please log in</html>"
    database.pages["/api/prediction/Q22222"] = b"<html>Please log in</html>"

    with pytest.raises(DownloadError, match="damaged"):
        fetch("P69905 7 P69905 7")
    with pytest.raises(DownloadError, match="not a list of models"):
        fetch("Q22222 7 Q22222 7")

    assert not (tmp_path / "home/alphafold-db").exists()
