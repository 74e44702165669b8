"""One subunit alone in an EM map: where it lies, in which hand, and in which shape."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from foldlink.core.em_map import EmMap
from foldlink.molecule.predicted import PredictedComplex
from foldlink_assembly.analysis.map_fitting import FittedModels, fit_models
from foldlink_assembly.evidence.em_map.beads import beads_of
from foldlink_assembly.evidence.em_map.likelihood import MapLikelihood
from foldlink_assembly.evidence.em_map.response import Particle, Response
from foldlink_assembly.motion.following import FREEDOMS, Followed, MapFollower
from foldlink_assembly.motion.linkage import Shape
from foldlink_assembly.motion.posterior import Posterior
from foldlink_assembly.motion.reshaped import Reshaped

_NEGLIGIBLE = 4.0  # In tempered log odds behind the best shape.


def shapes_in_map(
    starts: Sequence[Reshaped], em_map: EmMap, rng: np.random.Generator
) -> tuple[FittedModels, list[tuple[int, Reshaped, float]]]:
    """Fit some shapes of a subunit into a map, search for others, and let them all follow it.

    Args:
        starts: The given shape, and then any that its links ask for.
        em_map: The map.
        rng: The source of all randomness.

    Returns:
        The fit of all the shapes; and the distinct ones, the best first, each with its place in
        that fit and its share of the probability.
    """
    parameters = starts[0].setup.parameters
    fitted = _fit(starts, em_map)
    models = [
        replace(one, structure=fitted.structure(k)).following(fitted.term, rng)
        for k, one in enumerate(starts)
    ]
    models += _searched(starts[0], fitted, rng)
    if any(one.map_gains for one in models):  # The noise, and even the hand, may now differ.
        fitted = _fit(models, em_map)
    scores = fitted.log_likelihoods + [one.log_odds for one in models]
    kept: list[int] = []
    for k in np.argsort(-scores, kind="stable").tolist():
        if all(models[k].rmsd_to(models[own]) > parameters.moving.same_within for own in kept):
            kept.append(k)
    shares = softmax(scores[kept] / parameters.following.temperature).tolist()
    placed = (replace(models[k], structure=fitted.structure(k)) for k in kept)
    return fitted, list(zip(kept, placed, shares, strict=True))


def _fit(models: Sequence[Reshaped], em_map: EmMap) -> FittedModels:
    setup = models[0].setup
    (subunit,) = setup.layout.subunits
    given = [
        PredictedComplex(name="", structure=one.structure, has_plddt=subunit.predicted)
        for one in models
    ]
    return fit_models(given, em_map, setup.parameters, setup.progress, setup.cores)


def _searched(given: Reshaped, rigid: FittedModels, rng: np.random.Generator) -> Iterator[Reshaped]:
    """Yield shapes that no rigid fit leads to, if they rival the given one.

    Both hands are searched alike, so that the wrong one is a fair decoy. Each shape is judged under
    the noise that it implies itself.
    """
    setup, parts, found = given.setup, [beads_of(rigid.bodies[0])], []
    parameters, rules = setup.parameters, setup.parameters.following

    def follower(particle: Particle, response: Response) -> MapFollower:
        setup.progress.raise_if_cancelled()
        term = MapLikelihood(particle, response, parameters, setup.cores)
        return MapFollower(given.structure, setup.layout, term, setup.links, rng)

    for particle in (rigid.term.particle, rigid.term.particle.mirrored()):
        guessed = Response.guessed(particle, parts, parameters.map_noise)
        for shape, beads, log_odds in follower(particle, guessed).search(setup.cores):
            response = Response.fitted(particle, beads, parameters.map_noise)
            cost = FREEDOMS * rules.cost_of_one(response.log_likelihood) - log_odds
            gain = response.log_likelihood - cost - float(rigid.log_likelihoods[0])
            found.append((gain, cost, shape, particle, response))
    found.sort(key=lambda one: -one[0])
    least = max([0.0, *(one[0] for one in found)]) - _NEGLIGIBLE * rules.temperature
    built: list[Shape] = []
    for gain, cost, shape, particle, response in found:
        is_new = not built or Posterior(built).rmsds(shape).min() > parameters.moving.same_within
        if gain > least and is_new and len(built) < rules.most_built:
            built.append(shape)
            last, more, paid = follower(particle, response).follow(
                shape, range(len(shape.motion)), response.log_likelihood
            )
            yield given.as_followed(Followed(last, {0: max(gain + more, 0)}, cost + paid), rng)
