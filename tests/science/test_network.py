import numpy as np
import pytest

from foldlink.core.errors import CancelledError
from foldlink.core.geometry import BINS
from foldlink.core.progress import Progress
from foldlink.core.sequence import Alignment
from foldlink.core.settings import Settings
from foldlink.formats.alignments import read_alignment
from foldlink.formats.files import InputFile
from foldlink_inference.ensemble import Ensemble
from foldlink_inference.features import compute_features, sequence_weights
from foldlink_inference.weights import prepare_networks
from tests.support import PEPTIDE, shared


@pytest.fixture(scope="module")
def ensemble(weights):
    return Ensemble(prepare_networks(Settings(weights=weights), Progress()), threads=2)


@pytest.mark.parametrize(
    ("name", "tolerance"),
    [
        ("T1001_48_columns", 1e-4),
        ("single_AMP_0", 0.015),
        ("single_non_AMP_0", 0.015),
        ("single_non_AMP_1", 0.015),
    ],
)
def test_geometry_matches_the_reference(ensemble, name, tolerance):
    reference = np.load(shared(f"network/{name}.npz"))

    geometry = ensemble.predict(
        read_alignment(InputFile.load(shared(f"network/{name}.a3m"))), Progress()
    )

    for key in BINS:
        assert np.abs(getattr(geometry, key) - reference[key]).max() < tolerance


def test_a_cancelled_prediction_stops_and_the_next_one_works(ensemble):
    alignment = Alignment(("q",), (PEPTIDE,))
    cancelling = Progress(lambda *_: cancelling.cancel())

    with pytest.raises(CancelledError):
        ensemble.predict(alignment, cancelling)

    assert ensemble.predict(alignment, Progress()).dist.sum(axis=-1) == pytest.approx(1, abs=1e-5)


def test_rows_are_neighbours_only_above_eighty_percent_identity():
    codes = np.zeros((3, 10), np.uint8)
    codes[1, :1] = 1  # 90% identical to row 0
    codes[2, -2:] = 2  # exactly 80%

    assert sequence_weights(codes, Progress()).tolist() == [0.5, 0.5, 1.0]


@pytest.mark.parametrize("rows", [30, 1500], ids=["shallow", "deep"])
def test_couplings_equal_the_plain_inverse(rows):
    length = 40
    rng = np.random.default_rng(0)
    codes = np.where(rng.random((rows, length)) < 0.2, rng.integers(21, size=(rows, length)), 3)
    weights = 1 / ((codes[:, None] == codes).sum(axis=-1) > 0.8 * length).sum(axis=1)
    x = np.eye(21)[codes].reshape(rows, -1)
    n = weights.sum() - np.sqrt(weights.mean())
    x -= weights @ x / n
    inverse = np.linalg.inv(
        x.T * weights @ x / n + np.eye(21 * length) * 4.5 / weights.sum() ** 0.5
    )
    expected = (
        inverse.reshape(length, 21, length, 21).transpose(1, 3, 0, 2).reshape(441, length, -1)
    )

    features = compute_features(codes.astype(np.uint8), Progress())

    assert features.shape == (526, length, length)
    assert np.abs(features[84:525] - expected).max() < 1e-4


def test_identical_rows_give_finite_features():
    assert np.isfinite(compute_features(np.full((2, 8), 20, np.uint8), Progress())).all()
