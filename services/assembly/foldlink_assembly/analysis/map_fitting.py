"""Fitting finished models into an EM map, each as one rigid body.

Only a few distinct models are searched for. Every model then starts from the places of those that
it is laid on. All are weighed in one hand, and under the noise that the best of them implies.
"""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import NamedTuple

import gemmi
import numpy as np
from scipy.spatial import KDTree

from foldlink.core.arrays import Floats
from foldlink.core.em_map import EmMap, EmMapFiles, EmMapFit, Hand
from foldlink.core.progress import Progress
from foldlink.core.structure import alpha_carbons, join
from foldlink.core.superposition import rigid_transform, rmsd, superpose
from foldlink.molecule.predicted import PredictedComplex
from foldlink_assembly.analysis.map_fit import chains_as_body, correlation_with_map, describe_fit
from foldlink_assembly.analysis.superposition import SAME_PLACE_WITHIN
from foldlink_assembly.evidence.em_map.beads import MASSES, POSITION, beads_of, moved
from foldlink_assembly.evidence.em_map.hands import HandChoice, choose_hand
from foldlink_assembly.evidence.em_map.likelihood import MapLikelihood
from foldlink_assembly.evidence.em_map.places import optimize
from foldlink_assembly.evidence.em_map.response import Particle
from foldlink_assembly.model.bodies import RigidBody, to_body
from foldlink_assembly.model.poses import Pose, Poses
from foldlink_assembly.model.transforms import (
    IDENTITY,
    ROTATION,
    TRANSLATION,
    apply,
    compose,
    invert,
)
from foldlink_assembly.parameters import Parameters

_STAGE = "fitting into the map"
_OTHERS = 5  # The best other places of a subunit, which are weighed in full.
_FEWEST_SHARED = 3  # Residues that a superposition needs.


class ModelInMap(NamedTuple):
    """What a map says of one model.

    Attributes:
        fit: How it lies there.
        files: The map, and what the model leaves of it.
        leads: For each subunit, the log likelihood that is lost if it alone goes to its best other
            place. Below 0, the map would have it there.
    """

    fit: EmMapFit
    files: EmMapFiles
    leads: Sequence[float]


@dataclass(frozen=True, kw_only=True, eq=False)
class FittedModels:
    """Models in one hand of a map.

    Attributes:
        models: As they were given.
        bodies: Each as one rigid body.
        places: (n_models, 3, 4) where those lie in the map.
        log_likelihoods: (n_models,) of the map.
        term: The map, with the noise and scale that the best model implies.
        hand: How its hand was chosen.
        parameters: They say when a model fits.
    """

    models: Sequence[PredictedComplex]
    bodies: Sequence[RigidBody]
    places: Floats
    log_likelihoods: Floats
    term: MapLikelihood
    hand: HandChoice
    parameters: Parameters

    def move(self, model: int) -> Floats:
        """Return the (3, 4) transform from one model's own coordinates to the map's frame."""
        return compose(self.places[model], self.bodies[model].from_file)

    def structure(self, model: int) -> gemmi.Structure:
        """Return one model in the map's frame."""
        given, move = self.models[model].structure, self.move(model)
        return join([given], [rigid_transform(move[ROTATION], move[TRANSLATION])])

    def correlation(self, model: int) -> float:
        """Return that of one model's density with the map, from -1 to 1."""
        beads = moved(beads_of(self.bodies[model]), self.places[model])
        return correlation_with_map(self.term, beads)

    def describe(self, model: int, subunits: Sequence[Sequence[str]]) -> ModelInMap:
        """Measure how one model fits, and each of its subunits, which are given by their chains."""
        structure, predicted = self.structure(model), self.models[model].has_plddt
        parts = _with_other_chains(subunits, structure)
        fit, files = describe_fit(
            self.term, structure, parts, self.hand, self.parameters, predicted=predicted
        )
        bodies = [chains_as_body(own, structure, self.parameters, predicted) for own in parts]
        leads = [_lead_of(place, bodies, self.term) for place in range(len(bodies))]
        enough = self.parameters.map_doubts.placed_from
        own = (
            replace(one, chains=tuple(chains), placed=fit.fits and lead > enough)
            for one, chains, lead in zip(fit.subunits, subunits, leads, strict=True)
        )
        return ModelInMap(replace(fit, subunits=tuple(own)), files, leads)


class _Likeness(NamedTuple):
    """How a model lies on one that is searched for."""

    searched: int
    rmsd: float  # Å
    transform: Floats  # (3, 4) from the body of the model to that of the other


def fit_models(
    models: Sequence[PredictedComplex],
    em_map: EmMap,
    parameters: Parameters,
    progress: Progress,
    cores: Executor,
) -> FittedModels:
    """Find where each model fits a map best, in the hand that suits the best of them.

    Args:
        models: Of one protein or complex, with the same chain names and residue numbers.
        em_map: The map.
        parameters: How the map is weighed and searched.
        progress: Takes reports, and says when to stop.
        cores: Runs the searches.
    """
    bodies = [to_body(m.structure, parameters.softness, predicted=m.has_plddt) for m in models]
    beads, rules = list(map(beads_of, bodies)), parameters.ranking
    likenesses = _find_likenesses(
        bodies, rules.same_in_map * em_map.resolution, rules.most_searched
    )
    heaviest = max(beads, key=lambda own: own[MASSES].sum())
    particle = Particle(em_map, float(heaviest[MASSES].sum()))

    def settle(term: MapLikelihood, starts: Sequence[Floats]) -> FittedModels:
        """Optimize each model from its (n, 3, 4) starts, and take the noise from the best."""
        places = np.empty((len(models), 3, 4))
        for place, own, tried in zip(places, beads, starts, strict=True):
            place[:] = tried[optimize(term.landscape, own, tried, parameters.map_scan).argmax()]
        best = int(weigh(term, places).argmax())
        term = term.refitted(Pose([bodies[best]], places[best, None]))
        return FittedModels(
            models=models,
            bodies=bodies,
            places=places,
            log_likelihoods=weigh(term, places),
            term=term,
            hand=HandChoice(),
            parameters=parameters,
        )

    def weigh(term: MapLikelihood, places: Floats) -> Floats:
        placed = map(moved, beads, places)
        return np.array([term.of_points(own[POSITION], own[MASSES])[0] for own in placed])

    hands, searched = [], sorted({one.searched for one in likenesses})
    for done, hand in enumerate([particle, particle.mirrored()]):
        term, found = MapLikelihood.before_a_model(hand, [heaviest], parameters, cores), {}
        for number, model in enumerate(searched):
            progress.report(_STAGE, (done + number / len(searched)) / 2)
            found[model] = term.places(Pose([bodies[model]], IDENTITY[None]), 0)[: rules.places]
        starts = [compose(found[one.searched], one.transform) for one in likenesses]
        first = settle(term, starts)
        # A model that differs from the best in a part may well lie where the rest of that one does.
        best = int(first.log_likelihoods.argmax())
        beside = (compose(first.places[best], _by_cores(own, bodies[best])) for own in bodies)
        hands.append(settle(first.term, list(map(np.vstack, zip(starts, beside, strict=True)))))
    given, mirrored = (one.term.response.log_likelihood for one in hands)
    choice = choose_hand(given - mirrored, parameters.map_noise)
    return replace(hands[choice.hand is Hand.MIRRORED], hand=choice)


def _find_likenesses(bodies: Sequence[RigidBody], within: float, most: int) -> list[_Likeness]:
    """Lay each body on the nearest of up to `most` that lie over `within` Å of RMSD apart."""
    searched, found = list[int](), []
    for place, body in enumerate(bodies):
        fits = (_Likeness(other, *_laid_on(body, bodies[other])) for other in searched)
        nearest = min(fits, key=lambda one: one.rmsd, default=None)
        if not nearest or (nearest.rmsd > within and len(searched) < most):
            searched.append(place)
            nearest = _Likeness(place, 0.0, IDENTITY)
        found.append(nearest)
    return found


def _laid_on(body: RigidBody, other: RigidBody, chain: str | None = None) -> tuple[float, Floats]:
    """Superpose a body, or one chain of it, on another. Return the RMSD and (3, 4) the move."""
    shared = [s for s in body.sites if s in other.sites and chain in (None, s.chain)]
    if len(shared) < _FEWEST_SHARED:
        return np.inf, IDENTITY
    mobile, fixed = (one.ca[[one.sites[site] for site in shared]] for one in (body, other))
    fit = superpose(mobile, fixed)
    return rmsd(fit.apply(mobile), fixed), fit.as_matrix()[:3]


def _by_cores(body: RigidBody, other: RigidBody) -> Floats:
    """Return (n, 3, 4) transforms that lay a body on another: whole, and by its largest chain."""
    chains = [site.chain for site in body.sites]
    largest = max(dict.fromkeys(chains), key=chains.count)
    return np.array([_laid_on(body, other, chain)[1] for chain in (None, largest)])


def _lead_of(subunit: int, bodies: Sequence[RigidBody], term: MapLikelihood) -> float:
    """Compare where one of some bodies lies in its file with the best place that is another."""
    ordered = [*bodies[:subunit], *bodies[subunit + 1 :], bodies[subunit]]
    given = invert(np.array([body.from_file for body in ordered]))
    moves = term.places(Pose(ordered, given), len(ordered) - 1)
    ca = apply(given[-1], ordered[-1].ca)
    others = moves[[rmsd(apply(move, ca), ca) >= SAME_PLACE_WITHIN for move in moves]][:_OTHERS]
    poses = np.repeat(given[None], 1 + len(others), axis=0)
    poses[1:, -1] = compose(others, given[-1])
    here, *elsewhere = term.log_likelihood(Poses(ordered, poses)).tolist()
    return float(here - max(elsewhere, default=0.0))


def _with_other_chains(
    subunits: Sequence[Sequence[str]], structure: gemmi.Structure
) -> list[list[str]]:
    """Count each chain of no subunit, such as a nucleic acid, with the subunit nearest to it."""
    parts, ca = list(map(list, subunits)), alpha_carbons(structure)
    part_of = {name: part for part in parts for name in part}
    sites, tree = list(ca), KDTree(list(ca.values()))
    for chain in (chain for chain in structure[0] if chain.name not in part_of):
        nearest = tree.query(chain.calculate_center_of_mass().tolist())[1]
        part_of[sites[nearest].chain].append(chain.name)
    return parts
