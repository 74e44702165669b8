"""The verdict's first three sentences: what to believe, what not to, and what to do next."""

from collections.abc import Sequence
from string import ascii_letters

from foldlink.core.assembly import NONE_FITS, SPARSE_SEARCH, Assessment, MeasuredLink
from foldlink.core.confidence import grade
from foldlink.core.splits import range_ends
from foldlink.results.parts import find_parts, name_subunits
from foldlink.results.protein_names import ProteinNames, counted, in_words
from foldlink.results.ranking import ranks_conformers
from foldlink.results.records import SubunitSummary
from foldlink.results.result_data import ResultData
from foldlink.results.wording.clauses import (
    Opening,
    count_satisfied,
    follow_links,
    follow_violations,
    judge_pose,
)
from foldlink.results.wording.conformers import open_on_conformers
from foldlink.results.wording.copies import open_on_copies
from foldlink.results.wording.em_map import follow_map, map_fit, misfits_map, state_fit
from foldlink.results.wording.motions import open_on_shape
from foldlink.results.wording.states import open_on_states, several_states

_BETTER_PREDICTOR = "an AlphaFold-class predictor"
_ADVICE = {
    "poor": "do not trust this fold",
    "uncertain": "the fold is uncertain, and more homologues would help",
    "likely right": "the overall fold is likely right, though details will be off",
}


def write_opening(result: ResultData) -> Opening:
    """Sum up a result, without reading its own verdict."""
    if comparison := several_states(result):
        return open_on_states(result, comparison)
    opening = open_on_models(result)
    if result.copies:
        return open_on_copies(result, result.copies, opening)
    if result.states and result.states.trials:
        return opening.also_doubting("a second state does not pay for itself")
    return opening


def open_on_models(result: ResultData) -> Opening:
    """Sum up a result's own models, whatever other states it has."""
    if (assessment := result.assessment) is None:
        return _of_chain(result, result.subunits[0])
    if assessment.em_map and misfits_map(result):
        opening = Opening(f"{state_fit(assessment.em_map)}.", "Do not trust any of the models.", "")
    elif ranks_conformers(result):
        opening = open_on_conformers(result, assessment)
    elif result.is_complex:
        opening = _of_complex(result, assessment)
    else:
        opening = open_on_shape(result, assessment)
        if poor := _folded_with_grade(result, "poor"):
            opening = opening.also_doubting(f"the fold of {in_words(poor)} is probably wrong")
    if left_out := [unit for unit in result.subunits if not unit.placed]:
        opening = opening.also_doubting(
            f"the models say nothing of {name_subunits(result, left_out)}"
        )
    return opening._replace(next_step=follow_map(result) or opening.next_step)


def judge_fold(chain: SubunitSummary, *, uncalibrated: bool) -> str:
    """Say how far a folded chain can be trusted."""
    tm_score = chain.estimated_tm_score or 0.0
    return (
        f"{chain.label}: {_ADVICE[grade(tm_score)]} (estimated TM-score {tm_score:.2f}, "
        f"mean confidence {chain.mean_confidence:.0f} of 100{', uncalibrated' * uncalibrated})."
    )


def links_on_flexible_segments(result: ResultData, assessment: Assessment) -> list[MeasuredLink]:
    """List the links between subunits that end on a flexible segment.

    Such a segment is rebuilt as one coil of very many, so they hardly test where the bodies lie.
    """
    spans: dict[str, list[tuple[int, int]]] = {}
    for written in (one for unit in result.subunits for one in unit.flexible_segments):
        chain = written.rpartition(":")[0]
        first, last = (
            int(end.rpartition(":")[2].rstrip(ascii_letters)) for end in range_ends(written)
        )
        spans.setdefault(chain, []).append((first, last))
    return [
        link
        for link in assessment.links
        if link.line and link.between_subunits
        if any(
            first <= site.residue.number <= last
            for site in link.pair or ()
            for first, last in spans.get(site.chain, ())
        )
    ]


def _of_chain(result: ResultData, chain: SubunitSummary) -> Opening:
    best, fold = result.models[0], grade(chain.estimated_tm_score or 0.0)
    judged = judge_fold(chain, uncalibrated=result.uncalibrated)
    predict_again = f"Next, fold it from a deeper alignment, or with {_BETTER_PREDICTOR}."
    if fold == "poor":
        return Opening("Believe no more than the local secondary structure.", judged, predict_again)
    if fold == "uncertain":
        return Opening("Believe only the parts that have high confidence.", judged, predict_again)
    if violated := best.measured_links - best.met_links:
        next_step = f"Next, look at where it violates {counted(violated, 'crosslink')}."
    else:
        next_step = f"Next, if you need atomic detail, compare it with {_BETTER_PREDICTOR}'s model."
    return Opening(
        judged, "Do not rely on its side chains, or on loops and ends of low confidence.", next_step
    )


def _of_complex(result: ResultData, assessment: Assessment) -> Opening:
    if assessment.confident and (result.models[0].measured_links or assessment.em_map):
        return _of_confident_complex(result, assessment)
    parts = find_parts(result)
    if len(parts) > 1 and len(parts[0].subunits) > 1 and not _folded_with_grade(result, "poor"):
        return _of_partly_sure_complex(result, assessment, parts[0].subunits)
    return Opening(
        _what_holds(result, assessment),
        _what_is_open(result, assessment),
        _how_to_decide(result, assessment),
    )


def _of_confident_complex(result: ResultData, assessment: Assessment) -> Opening:
    judged = judge_pose(result.models[0], assessment)
    fits = " fits the map," * bool(assessment.em_map)
    believe = f"{judged},{fits} and likely shows how {_proteins(result)} bind."
    doubt = "Do not rely on single contacts between residues"
    if flexible := [unit.label for unit in result.subunits if unit.flexible_segments]:
        doubt += f", or on where the flexible segments of {in_words(flexible)} lie"
    test = "Next, test the interface by experiment, such as by mutating its residues."
    return Opening(believe, f"{doubt}.", follow_links(result, assessment) or test)


def _of_partly_sure_complex(
    result: ResultData, assessment: Assessment, sure: Sequence[SubunitSummary]
) -> Opening:
    unsure = [unit for unit in result.subunits if unit.placed and unit not in sure]
    return Opening(
        f"Model 1 likely shows how {name_subunits(result, sure)} fit together.",
        f"Do not rely on where it puts {name_subunits(result, unsure)}.",
        _how_to_decide(result, assessment),
    )


def _what_holds(result: ResultData, assessment: Assessment) -> str:
    best, proteins = result.models[0], _proteins(result)
    if fit := map_fit(result):
        if _fits_badly(result, assessment):
            return f"{state_fit(fit)}, but violates most of the crosslinks between subunits."
        return f"{state_fit(fit)}, and is one way in which {proteins} could bind."
    if not best.measured_links:
        return f"No crosslink tests how {proteins} bind, so the models rest on other evidence."
    if _fits_badly(result, assessment):
        return f"{count_satisfied(result)}, so the data do not support this model of {proteins}."
    return f"{count_satisfied(result)}, and is one way in which {proteins} could bind."


def _what_is_open(result: ResultData, assessment: Assessment) -> str:
    if poor := _folded_with_grade(result, "poor"):
        return f"Do not trust the models: the fold of {in_words(poor)} is probably wrong."
    if _fits_badly(result, assessment):
        return "Do not trust any of these models as a whole."
    if assessment.confident:
        return "Do not take the pose as tested by your experiment."
    return f"{judge_pose(result.models[0], assessment)}."


def _how_to_decide(result: ResultData, assessment: Assessment) -> str:
    if rough := _folded_with_grade(result, "poor", "uncertain"):
        return f"Next, give a structure of {in_words(rough)}, such as from {_BETTER_PREDICTOR}."
    if SPARSE_SEARCH in assessment.doubts:
        return "Next, assemble these again at standard effort, by the default method."
    if assessment.violation_groups:
        return follow_violations(result, assessment)
    if _fits_badly(result, assessment):
        return "Next, check the table's names and numbering, and whether a subunit changes shape."
    if assessment.suggestions:
        pair = ProteinNames(result.subunits).pair(assessment.suggestions[0].pair)
        return f"Next, look for crosslinks that tell the models apart, above all {pair}."
    links = "more crosslinks" if result.crosslink_fates else "crosslinks"
    return f"Next, add evidence: {links}, a known contact, or predicted complexes."


def _fits_badly(result: ResultData, assessment: Assessment) -> bool:
    """Say whether model 1 violates most of the links between its rigid bodies."""
    best, loose = result.models[0], links_on_flexible_segments(result, assessment)
    satisfied = best.met_links - sum(link.satisfied for link in loose)
    return NONE_FITS in assessment.doubts or 2 * satisfied < best.measured_links - len(loose)


def _folded_with_grade(result: ResultData, *grades: str) -> list[str]:
    return [
        unit.label
        for unit in result.subunits
        if unit.placed
        and unit.estimated_tm_score is not None
        and grade(unit.estimated_tm_score) in grades
    ]


def _proteins(result: ResultData) -> str:
    return name_subunits(result, [unit for unit in result.subunits if unit.placed])
