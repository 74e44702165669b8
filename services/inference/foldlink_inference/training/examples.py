"""From a chain to what a network is shown: a random crop of a random part of its alignment."""

from typing import NamedTuple

import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink.core.progress import Progress
from foldlink.formats.alignments import read_alignment
from foldlink.formats.files import InputFile
from foldlink_inference.algebra import InPlace
from foldlink_inference.features import Features
from foldlink_inference.training.chains import Chain
from foldlink_inference.training.labels import make_labels

_MAX_DEPTH = 20_000
_VALIDATION_SHARE = 0.05


class Example(NamedTuple):
    features: Floats  # (n_residues, n_residues, 526)
    labels: Ints  # (4, n_residues, n_residues), as from `make_labels`


def split(chains: list[Chain], rng: np.random.Generator) -> tuple[list[Chain], list[Chain]]:
    """Return the chains to train on, and those to validate on: at least one, if there are two."""
    shuffled = [chains[k] for k in rng.permutation(len(chains))]
    held = min(max(1, round(_VALIDATION_SHARE * len(chains))), len(chains) - 1)
    return shuffled[held:], shuffled[:held]


def subsample(depth: int, rng: np.random.Generator) -> Ints:
    """Choose part of an MSA of `depth` sequences, with a size uniform in its logarithm.

    Returns:
        (n_chosen,) indices, beginning with the query's.
    """
    size = int(np.exp(rng.uniform(0, np.log(min(depth, _MAX_DEPTH) + 1))))
    return np.concatenate([[0], 1 + rng.choice(depth - 1, size - 1, replace=False)])


def make_example(chain: Chain, crop: int, rng: np.random.Generator | None) -> Example:
    """Compute the features and labels of a crop of a chain.

    Args:
        chain: Its MSA is read from disk.
        crop: The largest number of residues.
        rng: Chooses the crop and the sequences. Without it, as for validation, they are the middle
            of the chain and the first of the MSA.
    """
    msa = read_alignment(InputFile.load(chain.alignment)).encode()
    spare = max(0, msa.shape[1] - crop)
    start = int(rng.integers(spare + 1)) if rng else spare // 2
    msa = msa[subsample(len(msa), rng)] if rng else msa[:_MAX_DEPTH]
    features = Features(msa[:, start : start + crop], InPlace(), Progress()).whole()
    return Example(features.transpose(1, 2, 0), make_labels(chain.backbone[start : start + crop]))
