import io

import numpy as np
import pytest

from foldlink import InputError
from foldlink.core.geometry import BINS
from foldlink.formats.files import InputFile
from foldlink.formats.npz import read_geometry, write_geometry


def archive(**changes):
    arrays = {key: np.full((6, 6, bins), 1 / bins) for key, bins in BINS.items()} | changes
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **{k: v for k, v in arrays.items() if v is not None})
    return InputFile("g.npz", buffer.getvalue())


def test_geometry_is_written_with_trrosetta_keys():
    written = np.load(io.BytesIO(write_geometry(read_geometry(archive(), 6))))

    assert {key: written[key].shape[-1] for key in written} == BINS
    assert written["phi"] == pytest.approx(1 / 13)


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (archive(theta=None), "no array 'theta'"),
        (archive(dist=np.ones((7, 7, 37))), r"dist has shape \(7, 7, 37\).* 6 residues"),
        (archive(phi=np.full((6, 6, 13), np.nan)), "phi holds NaN"),
        (archive(phi=np.ones((6, 6, 13))), "sum to 1"),
        (archive(phi=np.full((6, 6, 13), None)), "phi holds object values"),
        (InputFile("g.npz", archive().data[:-40]), "not a readable .npz"),
    ],
)
def test_bad_geometry_is_refused_with_its_cause(file, cause):
    with pytest.raises(InputError, match=cause):
        read_geometry(file, 6)


def test_column_order_and_other_precisions_read_the_same():
    phi = np.random.default_rng(0).dirichlet(np.ones(13), (6, 6))

    for saved in (np.asfortranarray(phi), phi.astype(">f4"), phi.astype("f2")):
        assert read_geometry(archive(phi=saved), 6).phi == pytest.approx(phi, abs=1e-3)
