import numpy as np

from foldlink.core.geometry import BINS
from foldlink.formats.alignments import read_alignment
from foldlink.formats.files import InputFile
from tests.support import shared

# The references of single sequences were made with another epsilon than the networks' own.
REFERENCES = {
    "T1001_48_columns": 1e-4,
    **{f"single_{n}": 0.015 for n in ("AMP_0", "non_AMP_0", "non_AMP_1")},
}


def codes_of(path):
    return read_alignment(InputFile.load(shared(path))).encode()


def random_codes(rows, length):
    rng = np.random.default_rng(0)
    varied = np.where(rng.random((rows, length)) < 0.2, rng.integers(21, size=(rows, length)), 3)
    return varied.astype(np.uint8)


def largest_difference(geometry, other):
    other = other if hasattr(other, "keys") else vars(other)
    return max(np.abs(getattr(geometry, key) - other[key]).max() for key in BINS)
