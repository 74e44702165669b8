"""What the verdict says when the given models are shapes of one protein or complex."""

from collections.abc import Iterator, Sequence

from foldlink.core.assembly import NONE_FITS, Assessment
from foldlink.results.links import ModelLink, name_row
from foldlink.results.protein_names import ProteinNames, counted
from foldlink.results.ranking import format_probability
from foldlink.results.records import Model
from foldlink.results.result_data import ResultData
from foldlink.results.wording.clauses import Opening, follow_links, judge_pose

_MAX_NAMED_LINKS = 3


def open_on_conformers(result: ResultData, assessment: Assessment) -> Opening:
    """Sum up a ranking of conformers."""
    best, judged = result.models[0], judge_pose(result.models[0], assessment)
    if NONE_FITS in assessment.doubts:
        return Opening(
            f"No given shape of {result.title} fits the crosslinks: the best, {best.source}, "
            f"{_satisfies(best)}.",
            "Do not take any of these models as the shape in your sample.",
            "Next, let its domains follow the links: give model 1 to `foldlink assemble`.",
        )
    step = follow_links(result, assessment)
    if assessment.confident:
        return Opening(
            f"{judged}: the data point to the shape of {best.source}.",
            "Do not take this to rule out a shape that you did not give, or a minor state.",
            step or "Next, see whether a domain must move: give model 1 to `foldlink assemble`.",
        )
    return Opening(
        f"Of the given shapes of {result.title}, that of {best.source} fits best.",
        f"{judged}.",
        step
        if step and assessment.violation_groups
        else "Next, add evidence on the parts that differ: more crosslinks, or a map.",
    )


def compare_conformers(
    result: ResultData, links: Sequence[Sequence[ModelLink]], *, pooled: bool
) -> Iterator[str]:
    """Set model 1 against the best model of another shape, given each model's `links`."""
    best, *others = result.models
    if best.measured_links + best.inner_links:
        yield f"Model 1 is {best.source}, which {_satisfies(best)}."
    rival = next((x for x in others if not (x.evidence and x.evidence.same_pose_as)), None)
    if rival is None:
        if others:
            yield "All the models have about the same shape, so the data had none to choose from."
        return
    yield (
        f"The best other shape is model {rival.rank} ({rival.source}), {rival.rmsd_to_best:.1f} Å "
        f"away, with a probability of {format_probability(rival.probability or 0.0)}."
    )
    if not links or not links[0]:
        return
    there = {one.link: one for one in links[rival.rank - 1]}
    telling = sorted(
        ((one, there[one.link]) for one in links[0] if one.link in there),
        key=lambda pair: -abs(pair[0].distance - pair[1].distance),
    )
    telling = [(one, other) for one, other in telling if one.satisfied != other.satisfied]
    if not telling:
        yield f"Models 1 and {rival.rank} satisfy the same links."
    names = ProteinNames(result.subunits)
    for model, is_first in ((best, True), (rival, False)):
        if pairs := [pair for pair in telling if pair[0].satisfied == is_first]:
            named = [
                f"{names.pair(one.ends)} on {name_row(one.link.file, one.link.line, pooled=pooled)}"
                f", {one.distance:.0f} Å against {other.distance:.0f}"
                for one, other in (pair if is_first else pair[::-1] for pair in pairs)
            ][:_MAX_NAMED_LINKS]
            more = f"; and {len(pairs) - len(named)} more" * (len(pairs) > len(named))
            yield (
                f"Of the two, only model {model.rank} satisfies {counted(len(pairs), 'link')}: "
                f"{'; '.join(named)}{more}."
            )


def _satisfies(model: Model) -> str:
    measured = counted(model.measured_links + model.inner_links, "crosslink")
    return f"satisfies {model.met_links + model.met_inner_links} of {measured}"
