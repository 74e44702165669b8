"""Domains that homologues cover unevenly are found, and predicted alone."""

import numpy as np
import pytest

from foldlink.core.coverage import domains_of
from foldlink.core.effort import EFFORTS
from foldlink.core.inference import InferenceOptions
from foldlink.core.progress import Progress
from foldlink.core.sequence import GAP
from foldlink_inference.devices import Device
from foldlink_inference.domains import improve_domains
from foldlink_inference.ensemble import Ensemble
from foldlink_inference.prediction import select
from tests.inference.cases import codes_of

FAST = InferenceOptions(effort=EFFORTS["fast"])


def covering(length, *families):
    """An MSA with, for each family, `count` rows over the columns from `start` to `stop`."""
    rows = [np.zeros((1, length), np.uint8)]
    for count, start, stop in families:
        rows.append(np.full((count, length), GAP, np.uint8))
        rows[-1][:, start:stop] = 1
    return np.vstack(rows)


@pytest.mark.parametrize(
    ("families", "expected"),
    [
        ([(100, 0, 200)], []),
        ([], []),
        ([(5, 0, 100)], []),  # Too few to judge by.
        ([(100, 20, 180)], []),  # Short tails.
        ([(70, 0, 100), (70, 100, 200), (30, 0, 200)], []),  # Enough reach across.
        ([(100, 0, 120), (4, 0, 200)], [(0, 120), (120, 200)]),
        ([(100, 0, 120), (300, 120, 200)], [(0, 120), (120, 200)]),
        ([(100, 0, 60), (50, 60, 130), (20, 130, 200)], [(0, 60), (60, 130), (130, 200)]),
        ([(100, 170, 200)], [(0, 170)]),
    ],
)
def test_a_chain_is_cut_where_few_homologues_reach_across(families, expected):
    assert domains_of(covering(200, *families)) == expected


def test_a_domain_takes_its_own_prediction_if_that_gains_enough(networks, monkeypatch):
    ensemble, domain = Ensemble(networks, Device(1)), codes_of("fold/6MRR_A/msa.a3m.gz")
    width = domain.shape[1]
    # A disordered tail of glycine and serine, which alone has homologues.
    tails = np.random.default_rng(0).choice([7, 15], (200, 40)).astype(np.uint8)
    msa = np.pad(tails, ((0, 0), (width, 0)), constant_values=GAP)
    msa[0, :width] = domain[0]
    whole = select(ensemble, {0: msa}, FAST, Progress())
    before = whole.geometry.dist.copy()

    slight, _ = improve_domains(ensemble, {0: msa}, whole, FAST, Progress())
    assert slight.in_chain < slight.alone < slight.in_chain + 0.1
    assert (whole.geometry.dist == before).all()

    monkeypatch.setattr("foldlink_inference.domains._MIN_GAIN", 0.0)
    first, tail = improve_domains(ensemble, {0: msa}, whole, FAST, Progress())

    alone = select(ensemble, {0: domain}, FAST, Progress()).geometry
    assert (first.first, first.last, first.chosen, tail.chosen) == (1, width, True, False)
    assert (whole.geometry.dist[:width, :width] == alone.dist).all()
    assert (whole.geometry.dist[width:] == before[width:]).all()
