"""The evidence that a predicted complex carries in itself: its interfaces, and their confidence.

scripts/fit_prediction_weights.py writes the weights that turn this evidence into odds.
"""

import functools
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import gemmi
import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink.core.crosslinks import Site
from foldlink.core.structure import is_amino_acid, site_of
from foldlink.molecule.predicted import InterfaceConfidence, PredictedComplex
from foldlink_assembly.model.bodies import RigidBody, to_body
from foldlink_assembly.model.poses import Poses
from foldlink_assembly.model.transforms import from_parts, invert
from foldlink_assembly.scoring.clashes import (
    CLASH_BELOW,
    INTERFACE_WITHIN,
    pairs_across,
    place_atoms,
)
from foldlink_assembly.scoring.interface import InterfaceScore, interface_features, to_cells

WEIGHTS_FILE = Path(__file__).with_name("predictions.json")

# Each measure of confidence is laid on one scale, from −1 for a doubtful interface to 1 for a
# confident one. These are the values at the two ends. They follow the bands in common use for
# AlphaFold, and are not fitted.
_PLDDT_RANGE = (55.0, 90.0)
_IPTM_RANGE = (0.3, 0.8)
_PAE_RANGE = (20.0, 4.0)  # Å
# No interface counts for more than one of about this score, in kT. A predictor packs even a wrong
# interface well, and an unrelaxed model of a right one may clash.
_SCORE_SCALE = 10.0


@dataclass(frozen=True, kw_only=True)
class PredictionWeights:
    """What each piece of evidence adds to the log odds that a predicted model is right.

    Attributes:
        prior: The log odds of a model about which nothing is known.
        links: For each unit of the crosslinks' log likelihood.
        interface: For an interface that scores as well as any can.
        confidence: For an interface of which its predictor is sure.
        agreement: For each unit of the logarithm of the share of models with the same pose.
        over_docking: Added to `prior` when the alternative is all the docked poses together.
        as_part: In place of `prior`, for an interface of a prediction of part of a complex, when
            the alternative is one docked pose.
    """

    prior: float
    links: float
    interface: float
    confidence: float
    agreement: float
    over_docking: float
    as_part: float


@functools.cache
def fitted_weights() -> PredictionWeights:
    """Return the weights that Foldlink ships with."""
    return PredictionWeights(**json.loads(WEIGHTS_FILE.read_text()))


@dataclass(frozen=True, kw_only=True)
class PredictedInterface:
    """Two chains that touch in a model.

    Attributes:
        bodies: Their places among the model's bodies.
        size: Pairs of heavy atoms in contact, each weighted by how sure their positions are.
        score: The fitted interface score, kT.
        plddt: The mean pLDDT of the residues in contact, if the model has any.
        stated: The predictor's ipTM and PAE, if it gave them.
    """

    bodies: tuple[int, int]
    size: float
    score: float
    plddt: float | None
    stated: InterfaceConfidence

    @functools.cached_property
    def confidence(self) -> float:
        """The mean of the measures that the predictor gave, from −1 to 1; 0 if it gave none."""
        measures = [
            (self.plddt, _PLDDT_RANGE),
            (self.stated.iptm, _IPTM_RANGE),
            (self.stated.pae, _PAE_RANGE),
        ]
        scaled = [
            np.clip(2 * (value - doubtful) / (sure - doubtful) - 1, -1, 1)
            for value, (doubtful, sure) in measures
            if value is not None
        ]
        return float(np.mean(scaled)) if scaled else 0.0

    @functools.cached_property
    def fit(self) -> float:
        """The interface score on a scale from −1 for a bad one to 1 for a good one."""
        return float(np.tanh(-self.score / _SCORE_SCALE))

    def log_odds(self, weights: PredictionWeights) -> float:
        """Return what the interface itself adds to the log odds that it is right."""
        return weights.confidence * self.confidence + weights.interface * self.fit


@dataclass(frozen=True, kw_only=True, eq=False)
class MeasuredModel:
    """A predicted complex as rigid bodies, one for each protein chain.

    Attributes:
        given: The model.
        chains: The name of each body's chain.
        bodies: Its chains. Ligands and nucleic acids in chains of their own are left out.
        interfaces: One for each two chains that touch, largest first.
        clashes: Pairs of heavy atoms in different chains that are nearer than `CLASH_BELOW`.
        interface_residues: Those with a heavy atom within `INTERFACE_WITHIN` of another chain.
    """

    given: PredictedComplex
    chains: Sequence[str]
    bodies: Sequence[RigidBody]
    interfaces: Sequence[PredictedInterface]
    clashes: int
    interface_residues: tuple[Site, ...]

    @property
    def poses(self) -> Poses:
        """The one pose in which the bodies lie as given."""
        return Poses(self.bodies, _as_given(self.bodies)[None])

    def trace(self, body: int) -> Floats:
        """Return (n_residues, 3) the Cα atoms of one body where the model has them, Å."""
        placed: Floats = self.bodies[body].ca + self.bodies[body].centre
        return placed

    @functools.cached_property
    def alpha_carbons(self) -> dict[Site, Floats]:
        """The (3,) position of each residue's Cα atom, Å."""
        return {
            site: position
            for place, body in enumerate(self.bodies)
            for site, position in zip(body.sites, self.trace(place), strict=True)
        }


def measure_model(
    given: PredictedComplex, chains: Sequence[str], score: InterfaceScore
) -> MeasuredModel:
    """Find and score the interfaces between some protein chains of a model, where they lie."""
    bodies, residues, n_atoms = [], [], []
    for place, name in enumerate(chains):
        alone = gemmi.Structure()
        chain = alone.add_model(gemmi.Model(1)).add_chain(given.structure[0][name])
        alone.remove_hydrogens()
        bodies.append(to_body(alone, predicted=given.has_plddt, subunit=place))
        residues += [
            (site_of(chain, r), r.get_ca().b_iso) if is_amino_acid(r) else None for r in chain
        ]
        n_atoms += [len(residue) for residue in chain]
    atoms, owners = place_atoms(bodies, _as_given(bodies))
    residue_of = np.repeat(np.arange(len(residues)), n_atoms)
    presence = np.concatenate([body.presence[: body.n_given] for body in bodies])
    touching = pairs_across(atoms, owners, INTERFACE_WITHIN)
    lengths = np.linalg.norm(atoms[touching[:, 0]] - atoms[touching[:, 1]], axis=1)

    def residues_of(contacts: Ints) -> list[tuple[Site, float]]:
        return list(filter(None, (residues[k] for k in np.unique(residue_of[contacts]))))

    cells, interfaces = functools.cache(lambda body: to_cells(bodies[body])), []
    pairs, pair_of = np.unique(owners[touching], axis=0, return_inverse=True)
    for number, (first, second) in enumerate(pairs.tolist()):
        contacts = touching[pair_of.ravel() == number]
        shift = from_parts(np.eye(3), bodies[second].centre - bodies[first].centre)
        plddt = [value for _, value in residues_of(contacts)]
        names = frozenset((chains[first], chains[second]))
        interfaces.append(
            PredictedInterface(
                bodies=(first, second),
                size=float(presence[contacts].prod(axis=1).sum()),
                score=float(score(interface_features(cells(first), cells(second), shift[None]))[0]),
                plddt=float(np.mean(plddt)) if given.has_plddt and plddt else None,
                stated=given.interfaces.get(names, InterfaceConfidence()),
            )
        )
    return MeasuredModel(
        given=given,
        chains=chains,
        bodies=bodies,
        interfaces=sorted(interfaces, key=lambda interface: -interface.size),
        clashes=int((lengths < CLASH_BELOW).sum()),
        interface_residues=tuple(site for site, _ in residues_of(touching)),
    )


def sureness(body: RigidBody) -> Floats:
    """Return (n_residues,) 1 for a residue whose place is sure, and less for one on a tail."""
    return 1 / (1 + body.slack)


def _as_given(bodies: Sequence[RigidBody]) -> Floats:
    """Return (n_bodies, 3, 4) the transforms that put bodies back where their file has them."""
    return invert(np.array([body.from_file for body in bodies]))
