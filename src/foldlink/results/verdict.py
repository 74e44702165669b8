"""How far a result can be trusted, in plain words."""

from collections.abc import Iterator, Sequence
from typing import Literal

from foldlink.core.assembly import NONE_FITS, SPARSE_SEARCH, Assessment, Cause
from foldlink.core.confidence import grade
from foldlink.crosslinks.mapping import Fate
from foldlink.results.link_reasons import LinkNames, judge_links
from foldlink.results.links import ModelLink
from foldlink.results.opening import (
    judge_fold,
    links_on_flexible_segments,
    open_on_models,
    write_opening,
)
from foldlink.results.parts import describe_parts
from foldlink.results.protein_names import ProteinNames, in_words
from foldlink.results.ranking import alternative_models, ranks_conformers
from foldlink.results.result_data import ResultData
from foldlink.results.wording.clauses import count_satisfied, judge_pose, states_command
from foldlink.results.wording.conformers import compare_conformers
from foldlink.results.wording.copies import describe_copies
from foldlink.results.wording.em_map import judge_map, misfits_map
from foldlink.results.wording.motions import describe_shapes, shape_changes
from foldlink.results.wording.states import describe_states, several_states

# Rows that are links of the job's own proteins, and that no count of satisfied links includes.
_UNMEASURED = (
    Fate.UNRESOLVED,
    Fate.OUT_OF_RANGE,
    Fate.WRONG_RESIDUE,
    Fate.UNTESTABLE,
    Fate.UNPLACED,
)
_MAX_NAMED_SUGGESTIONS = 3


def write_verdict(
    result: ResultData,
    *,
    links: Sequence[ModelLink] = (),
    other_links: Sequence[Sequence[ModelLink]] = (),
    uncalibrated_by: Sequence[str] = (),
    pooled: bool = False,
    folded_with_links: bool = False,
) -> tuple[str, ...]:
    """Judge a result.

    Args:
        result: The result, whose own verdict is not read.
        links: Those of model 1, which know the residues that a tethered link really joins.
        other_links: Those of each further model.
        uncalibrated_by: The sources of geometry that the estimates of accuracy were not fitted to.
        pooled: Whether the links are from several tables, so that a row needs its file's name.
        folded_with_links: Whether the links within a chain restrained its folding.

    Returns:
        Sentences for a person. The three of `write_opening` come first, and then the reasons
        that they do not give.
    """
    own, sentences = open_on_models(result), list(judge_folds(result))
    first = [*write_opening(result), *describe_states(result), *describe_copies(result)]
    if several_states(result) or result.copies:
        first += [sentence for sentence in own if sentence not in first]
    if uncalibrated_by:
        sources = " and ".join(uncalibrated_by)
        sentences.append(f"These estimates are uncalibrated: geometry is from {sources}.")
    if left_out := dict.fromkeys(unit.label for unit in result.subunits if not unit.placed):
        testable = "testable " * (Fate.UNTESTABLE in result.crosslink_fates)
        sentences.append(
            f"The models leave out {', '.join(left_out)}, "
            f"which no {testable}crosslink joins to the rest."
        )
    sentences.extend(describe_shapes(result, pooled=pooled))
    sentences.extend(judge_map(result))
    if ranks_conformers(result):
        sentences.extend(compare_conformers(result, [links, *other_links], pooled=pooled))
    elif result.is_complex or not shape_changes(result):
        sentences.extend(_count_links(result, folded_with_links=folded_with_links))
    sentences.extend(_count_unmeasured(result))
    if assessment := result.assessment:
        if result.is_complex and not ranks_conformers(result):
            sentences.extend(_judge_complex(result, assessment))
        else:
            sentences.append(f"{judge_pose(result.models[0], assessment)}.")
        sentences.extend(judge_links(result, assessment, LinkNames(result, links, pooled=pooled)))
        sentences.extend(_suggest_states(result, assessment, own.next_step))
        sentences.extend(_suggest_links(result, assessment, own.next_step))
    said = " ".join(first).lower()
    return (*first, *(one for one in sentences if one.removesuffix(".").lower() not in said))


def judge_folds(result: ResultData) -> dict[str, str]:
    """Return a sentence on each folded chain, and that chain's grade, such as "poor"."""
    return {
        judge_fold(subunit, uncalibrated=result.uncalibrated): grade(subunit.estimated_tm_score)
        for subunit in result.subunits
        if subunit.estimated_tm_score is not None
    }


def overall_grade(result: ResultData) -> Literal["poor", "doubtful", "sound"]:
    """Sum up the verdict in the word that chooses its colour."""
    grades = set(judge_folds(result).values())
    if "poor" in grades or misfits_map(result):
        return "poor"
    judged = [result.assessment, *(result.states.states if result.states else ())]
    doubtful_pose = any(one and not one.confident for one in judged)
    incomplete = not all(subunit.placed for subunit in result.subunits)
    incomplete |= result.copies is not None and not result.copies.decided
    doubtful = "uncertain" in grades or result.uncalibrated or doubtful_pose or incomplete
    return "doubtful" if doubtful else "sound"


def _count_links(result: ResultData, *, folded_with_links: bool) -> Iterator[str]:
    best = result.models[0]
    if not best.measured_links:
        if result.is_complex and best.inner_links:
            yield "No crosslink takes two subunits to satisfy, so none tests this pose."
    elif folded_with_links and not result.is_complex:
        yield (
            f"{count_satisfied(result)}. It was folded with them as restraints, so they do not "
            "confirm it."
        )
    else:
        yield f"{count_satisfied(result)}."
    if best.inner_links:
        yield (
            f"Within subunits, model 1 satisfies {best.met_inner_links} of {best.inner_links}; "
            "their lengths say nothing of how the subunits join."
        )


def _count_unmeasured(result: ResultData) -> Iterator[str]:
    fates = result.crosslink_fates
    if unmeasured := [f"{fate}: {fates[fate]}" for fate in _UNMEASURED if fates.get(fate)]:
        yield f"These counts leave out rows that could not be measured ({'; '.join(unmeasured)})."


def _judge_complex(result: ResultData, assessment: Assessment) -> Iterator[str]:
    yield from _set_flexible_apart(result, assessment)
    yield from _judge_pose(result, assessment)
    yield from _name_alternatives(result, assessment)
    yield from describe_parts(result)


def _set_flexible_apart(result: ResultData, assessment: Assessment) -> Iterator[str]:
    best, loose = result.models[0], links_on_flexible_segments(result, assessment)
    satisfied = sum(link.satisfied for link in loose)
    if satisfied < len(loose):
        yield (
            f"Between rigid bodies, model 1 satisfies {best.met_links - satisfied} of "
            f"{best.measured_links - len(loose)} links. Of those on flexible segments it satisfies "
            f"{satisfied} of {len(loose)}, which says little: a rebuilt coil is one of very many."
        )


def _judge_pose(result: ResultData, assessment: Assessment) -> Iterator[str]:
    best = result.models[0]
    if contacts := [link for link in assessment.links if not link.line]:
        made = sum(link.satisfied for link in contacts)
        yield f"It makes {made} of your {len(contacts)} contacts."
    if best.source:
        yield f"Model 1 {'is' if result.is_ranking else 'follows'} {best.source}."
    yield f"{judge_pose(best, assessment)}."
    if NONE_FITS in assessment.doubts:
        yield "If the table is right, look for other poses with `foldlink assemble --predicted`."
    if SPARSE_SEARCH in assessment.doubts:
        yield "This search was too thin to trust: the right pose may be missing from the models."


def _name_alternatives(result: ResultData, assessment: Assessment) -> Iterator[str]:
    count = assessment.rivals
    if not count or (assessment.em_map and not result.models[0].measured_links):
        return
    ranks = [model.rank for model in alternative_models(result)]
    which = [f"model{'s' * (len(ranks) > 1)} {in_words(ranks, most=10)}"] if ranks else []
    if count > len(ranks):
        which.append(f"{count - len(ranks)} that a run with more --models would list")
    others = "pose satisfies" if count == 1 else "poses satisfy"
    has_more = result.models[0].source or assessment.em_map
    decider = "The other evidence" if has_more else "The fit of the surfaces"
    yield (
        f"The crosslinks do not decide the pose: {count} alternative {others} about as many "
        f"({', and '.join(which)}), {'up to ' * (count > 1)}{assessment.farthest_rival:.1f} Å from "
        f"model 1. {decider} ranks them."
    )


def _suggest_states(result: ResultData, assessment: Assessment, next_step: str) -> Iterator[str]:
    causes = {group.cause for group in assessment.violation_groups}
    command = states_command(result)
    if command and command not in next_step and Cause.ANOTHER_STATE in causes:
        yield f"To see whether a second state explains the violated links, run {command}."


def _suggest_links(result: ResultData, assessment: Assessment, next_step: str) -> Iterator[str]:
    """Name the links that would tell the models apart, but for one that `next_step` names."""
    names = ProteinNames(result.subunits)
    best = [names.pair(one.pair) for one in assessment.suggestions[:_MAX_NAMED_SUGGESTIONS]]
    if (pairs := [pair for pair in best if pair not in next_step]) and not assessment.confident:
        how = "best" if pairs == best else "also"
        yield f"Crosslinks between these would {how} tell the models apart: {'; '.join(pairs)}."
