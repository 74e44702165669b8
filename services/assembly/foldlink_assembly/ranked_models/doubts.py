"""Faults of the model that `rank` puts first, which its odds know nothing of."""

from collections.abc import Iterator, Sequence

from foldlink.core.assembly import NONE_FITS, MeasuredLink
from foldlink_assembly.assessment.doubts import (
    UNTESTED,
    Doubt,
    doubts_of_map,
    doubts_of_prediction,
    unread_confidence,
)
from foldlink_assembly.parameters import Parameters
from foldlink_assembly.ranked_models.comparison import Comparison


def doubts_of_ranked(
    comparison: Comparison,
    first: int,
    satisfied: Sequence[Sequence[bool]],
    links: Sequence[MeasuredLink],
) -> Iterator[Doubt]:
    """Look for faults in the model that comes first.

    Args:
        comparison: All the models.
        first: Its place among them.
        satisfied: For each model, whether it satisfies each link that tests it.
        links: As measured in the first, with the groups of those that are violated.
    """
    rules = comparison.parameters.doubts

    def fits(model: int) -> bool:
        enough = sum(satisfied[model]) >= rules.least_satisfied_share * len(satisfied[model])
        # Slack for unsure residues is in the likelihood, and not in the count.
        least = comparison.parameters.predictions.fits_from if enough else 0.0
        return bool(comparison.link_log_likelihoods[model] >= least)

    if not fits(first):
        some_fit = any(map(fits, range(len(satisfied))))
        yield Doubt(
            "the crosslinks contradict it" if some_fit else NONE_FITS, rules.contradicted_factor
        )
    if in_map := comparison.best_in_map:
        yield from doubts_of_map(in_map.fit, comparison.parameters.map_doubts)
    if not (satisfied[first] or in_map):
        yield Doubt(UNTESTED if comparison.joins else "no link tests its shape", rules.factor)
    if comparison.joins:
        yield from doubts_of_prediction(comparison.joins, first)
        yield from unread_confidence([comparison.models[first].given], rules)
    elif _show_another_shape(links, comparison.parameters):
        yield Doubt("violated links agree on another shape", rules.factor)


def _show_another_shape(links: Sequence[MeasuredLink], parameters: Parameters) -> bool:
    """Say whether the violations that agree are more, or longer, than a domain's swaying gives."""
    lengths = [
        link.distance / link.max_distance
        for link in links
        if link.violation_group and link.distance and link.max_distance
    ]
    are_many = len(lengths) >= parameters.ranking.most_swaying * len(links)
    rules = parameters.doubts
    return len(lengths) >= rules.fewest_far and (are_many or max(lengths) > rules.far_past)
