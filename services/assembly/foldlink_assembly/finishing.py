"""From the best clusters of an ensemble to models with all their atoms, in their final order."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from foldlink.core.assembly import Method
from foldlink.core.effort import COMPLEX_MODELS
from foldlink_assembly.analysis.ensemble import Cluster, Ensemble
from foldlink_assembly.analysis.ranking import ByEnergy, ByWeight, Ranking
from foldlink_assembly.refinement.complexes import Complex, build_complex
from foldlink_assembly.sampling.in_map.seating import seated
from foldlink_assembly.scoring.rosetta import rosetta_energies
from foldlink_assembly.scoring.setup import Setup


class Finished(NamedTuple):
    """The best clusters of an ensemble, in their final order.

    Attributes:
        clusters: Those that have a model, and then further ones.
        complexes: The model of each of the former.
        ranking: The rule by which they were ordered.
        engine: What found and ranked them.
    """

    clusters: list[Cluster]
    complexes: list[Complex]
    ranking: Ranking
    engine: str


def finish_clusters(setup: Setup, ensemble: Ensemble) -> Finished:
    """Refine the best clusters of an ensemble into models, and put those in order."""
    settings, progress = setup.settings, setup.progress
    progress.report("building the models")
    # What the links leave open does not depend on how few models are asked for.
    every = ensemble.clusters(max(settings.models, COMPLEX_MODELS))
    clusters, unrefined = (
        _in_their_seats(ensemble, every[: settings.models]),
        every[settings.models :],
    )

    def refine(cluster: Cluster, first: Complex | None = None) -> Complex:
        own, pose = ensemble.problem_of(cluster.centre), cluster.pose
        rng = np.random.default_rng([settings.seed, cluster.centre])
        cramped = first.cramped if first else None
        return build_complex(
            setup, own, pose, settings.minimize, rng, rosetta=settings.rosetta, cramped=cramped
        )

    # The first model finds out which loops have no room.
    complexes = [refine(clusters[0])] if setup.layout.segments else []
    first = next(iter(complexes), None)
    for built in setup.cores.map(
        functools.partial(refine, first=first), clusters[len(complexes) :]
    ):
        complexes.append(built)
        progress.report("building the models", len(complexes) / len(clusters))
    engine = "dense search" if settings.method is Method.DENSE else "improvised"
    ranking: Ranking = ByWeight(ensemble, clusters)
    if settings.rosetta:
        structures = [one.structure for one in complexes]
        energies, name = rosetta_energies(structures, settings.seed, progress, setup.cores)
        ranking, engine = ByEnergy(ensemble, clusters, energies), f"{engine}, {name}"
    order = np.argsort(ranking.scores, kind="stable")
    return Finished(
        [*(clusters[k] for k in order), *unrefined], [complexes[k] for k in order], ranking, engine
    )


def _in_their_seats(ensemble: Ensemble, clusters: Sequence[Cluster]) -> list[Cluster]:
    """Let each cluster's pose sink into any map, unless it would then be that of a better one."""
    found: list[Cluster] = []
    for cluster in clusters:
        part = ensemble.part_of(cluster.centre)
        pose = cluster.pose if part.exact else seated(part.problem, cluster.pose)
        is_new = pose is not cluster.pose and (
            not found or ensemble.is_distinct(pose.transforms, found)
        )
        found.append(cluster._replace(pose=pose) if is_new else cluster)
    return found
