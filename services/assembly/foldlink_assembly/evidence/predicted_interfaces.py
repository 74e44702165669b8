"""Predicted complexes as a term, and as a source of poses.

A pose in which two bodies lie as a prediction has them gains that prediction's odds. One that
follows no prediction loses nothing, so docked and predicted interfaces compete in one ensemble, and
the links judge both alike.
"""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import gemmi
import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from foldlink.core.arrays import Floats, Ints
from foldlink.core.crosslinks import Link, Site, is_satisfied
from foldlink.core.structure import alpha_carbons
from foldlink.core.superposition import superpose
from foldlink.molecule.predicted import PredictedComplex
from foldlink.molecule.subunits import Chain
from foldlink.plan.chain_matching import correspond, protein_chains, stand_ins
from foldlink_assembly.evidence.predicted_models import (
    measure_model,
    sureness,
)
from foldlink_assembly.evidence.yields import usual_false_share
from foldlink_assembly.model.bodies import RigidBody
from foldlink_assembly.model.poses import Poses
from foldlink_assembly.model.subunits import Subunit, subunit_of_chains
from foldlink_assembly.model.transforms import IDENTITY, apply, relative, rmsd_coordinates
from foldlink_assembly.parameters import Parameters

_MIN_RESIDUES = 3  # To superpose on.
_OUTLIER_FROM = 2.0  # Å of deviation at which it does
_FOLLOWS_WITHIN = 5.0  # Å of RMSD at the interface


class _Side(NamedTuple):
    """A predicted chain at an interface, standing in for a chain of the job."""

    chain: str  # The job's.
    rows: Mapping[Site, int]  # For the job's residues, the predicted chain's.
    ca: Floats  # (n_residues, 3) Å
    weights: Floats  # (n_residues,) how much each counts in a superposition
    touching: Ints  # (n_contacts,) its residue in each contact


@dataclass(frozen=True, kw_only=True, eq=False)
class _Interface:
    """A predicted interface, under one matching of its two chains to the job's.

    Attributes:
        source: The name of its prediction.
        sides: Its two chains.
        contacts: (n_contacts,) the share of each pair of residues in contact; they add up to 1.
        log_odds: How much likelier it makes a pose.
    """

    source: str
    sides: tuple[_Side, _Side]
    contacts: Floats
    log_odds: float


class _Targets(NamedTuple):
    """The places of one body, as seen from another, that the predictions give."""

    sources: list[str]
    transforms: Floats  # (n, 3, 4)
    points: list[Floats]  # For each, (n_points, 3) its interface in the second body's coordinates.
    log_odds: Floats  # (n,)

    def deviations(self, transforms: Floats) -> Floats:
        """Return (n_poses, n) RMSDs in Å at each interface, for (n_poses, 3, 4) other places."""
        return np.column_stack(
            [
                np.linalg.norm(rmsd_coordinates(transforms - target, points), axis=-1)
                for target, points in zip(self.transforms, self.points, strict=True)
            ]
        )


class _Trace(NamedTuple):
    """The Cα atoms of a body."""

    rows: Mapping[Site, int]
    ca: Floats  # (n_residues, 3) Å


class PredictedInterfaces:
    """The interfaces of predicted complexes, between any copies of the subunits that they hold."""

    name = "predictions"
    description = "the odds of the predicted complexes that a pose follows"

    def __init__(
        self,
        predictions: Sequence[PredictedComplex],
        subunits: Sequence[Subunit],
        links: Sequence[Link],
        parameters: Parameters,
        members: Collection[str] = (),
    ) -> None:
        """Match the predictions' chains to the subunits' by sequence, and weigh each interface.

        Args:
            predictions: Complexes of any of the subunits.
            subunits: The job's.
            links: The crosslinks and contacts. An interface that they contradict loses its odds.
            parameters: What each piece of evidence counts.
            members: The names of the predictions that will join the ensemble themselves. They bring
                their prior odds there, and so do not give them to other poses as well.
        """
        given = [chain for subunit in subunits for chain in protein_chains(subunit.structure)]
        self._rules = rules = parameters.predictions
        self._by_name = {prediction.name: prediction for prediction in predictions}
        self._subunit_of = subunit_of_chains(subunits)
        self._interfaces: dict[tuple[str, str], list[_Interface]] = defaultdict(list)
        # The predictions of a pair share its odds: 25 that agree say little more than one.
        self._n_predictions: Counter[tuple[str, str]] = Counter()
        only_between = defaultdict(list)
        for link in links:
            if len(joined := {frozenset((a.chain, b.chain)) for a, b in link.pairs}) == 1:
                only_between[joined.pop()].append(link)
        for prediction in predictions:
            chains = protein_chains(prediction.structure)
            found = {name: own for name, own in stand_ins(chains, given).items() if own}
            self._n_predictions.update(itertools.permutations(found, 2))
            prior = 0.0 if prediction.name in members else rules.as_part
            for one in _read_interfaces(prediction, found, given, prior, parameters):
                first, second = (side.chain for side in one.sides)
                if self._subunit_of[first] != self._subunit_of[second]:
                    tested = _tested(one, only_between[frozenset((first, second))], parameters)
                    self._interfaces[first, second].append(tested)
        self._between = functools.cache(self._between_bodies)

    def log_likelihood(self, poses: Poses) -> Floats:
        """Return (n_poses,) over all pairs of bodies, log(1 + the sum of odds × closeness)."""
        total = np.zeros(len(poses))
        for (a, first), (b, second) in itertools.combinations(enumerate(poses.bodies), 2):
            if targets := self._between(first, second):
                seen = relative(poses.transforms[:, a], poses.transforms[:, b])
                log_closeness = -0.5 * np.square(targets.deviations(seen) / self._rules.width)
                total += np.log1p(np.exp(targets.log_odds + log_closeness).sum(axis=1))
        return total

    def proposals(self, first: RigidBody, second: RigidBody) -> Floats:
        """Return (n, 3, 4) the distinct predicted places of one body as seen from another."""
        if not (targets := self._between(first, second)):
            return np.zeros((0, 3, 4))
        places = rmsd_coordinates(targets.transforms, second.ca)
        near, kept = cdist(places, places) < self._rules.same_within, list[int]()
        for target in np.argsort(-targets.log_odds, kind="stable").tolist():
            if not near[target, kept].any():
                kept.append(target)
        return targets.transforms[kept]

    def followed_by(
        self, model: gemmi.Structure, conformers: Collection[str]
    ) -> list[PredictedComplex]:
        """Find for each interface of a model the prediction whose atoms it has, or the nearest one.

        `conformers` names those of its subunits.
        """
        ca, traces = alpha_carbons(model), {}
        for name, group in itertools.groupby(ca, key=lambda site: site.chain):
            rows = {site: row for row, site in enumerate(group)}
            traces[name] = _Trace(rows, np.array([ca[site] for site in rows]))
        followed: dict[tuple[int, int], list[tuple[bool, float, str]]] = defaultdict(list)
        for first, second in itertools.combinations(traces, 2):
            if targets := self._targets(traces[first], traces[second], [(first, second)]):
                rmsds = targets.deviations(IDENTITY[None])[0].tolist()
                followed[self._subunit_of[first], self._subunit_of[second]] += [
                    (name not in conformers, rmsd, name)
                    for name, rmsd in zip(targets.sources, rmsds, strict=True)
                    if rmsd < _FOLLOWS_WITHIN
                ]
        names = dict.fromkeys(min(some)[-1] for some in followed.values() if some)
        return [self._by_name[name] for name in names]

    def _between_bodies(self, first: RigidBody, second: RigidBody) -> _Targets | None:
        chains = (dict.fromkeys(site.chain for site in body.sites) for body in (first, second))
        traces = _Trace(first.sites, first.ca), _Trace(second.sites, second.ca)
        return self._targets(*traces, list(itertools.product(*chains)))

    def _targets(
        self, first: _Trace, second: _Trace, pairs: Sequence[tuple[str, ...]]
    ) -> _Targets | None:
        """Lay two bodies on every predicted interface between some pairs of their chains."""
        found = []
        for ours, theirs in pairs:
            for one in self._interfaces.get((ours, theirs), ()):
                if placed := _place(one, (first, second), self._rules.least_share):
                    transform, points, share = placed
                    # An interface that several pairs of domains make counts once in all.
                    log_odds = share * one.log_odds - np.log(self._n_predictions[ours, theirs])
                    found.append((one.source, transform, points, log_odds))
        if not found:
            return None
        sources, transforms, all_points, all_odds = zip(*found, strict=True)
        return _Targets(list(sources), np.array(transforms), list(all_points), np.array(all_odds))


def _read_interfaces(
    prediction: PredictedComplex,
    stand_ins: Mapping[str, Sequence[Chain]],
    given: Sequence[Chain],
    prior: float,
    parameters: Parameters,
) -> Iterator[_Interface]:
    """Yield a prediction's interfaces both ways round, for all matchings to the job's chains."""
    matches, rules = defaultdict(list), parameters.predictions
    for chain in given:
        for predicted in stand_ins.get(chain.name, ()):
            matches[predicted.name].append((chain.name, correspond(predicted, chain).residues))
    if len(matches) < 2:
        return
    model = measure_model(prediction, [(name,) for name in matches], parameters)
    for interface in model.interfaces:
        traces = [model.trace(body) for body in interface.bodies]
        trees = list(map(KDTree, traces))
        near = trees[0].sparse_distance_matrix(
            trees[1], rules.contact_within, output_type="ndarray"
        )
        if not len(near):
            continue
        sides, contacts = [], np.ones(len(near))
        for body, ca, touching in zip(
            interface.bodies, traces, (near["i"], near["j"]), strict=True
        ):
            sure = sureness(model.bodies[body])
            contacts *= sure[touching]
            away = KDTree(ca[np.unique(touching)]).query(ca)[0]
            local = sure / (1 + np.square(away / rules.local_within))
            row_of = {site.residue: row for site, row in model.bodies[body].sites.items()}
            sides.append(
                [
                    _Side(
                        name,
                        {Site(name, to): row_of[own] for own, to in paired.items()},
                        ca,
                        local,
                        touching,
                    )
                    for name, paired in matches[model.chains[body][0]]
                ]
            )
        log_odds = prior + interface.log_odds(parameters.fitted.predictions)
        for pair in itertools.chain(itertools.product(*sides), itertools.product(*sides[::-1])):
            yield _Interface(
                source=prediction.name,
                sides=(pair[0], pair[1]),
                contacts=contacts / contacts.sum(),
                log_odds=log_odds,
            )


def _tested(interface: _Interface, links: Sequence[Link], parameters: Parameters) -> _Interface:
    """Lower an interface's odds for each violated link that no satisfied one makes up for."""
    if not links:
        return interface
    ca = {site: side.ca[row] for side in interface.sides for site, row in side.rows.items()}
    measured = (
        (link.length(ca), link.max_distance + parameters.predictions.grace) for link in links
    )
    satisfied = [is_satisfied(length, bound) for length, bound in measured if length is not None]
    excess = max(satisfied.count(False) - satisfied.count(True), 0)
    cost = -np.log(usual_false_share(parameters))
    return replace(interface, log_odds=interface.log_odds - cost * excess)


def _place(
    interface: _Interface, bodies: Sequence[_Trace], least_share: float
) -> tuple[Floats, Floats, float] | None:
    """Superpose two bodies on the chains of a predicted interface.

    Returns:
        The (3, 4) place of the second as seen from the first; (n_points, 3) the interface in the
        second's coordinates, Å; and the share of the interface that the two make. None if that
        share is too small.
    """
    shared, made = [], np.ones(len(interface.contacts), bool)
    for side, body in zip(interface.sides, bodies, strict=True):
        rows = [(body.rows[site], row) for site, row in side.rows.items() if site in body.rows]
        if len(rows) < _MIN_RESIDUES:
            return None
        shared.append(np.array(rows).T)
        made &= np.isin(side.touching, shared[-1][1])
    if (share := float(interface.contacts[made].sum())) < least_share:
        return None
    first, second = (
        superpose_robustly(body.ca[ours], side.ca[theirs], side.weights[theirs])
        for side, body, (ours, theirs) in zip(interface.sides, bodies, shared, strict=True)
    )
    # The surer half of the contacts, since a tail may lie anywhere.
    made &= interface.contacts >= np.median(interface.contacts[made])
    points = np.vstack([side.ca[np.unique(side.touching[made])] for side in interface.sides])
    return relative(first, second), apply(relative(second, IDENTITY), points), share


def superpose_robustly(mobile: Floats, fixed: Floats, weights: Floats) -> Floats:
    """Return the (3, 4) transform that fits the parts of two (n, 3) traces that have one shape."""
    fit = superpose(mobile, fixed, weights)
    for _ in range(4):
        squares = np.square(fit.apply(mobile) - fixed).sum(axis=1)
        fit = superpose(mobile, fixed, weights / (1 + squares / _OUTLIER_FROM**2))
    matrix: Floats = fit.as_matrix()[:3]
    return matrix
