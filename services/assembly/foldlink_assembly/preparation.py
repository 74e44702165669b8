"""From a call's subunits and links to the setup of its search."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from foldlink.core.assembly import Method
from foldlink.core.em_map import EmMap
from foldlink.molecule.predicted import PredictedComplex
from foldlink_assembly.analysis.predicted_poses import sort_predictions
from foldlink_assembly.evidence.em_map.beads import MASSES, beads_of
from foldlink_assembly.evidence.em_map.likelihood import MapLikelihood
from foldlink_assembly.evidence.em_map.response import Particle
from foldlink_assembly.model.layout import Layout
from foldlink_assembly.model.stretches import find_stretches
from foldlink_assembly.model.subunits import linked_groups
from foldlink_assembly.sampling.unlinked import fitting_groups
from foldlink_assembly.scoring.setup import Setup


def prepare(
    setup: Setup, unlinked: Collection[int], em_map: EmMap | None
) -> tuple[Setup, list[str]]:
    """Add a job's map, or else decide on the subunits that have no link. Return any notices too."""
    return (_with_em_map(setup, em_map), []) if em_map else _without_misfits(setup, unlinked)


def _without_misfits(setup: Setup, unlinked: Collection[int]) -> tuple[Setup, list[str]]:
    """Leave out each subunit that no link joins to the rest, unless its shape fits outstandingly.

    Args:
        setup: That of all the subunits.
        unlinked: The places of those subunits.

    Returns:
        The setup of the other subunits, and a notice on what became of each group that has no link.
    """
    subunits, settings = setup.layout.subunits, setup.settings
    apart = [one for one in linked_groups(subunits, setup.links) if set(one).issubset(unlinked)]
    if not apart:
        return setup, []
    groups = [sorted(set(range(len(subunits))).difference(*apart)), *apart]
    fits = dict(fitting_groups(setup.problem(), groups)) if settings.method is Method.DENSE else {}

    def chains(places: Sequence[int]) -> list[str]:
        return [chain.name for place in places for chain in subunits[place].structure[0]]

    def named(*places: int) -> str:
        return "chain" + "s" * (len(chains(places)) > 1) + " " + ", ".join(chains(places))

    notices = [
        f"The shape of {named(fit.subunit)} matches that of {named(fit.partner)}, "
        f"{fit.lead:.0f} kT better than in other poses, so it is placed without a link to the rest."
        for fit in fits.values()
    ]
    kept = sorted(place for number in (0, *fits) for place in groups[number])
    if left_out := [place for place in range(len(subunits)) if place not in kept]:
        notices.append(
            f"The models lack {named(*left_out)}: no link and no fit of shape gives a place."
        )
    present = set(chains(kept))
    links = [own for link in setup.links if (own := link.among(present))]
    layout = Layout([subunits[place] for place in kept], links, setup.parameters)
    return replace(setup, layout=layout, links=links), notices


def _with_em_map(setup: Setup, em_map: EmMap) -> Setup:
    """Add the term of a map, with the noise that is expected of it before there is a model."""
    # The map can place a domain that no link does.
    rules = replace(setup.parameters.domains, links_to_dock=0)
    layout = Layout(setup.layout.subunits, setup.links, replace(setup.parameters, domains=rules))
    setup = replace(setup, layout=layout)
    parts = [beads_of(layout.body(domain)) for domain in layout.docked]
    particle = Particle(em_map, sum(float(beads[MASSES].sum()) for beads in parts))
    return setup.with_map(
        MapLikelihood.before_a_model(particle, parts, setup.parameters, setup.cores)
    )


def with_predictions(
    setup: Setup, predictions: Sequence[PredictedComplex]
) -> tuple[Setup, list[PredictedComplex]]:
    """Add what predicted complexes say, and return those that can join the ensemble too."""
    term, whole = sort_predictions(
        predictions, setup.layout.subunits, setup.links, setup.settings.symmetry, setup.parameters
    )
    terms, stretches = (
        [*setup.terms, *filter(None, [term])],
        find_stretches(predictions, setup.layout),
    )
    return replace(setup, terms=terms, stretches=stretches), whole
