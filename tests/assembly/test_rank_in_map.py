"""`rank` and `score` with a simulated map."""

from dataclasses import replace

import numpy as np
import pytest

import foldlink
from foldlink.core.em_map import MAP_DOES_NOT_FIT, Hand
from foldlink.core.structure import ca_trace
from foldlink.core.superposition import rmsd
from foldlink.formats.coordinates import write_pdb
from foldlink.formats.mrc import write_em_map
from foldlink.molecule.predicted import PredictedComplex
from foldlink_assembly import api
from foldlink_assembly.evidence.em_map.likelihood import MapLikelihood
from scripts.simulated_maps import moved_at_random, simulate_map
from tests.assembly.cases import CORES
from tests.assembly.predicted_cases import as_file, relabelled, table_of, turned
from tests.assembly.test_rank import plan_of, sources
from tests.plan import domain_cases

RESOLUTION = 10.0


@pytest.fixture(scope="module")
def em_map(dimer):
    return simulate_map(dimer, RESOLUTION)


def rank(structures, em_map, links=()):
    """Rank sure predictions, each in a frame of its own."""
    files = [as_file(n, moved_at_random(s, k)) for k, (n, s) in enumerate(structures.items())]
    models = plan_of(files, table_of(structures["right.pdb"])).predictions
    return api.rank(models, links, [["A"], ["B"]], em_map=em_map, cores=CORES)


def test_a_map_alone_orders_the_models_and_gives_them_its_frame(dimer, em_map, monkeypatch):
    searched, places = [], MapLikelihood.places

    def counted(term, pose, n_fixed):
        searched.append(n_fixed)
        return places(term, pose, n_fixed)

    monkeypatch.setattr(MapLikelihood, "places", counted)
    wrong = {f"wrong{k}.pdb": turned(dimer) for k in range(3)}

    found = rank({**wrong, "right.pdb": dimer, "again.pdb": dimer}, em_map)

    best, again, third = found.models[:3]
    assert set(sources(found)[:2]) == {"right.pdb", "again.pdb"}
    assert max(rmsd(ca_trace(one.structure), ca_trace(dimer)) for one in (best, again)) < 1
    assert best.evidence["em_map"] > third.evidence["em_map"] + 50
    assert "crosslinks" not in best.evidence.terms
    fit = found.assessment.em_map
    assert fit.correlation == pytest.approx(best.evidence.em_map_correlation, abs=0.002)
    assert fit.correlation > 0.9 > third.evidence.em_map_correlation
    assert (fit.hand, [one.placed for one in fit.subunits]) == (Hand.AS_GIVEN, [True, True])
    assert found.assessment.confident
    assert searched.count(0) == 4  # Two distinct models, in two hands.


def test_all_the_models_lie_in_the_hand_that_the_best_one_fits(dimer, em_map):
    mirror = replace(em_map, values=em_map.values[:, :, ::-1])

    found = rank({"wrong.pdb": turned(dimer), "right.pdb": dimer}, mirror)

    assert (sources(found)[0], found.assessment.em_map.hand) == ("right.pdb", Hand.MIRRORED)
    assert rmsd(ca_trace(found.models[0].structure), ca_trace(dimer)) < 1


def test_a_map_does_not_vouch_for_a_subunit_that_it_would_have_elsewhere(dimer, em_map):
    wrong = PredictedComplex(name="wrong", structure=turned(dimer))

    found = api.rank([wrong], [], [["A"], ["B"]], em_map=em_map, cores=CORES)

    assert sorted(one.placed for one in found.assessment.em_map.subunits)[0] is False
    assert found.models[0].probability < 0.5


def test_a_model_that_does_not_fit_is_not_confident_whatever_the_links_say(dimer):
    rod = simulate_map(domain_cases.protein((60, 20)), RESOLUTION)
    links = plan_of([as_file("m.pdb", dimer)], table_of(dimer)).restraints()

    found = rank({"right.pdb": dimer}, rod, links)

    assert found.models[0].violated_links == 0
    assert MAP_DOES_NOT_FIT in found.assessment.doubts
    assert found.models[0].probability <= 0.1


def test_a_job_and_score_take_a_map_and_no_table(dimer, server, tmp_path):
    chain = relabelled(dimer, {"A": "A"})
    given = moved_at_random(chain, 1)
    (tmp_path / "right.pdb").write_bytes(write_pdb(given))
    (tmp_path / "bent.pdb").write_bytes(write_pdb(domain_cases.turned(chain, 73, 90)))
    (tmp_path / "map.mrc").write_bytes(write_em_map(simulate_map(chain, RESOLUTION)))
    evidence = {"em_map": tmp_path / "map.mrc", "resolution": RESOLUTION}

    with foldlink.Client(server.address) as client:
        models = [tmp_path / "bent.pdb", tmp_path / "right.pdb"]
        result = client.rank(models, output=tmp_path / "out", **evidence)
        served = client.score(tmp_path / "right.pdb", **evidence)
    scored = foldlink.score(tmp_path / "right.pdb", **evidence)

    assert (result.models[0].source, result.assessment.confident) == ("right.pdb", True)
    assert rmsd(ca_trace(result.structure(rank=1)), ca_trace(chain)) < 1
    assert result.em_map_path().exists()
    assert served.em_map.correlation == scored.em_map.correlation
    assert scored.em_map.correlation == pytest.approx(
        result.assessment.em_map.correlation, abs=0.01
    )
    move = np.reshape(scored.into_map, (3, 4))
    assert rmsd(ca_trace(given) @ move[:, :3].T + move[:, 3], ca_trace(chain)) < 1
