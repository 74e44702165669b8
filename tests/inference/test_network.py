import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st

from foldlink.core.effort import EFFORTS
from foldlink.core.errors import CancelledError, InputError, OutOfMemoryError
from foldlink.core.inference import InferenceOptions
from foldlink.core.progress import Progress
from foldlink.core.sequence import Alignment
from foldlink.core.settings import Settings
from foldlink.formats.alignments import read_alignment
from foldlink.formats.files import InputFile
from foldlink_inference import prediction
from foldlink_inference.algebra import InPlace, Products
from foldlink_inference.api import Predictor
from foldlink_inference.devices import Device
from foldlink_inference.ensemble import Ensemble
from foldlink_inference.features import Features
from foldlink_inference.kernel import winograd
from foldlink_inference.kernel.activation import activate
from tests.inference.cases import REFERENCES, codes_of, largest_difference, random_codes
from tests.support import shared

ALL = range(5)
both_algebras = pytest.mark.parametrize(
    "algebra", [InPlace(), Products(np, scipy.linalg.solve_triangular)], ids=["cpu", "gpu's"]
)


@pytest.fixture(scope="module")
def ensemble(networks):
    return Ensemble(networks, Device(2))


@pytest.fixture(scope="module")
def predictor(weights):
    return Predictor(Settings(weights=weights, device="cpu"))


def test_alignments_of_different_queries_are_refused_before_the_weights_load():
    predictor = Predictor(Settings(device="cpu"))
    alignments = [Alignment(("q",), (query,)) for query in ("MKVLSAADK", "MKVLSAADW")]

    with pytest.raises(InputError, match="alignment 2: its query is not that of the first"):
        predictor.predict(alignments)
    assert not predictor.model.loaded


@pytest.mark.parametrize("name", REFERENCES)
def test_geometry_matches_the_reference(ensemble, name):
    found = ensemble.predict(codes_of(f"network/{name}.a3m"), ALL, Progress()).geometry

    assert largest_difference(found, np.load(shared(f"network/{name}.npz"))) < REFERENCES[name]


@pytest.mark.parametrize(("form", "tolerance"), [("float32", 1e-4), ("float16", 0.02)])
def test_the_graphs_for_a_gpu_agree_with_the_processors(networks, ensemble, form, tolerance):
    other = Ensemble(networks[:1], Device(2, form))

    for length in (5, 33):
        found = (
            e.predict(random_codes(20, length), range(1), Progress()) for e in (ensemble, other)
        )
        assert largest_difference(*(each.geometry for each in found)) < tolerance


@given(st.integers(1, 40), st.sampled_from([1, 2, 4, 8, 16]), st.sampled_from([3, 64, 70]))
def test_tiles_give_a_dilated_convolution_at_any_length_and_width(length, dilation, channels):
    rng = np.random.default_rng(length)
    pixels = rng.normal(size=(length, length, channels)).astype(np.float32)
    kernel = rng.normal(size=(9, channels)).astype(np.float32)  # Each channel on its own.
    lines = winograd.tile_lines(length, dilation)
    tiles = np.empty((winograd.COMPONENTS, (len(lines) // winograd.STEP) ** 2, channels), "f4")
    found, moments = np.full_like(pixels, np.nan), np.zeros((2, channels))

    winograd.transform_tiles(np.pad(pixels, [(0, 1), (0, 0), (0, 0)]), lines, 0, tiles)
    products = tiles * (winograd.KERNEL_TRANSFORM @ kernel)[:, None]
    winograd.restore_tiles(products, lines, 0, found, moments)

    padded = np.pad(pixels, [(dilation, dilation)] * 2 + [(0, 0)])
    expected = sum(
        weights * padded[k // 3 * dilation :, k % 3 * dilation :][:length, :length]
        for k, weights in enumerate(kernel)
    )
    assert np.abs(found - expected).max() < 5e-4
    assert np.allclose(moments, [(found.astype(float) ** k).sum(axis=(0, 1)) for k in (1, 2)])


def test_the_compiled_elu_is_exact_to_float32_over_its_whole_range():
    x = np.r_[-1e30, np.linspace(-40, 5, 9001), 1e30].astype(np.float32)[:, None]
    found = np.empty_like(x)

    activate(x, np.ones(1, np.float32), np.zeros(1, np.float32), found, False)

    assert np.abs(found - np.where(x < 0, np.expm1(np.minimum(x, 0)), x)).max() < 5e-7


def test_the_number_of_threads_changes_no_bit(networks):
    one, three = (
        Ensemble(networks[:1], Device(n)).predict(random_codes(5, 70), range(1), Progress())
        for n in (1, 3)
    )

    assert largest_difference(one.geometry, three.geometry) == 0


@both_algebras
def test_rows_are_neighbours_only_above_eighty_percent_identity(algebra):
    codes = np.zeros((3, 10), np.uint8)
    codes[1, :1] = 1  # 90% identical to row 0
    codes[2, -2:] = 2  # exactly 80%

    assert Features(codes, algebra, Progress()).weights.tolist() == [0.5, 0.5, 1.0]


@both_algebras
@pytest.mark.parametrize("rows", [30, 1500], ids=["shallow", "deep"])
def test_couplings_equal_the_plain_inverse_and_project_as_they_would_whole(algebra, rows):
    length, codes = 40, random_codes(rows, 40)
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
    kernel = np.random.default_rng(1).normal(size=(526, 3)).astype(np.float32)

    features = Features(codes, algebra, Progress())

    assert np.abs((whole := features.whole())[84:525] - expected).max() < 1e-4
    assert np.abs(features.project([kernel])[0] - np.tensordot(kernel.T, whole, 1)).max() < 1e-3


def test_identical_rows_give_finite_features():
    assert np.isfinite(Features(np.full((2, 8), 20, np.uint8), InPlace(), Progress()).whole()).all()


def test_the_next_prediction_works_after_a_cancel_and_after_a_lack_of_memory(ensemble, monkeypatch):
    codes = random_codes(2, 20)
    cancelling = Progress(lambda activity, _: "running" in activity and cancelling.cancel())

    with pytest.raises(CancelledError):
        ensemble.predict(codes, ALL, cancelling)
    with monkeypatch.context() as patch:
        patch.setattr(InPlace, "whiten", lambda *_: np.empty(2**60, np.uint8))
        with pytest.raises(OutOfMemoryError, match="cpu device ran out of memory for 20 residues"):
            ensemble.predict(codes, ALL, Progress())

    found = ensemble.predict(codes, ALL, Progress()).geometry
    assert found.dist.sum(axis=-1) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(
    ("effort", "count", "runs"), [("fast", 1, 2), ("standard", 5, 6), ("paper", 5, 10)]
)
def test_the_better_alignment_is_chosen_and_gives_its_own_geometry(
    predictor, ensemble, effort, count, runs
):
    path, seen = shared("network/T1001_48_columns.a3m"), []
    deep = read_alignment(InputFile.load(path))
    alignments = [deep.take(np.array([0])), InputFile.load(path), deep]

    found = predictor.predict(
        alignments,
        InferenceOptions(effort=EFFORTS[effort]),
        progress=Progress(lambda activity, _: seen.append(activity)),
    )

    alone = ensemble.predict(deep.encode(), range(count), Progress()).geometry
    assert (found.chosen.index, found.networks) == (1, count)
    assert [score.depth for score in found.scores] == [1, deep.depth]  # The repeat is left out.
    assert found.scores[1].contact_probability > found.scores[0].contact_probability
    assert largest_difference(found.geometry, alone) < 1e-5
    assert sum("running the networks" in activity for activity in seen) == runs


@given(st.integers(64, 120), st.integers(1, 200))
def test_every_pair_of_residues_is_in_a_crop_of_at_most_the_size(size, excess):
    covered = np.zeros((size + excess,) * 2, bool)

    for columns in prediction.crops(size + excess, size):
        assert len(columns) <= size
        covered[np.ix_(columns, columns)] = True

    assert covered.all()


def test_crops_find_most_contacts_of_the_whole(ensemble):
    codes = codes_of("fold/6MRR_A/msa.a3m.gz")

    whole, cropped = (
        prediction.predict(ensemble, codes, range(1), c, Progress()).geometry for c in (0, 64)
    )

    assert cropped.phi.sum(axis=-1) == pytest.approx(1, abs=1e-5)
    assert (
        0.8 < np.corrcoef(*(np.triu(g.maps(), 6).ravel() for g in (whole, cropped)))[0, 1] < 0.9999
    )
