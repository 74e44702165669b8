"""The fitted weights as types, and reading them from the JSON files in this folder."""

import functools
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from foldlink.core.arrays import Floats

FOLDER = Path(__file__).parent


@dataclass(frozen=True, kw_only=True, eq=False)
class Yields:
    """How crosslinks arise, as published studies measured it.

    Attributes:
        halves: For each reagent that has been measured, the length at which its yield halves, Å.
        half_at_no_reach: For any other reagent, that length starts from this, Å,
        half_per_reach: and grows by this for each Å of its spacer and side chains.
        spread_priors: The share of all tables that have each of `CrosslinkModel.spreads`.
        false_share_priors: Likewise for `CrosslinkModel.false_shares`.
        score_slope: The log odds that a table's best-scoring link is false, against its worst.
        shared_end: The correlation of two links that end on the same residue.
        near_ends: That of two links that have both ends on the same or neighbouring residues.
    """

    halves: Mapping[str, float]
    half_at_no_reach: float
    half_per_reach: float
    spread_priors: Sequence[float]
    false_share_priors: Sequence[float]
    score_slope: float
    shared_end: float
    near_ends: float


@dataclass(frozen=True, kw_only=True, eq=False)
class InterfaceScore:
    """The weights of the interface score, in kT for each pair of atoms.

    Attributes:
        shape: (n_shells,) for any pair of atoms: the reward for complementary surfaces.
        desolvation: (n_shells, n_types) for each atom of the partner that displaces water.
        contact: (n_shells, n_types, n_types) what is particular to a pair of atom types.
        clash: () for each Å² of overlap.
        electrostatics: () for each product of charges in contact.
    """

    shape: Floats
    desolvation: Floats
    contact: Floats
    clash: Floats
    electrostatics: Floats

    @functools.cached_property
    def by_feature(self) -> Floats:
        """(n_features,) one weight for each column of `interface_features`."""
        burial = self.desolvation[:, :, None] + self.desolvation[:, None]
        table = self.shape[:, None, None] + burial + self.contact
        contacts = table[:, *np.triu_indices(table.shape[1])].ravel()
        return np.concatenate([contacts, [self.clash, self.electrostatics]])


@dataclass(frozen=True, kw_only=True)
class PredictionWeights:
    """What each piece of evidence adds to the log odds that a predicted model is right.

    Attributes:
        prior: The log odds of a model about which nothing is known.
        links: For each unit of the crosslinks' log likelihood.
        interface: For an interface that scores as well as any can.
        confidence: For an interface of which its predictor is sure.
        agreement: For each unit of the logarithm of the share of models with the same pose.
    """

    prior: float
    links: float
    interface: float
    confidence: float
    agreement: float


@dataclass(frozen=True, kw_only=True)
class Fitted:
    """All the fitted weights, in the order in which they are fitted. Each has a file of its name.

    Attributes:
        yields: How crosslinks arise.
        accessibility: The log odds that a residue reacts, for each unit of a partner's cover.
        interface_score: Scores any two bodies that touch.
        second_stage: The kT for each unit of each feature of a settled pair of subunits.
        predictions: Weighs predicted complexes.
        calibration: The log odds that an interface is right, for each unit of each of its signs.
        map_calibration: The same with an EM map: for each unit of those log odds, as "usual", and
            of each of the map's signs.
    """

    yields: Yields
    accessibility: float
    interface_score: InterfaceScore
    second_stage: Mapping[str, float]
    predictions: PredictionWeights
    calibration: Mapping[str, float]
    map_calibration: Mapping[str, float]


@functools.cache
def shipped_weights() -> Fitted:
    """Return the weights that Foldlink ships with."""

    def read(name: str) -> Any:
        return json.loads((FOLDER / f"{name}.json").read_bytes())["weights"]

    score = {name: np.array(values) for name, values in read("interface_score").items()}
    return Fitted(
        yields=Yields(**read("yields")),
        accessibility=read("accessibility")["slope"],
        interface_score=InterfaceScore(**score),
        second_stage=read("second_stage"),
        predictions=PredictionWeights(**read("predictions")),
        calibration=read("calibration"),
        map_calibration=read("map_calibration"),
    )
