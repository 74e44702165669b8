"""The evidence that a predicted complex carries in itself: its interfaces, and their confidence."""

import functools
import itertools
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

import gemmi
import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink.core.crosslinks import ResidueId, Site
from foldlink.core.structure import is_amino_acid, site_of
from foldlink.molecule.predicted import InterfaceConfidence, PredictedComplex
from foldlink_assembly.evidence.interfaces.score import (
    interface_features,
    score_interfaces,
    to_cells,
)
from foldlink_assembly.fitted.weights import PredictionWeights
from foldlink_assembly.model.bodies import RigidBody, to_body
from foldlink_assembly.model.clashes import (
    CLASH_BELOW,
    INTERFACE_WITHIN,
    pairs_across,
    place_atoms,
)
from foldlink_assembly.model.poses import Poses
from foldlink_assembly.model.transforms import from_parts, invert
from foldlink_assembly.parameters import Parameters
from foldlink_assembly.parameters.evidence import Predictions


@dataclass(frozen=True, kw_only=True)
class PredictedInterface:
    """Two subunits that touch in a model.

    Attributes:
        bodies: Their places among the model's bodies.
        size: Pairs of heavy atoms in contact, each weighted by how sure their positions are.
        score: The fitted interface score, kT.
        plddt: The mean pLDDT of the residues in contact, if the model has any.
        stated: The predictor's ipTM and PAE, if it gave them.
        rules: The scales of those measures.
    """

    bodies: tuple[int, int]
    size: float
    score: float
    plddt: float | None
    stated: InterfaceConfidence
    rules: Predictions

    @functools.cached_property
    def confidence(self) -> float:
        """The mean of the measures that the predictor gave, from −1 to 1; 0 if it gave none."""
        measures = [
            (self.plddt, self.rules.plddt_range),
            (self.stated.iptm, self.rules.iptm_range),
            (self.stated.pae, self.rules.pae_range),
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
        return float(np.tanh(-self.score / self.rules.score_scale))

    def log_odds(self, weights: PredictionWeights) -> float:
        """Return what the interface itself adds to the log odds that it is right."""
        return weights.confidence * self.confidence + weights.interface * self.fit


@dataclass(frozen=True, kw_only=True, eq=False)
class MeasuredModel:
    """A predicted complex as rigid bodies, one for each subunit.

    Attributes:
        given: The model.
        chains: The names of each body's chains: one, or those cut from one precursor.
        bodies: Its subunits. Ligands and nucleic acids in chains of their own are left out.
        interfaces: One for each two subunits that touch, largest first.
        clashes: Pairs of heavy atoms in different subunits that are nearer than `CLASH_BELOW`.
        interface_residues: Those with a heavy atom within `INTERFACE_WITHIN` of another subunit.
    """

    given: PredictedComplex
    chains: Sequence[tuple[str, ...]]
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
    def subunit_of(self) -> dict[str, int]:
        """For each chain's name, the place of its body."""
        return {name: place for place, names in enumerate(self.chains) for name in names}

    def rows(self, body: int) -> dict[tuple[int, ResidueId], int]:
        """Give the rows of a body's residues, by keys that the copies of its protein share."""
        part = self.chains[body].index
        return {(part(s.chain), s.residue): row for s, row in self.bodies[body].sites.items()}

    def without(self, sites: Container[Site]) -> "MeasuredModel":
        """Return the model with some residues hidden from links. Its atoms stay."""
        bodies = []
        for body in self.bodies:
            kept = {site: row for site, row in body.sites.items() if site not in sites}
            rows = list(kept.values())
            bodies.append(
                replace(
                    body,
                    sites={site: row for row, site in enumerate(kept)},
                    ca=body.ca[rows],
                    residue_names=[body.residue_names[row] for row in rows],
                    slack=body.slack[rows],
                )
            )
        return replace(self, bodies=bodies)

    @functools.cached_property
    def alpha_carbons(self) -> dict[Site, Floats]:
        """The (3,) position of each residue's Cα atom, Å."""
        return {
            site: position
            for place, body in enumerate(self.bodies)
            for site, position in zip(body.sites, self.trace(place), strict=True)
        }


def measure_model(
    given: PredictedComplex, chains: Sequence[tuple[str, ...]], parameters: Parameters
) -> MeasuredModel:
    """Find and score the interfaces between a model's subunits, each given by its chains."""
    bodies, residues, n_atoms = [], [], []
    for place, names in enumerate(chains):
        alone = gemmi.Structure()
        model = alone.add_model(gemmi.Model(1))
        for name in names:
            model.add_chain(given.structure[0][name])
        alone.remove_hydrogens()
        bodies.append(to_body(alone, parameters.softness, predicted=given.has_plddt, subunit=place))
        residues += [
            (site_of(chain, r), r.get_ca().b_iso) if is_amino_acid(r) else None
            for chain in model
            for r in chain
        ]
        n_atoms += [len(residue) for chain in model for residue in chain]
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
        touched = map(frozenset, itertools.product(chains[first], chains[second]))
        stated = [given.interfaces[names] for names in touched if names in given.interfaces]
        features = interface_features(cells(first), cells(second), shift[None])
        interfaces.append(
            PredictedInterface(
                bodies=(first, second),
                size=float(presence[contacts].prod(axis=1).sum()),
                score=float(score_interfaces(features, parameters)[0]),
                plddt=float(np.mean(plddt)) if given.has_plddt and plddt else None,
                stated=max(stated, key=lambda one: one.iptm or 0.0, default=InterfaceConfidence()),
                rules=parameters.predictions,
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
