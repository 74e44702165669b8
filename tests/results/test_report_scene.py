"""The models as a report carries them."""

import gemmi
import numpy as np
import pytest

from foldlink.core.splits import range_ends
from foldlink.core.structure import ca_trace
from foldlink.results.report import scene
from foldlink.results.report.page import CarriedModels
from foldlink.results.report.scene import Scene
from foldlink.results.report.secondary_structure import secondary_structure
from tests.results import report_cases


@pytest.fixture
def dimer():
    return report_cases.dimer()


def trace_in(data, rank):
    """Unpack a model's Cα atoms as the page's script does."""
    packed = data["coordinates"][rank - 1]
    positions = np.reshape(packed["steps"], (-1, 3)).cumsum(axis=0) / data["stepsPerAngstrom"]
    positions[packed["absent"]] = np.nan
    atoms = data["atoms"]
    return positions[
        [pair == ("protein", "CA") for pair in zip(atoms["kind"], atoms["name"], strict=True)]
    ]


def test_model_1_keeps_its_frame_and_the_others_are_laid_over_its_largest_subunit(dimer):
    data = Scene(dimer.result, dimer.models).data()

    first, last = trace_in(data, 1), trace_in(data, 4)
    assert first == pytest.approx(ca_trace(dimer.models[0]), abs=0.051)
    assert last[141:] == pytest.approx(first[141:], abs=0.11)  # HBB is the larger.
    assert np.linalg.norm(last[:141] - first[:141], axis=1) == pytest.approx(114, abs=0.3)


def test_ranked_models_may_differ_in_residues_and_have_chains_of_no_subunit(dimer):
    short, whole = dimer.models[0].clone(), dimer.models[0].clone()
    del short[0]["B"][10:20]
    zinc, ion = gemmi.Atom(), gemmi.Residue()
    zinc.name, zinc.element, ion.name = "ZN", gemmi.Element("Zn"), "ZN"
    ion.add_atom(zinc)
    whole[0].add_chain(gemmi.Chain("Z")).add_residue(ion)

    data = Scene(dimer.result, [short, whole]).data()

    assert np.flatnonzero(np.isnan(trace_in(data, 1)[:, 0])).tolist() == list(range(151, 161))
    assert trace_in(data, 2) == pytest.approx(ca_trace(whole), abs=0.051)
    assert data["chains"][-1]["label"] == "Z"


def test_a_page_leaves_out_the_last_models_when_it_is_full(dimer, monkeypatch):
    monkeypatch.setattr(scene, "_MAX_ATOMS", 1500)
    carried, noise = CarriedModels(), np.random.default_rng(0).bytes(600_000)

    for rank in range(1, 5):
        carried.offer(f"model_{rank}.cif", noise)

    assert len(Scene(dimer.result, dimer.models).data()["coordinates"]) == 2
    assert list(carried.packed) == ["model_1.cif", "model_2.cif"]


def test_a_globin_is_helical_and_a_strand_needs_a_partner(dimer):
    globin = secondary_structure(ca_trace(dimer.models[0]))
    steps = np.arange(10)
    strand = np.column_stack([3.3 * steps, 0.9 * (-1) ** steps, np.zeros(10)])

    assert 0.65 < globin.count("h") / len(globin) < 0.85
    assert "s" not in globin + secondary_structure(strand)
    assert (
        secondary_structure(np.vstack([strand, strand[::-1] + np.array([0, 0, 4.8])])).count("s")
        >= 14
    )


def test_a_range_may_have_negative_numbers():
    assert range_ends("A-2:-5--1B") == ("A-2:-5", "A-2:-1B")
    assert range_ends("A:-5") == ("A:-5", "A:-5")
