"""The verdict's first three sentences: what to believe, what not to, and what to do next."""

from collections import Counter
from collections.abc import Sequence
from string import ascii_letters
from typing import NamedTuple

from foldlink.core.assembly import NONE_FITS, SPARSE_SEARCH, Assessment, Cause, MeasuredLink
from foldlink.core.confidence import grade
from foldlink.core.splits import range_ends
from foldlink.results.parts import find_parts
from foldlink.results.protein_names import ProteinNames, in_words
from foldlink.results.ranking import format_probability
from foldlink.results.records import Model, SubunitSummary
from foldlink.results.result import Result

_BETTER_PREDICTOR = "an AlphaFold-class predictor"
_ADVICE = {
    "poor": "do not trust this fold",
    "uncertain": "the fold is uncertain, and more homologues would help",
    "likely right": "the overall fold is likely right, though details will be off",
}


class Opening(NamedTuple):
    """Three plain sentences that sum a result up."""

    believe: str
    doubt: str
    next_step: str


def write_opening(result: Result) -> Opening:
    """Sum up a result, without reading its own verdict."""
    if result.assessment is None:
        return _of_chain(result, result.subunits[0])
    if result.assessment.confident and result.models[0].measured_links:
        return _of_confident_complex(result, result.assessment)
    parts = find_parts(result)
    if len(parts) > 1 and len(parts[0].subunits) > 1 and not _folded_with_grade(result, "poor"):
        return _of_partly_sure_complex(result, result.assessment, parts[0].subunits)
    return Opening(
        _what_holds(result, result.assessment),
        _what_is_open(result, result.assessment),
        _how_to_decide(result, result.assessment),
    )


def judge_fold(chain: SubunitSummary, *, uncalibrated: bool) -> str:
    """Say how far a folded chain can be trusted."""
    tm_score = chain.estimated_tm_score or 0.0
    return (
        f"{chain.label}: {_ADVICE[grade(tm_score)]} (estimated TM-score {tm_score:.2f}, "
        f"mean confidence {chain.mean_confidence:.0f} of 100{', uncalibrated' * uncalibrated})."
    )


def judge_pose(best: Model, assessment: Assessment) -> str:
    """Say whether model 1 of a complex is a confident answer, in a clause without a full stop."""
    if assessment.confident:
        probability = format_probability(best.probability or 0.0)
        return f"Model 1 is a confident answer, with a probability of {probability}"
    return f"Model 1 is not a confident answer: {in_words(assessment.doubts, most=10)}"


def count_satisfied(result: Result) -> str:
    """Count the links that test model 1, in a clause without a full stop."""
    best = result.models[0]
    between = " between subunits" * result.is_complex
    return f"Model 1 satisfies {best.met_links} of {best.measured_links} crosslinks{between}"


def links_on_flexible_segments(result: Result, assessment: Assessment) -> list[MeasuredLink]:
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


def _of_chain(result: Result, chain: SubunitSummary) -> Opening:
    best, fold = result.models[0], grade(chain.estimated_tm_score or 0.0)
    judged = judge_fold(chain, uncalibrated=result.uncalibrated)
    predict_again = f"Next, fold it from a deeper alignment, or with {_BETTER_PREDICTOR}."
    if fold == "poor":
        return Opening("Believe no more than the local secondary structure.", judged, predict_again)
    if fold == "uncertain":
        return Opening("Believe only the parts that have high confidence.", judged, predict_again)
    if violated := best.measured_links - best.met_links:
        next_step = f"Next, look at where it violates {_count(violated, 'crosslink')}."
    else:
        next_step = f"Next, if you need atomic detail, compare it with {_BETTER_PREDICTOR}'s model."
    return Opening(
        judged, "Do not rely on its side chains, or on loops and ends of low confidence.", next_step
    )


def _of_confident_complex(result: Result, assessment: Assessment) -> Opening:
    judged = judge_pose(result.models[0], assessment)
    believe = f"{judged}, and likely shows how {_proteins(result)} bind."
    doubt = "Do not rely on single contacts between residues"
    if flexible := [unit.label for unit in result.subunits if unit.flexible_segments]:
        doubt += f", or on where the flexible segments of {in_words(flexible)} lie"
    if left_out := [unit.label for unit in result.subunits if not unit.placed]:
        doubt += f"; the models say nothing of {in_words(left_out)}"
    if assessment.violation_groups:
        next_step = _follow_violations(assessment)
    elif suspects := sum(link.suspect for link in assessment.links):
        next_step = f"Next, check the spectra of the {_count(suspects, 'link')} that may be false."
    else:
        next_step = "Next, test the interface by experiment, such as by mutating its residues."
    return Opening(believe, f"{doubt}.", next_step)


def _of_partly_sure_complex(
    result: Result, assessment: Assessment, sure: Sequence[SubunitSummary]
) -> Opening:
    unsure = [unit for unit in result.subunits if unit.placed and unit not in sure]
    return Opening(
        f"Model 1 likely shows how {_name_subunits(result, sure)} fit together.",
        f"Do not rely on where it puts {_name_subunits(result, unsure)}.",
        _how_to_decide(result, assessment),
    )


def _what_holds(result: Result, assessment: Assessment) -> str:
    best, proteins = result.models[0], _proteins(result)
    if not best.measured_links:
        return f"No crosslink tests how {proteins} bind, so the models rest on other evidence."
    if _fits_badly(result, assessment):
        return f"{count_satisfied(result)}, so the data do not support this model of {proteins}."
    return f"{count_satisfied(result)}, and is one way in which {proteins} could bind."


def _what_is_open(result: Result, assessment: Assessment) -> str:
    if poor := _folded_with_grade(result, "poor"):
        return f"Do not trust the models: the fold of {in_words(poor)} is probably wrong."
    if _fits_badly(result, assessment):
        return "Do not trust any of these models as a whole."
    if assessment.confident:
        return "Do not take the pose as tested by your experiment."
    return f"{judge_pose(result.models[0], assessment)}, so treat the models as hypotheses."


def _how_to_decide(result: Result, assessment: Assessment) -> str:
    if rough := _folded_with_grade(result, "poor", "uncertain"):
        return f"Next, give a structure of {in_words(rough)}, such as from {_BETTER_PREDICTOR}."
    if SPARSE_SEARCH in assessment.doubts:
        return "Next, assemble these again at standard effort, by the default method."
    if assessment.violation_groups:
        return _follow_violations(assessment)
    if _fits_badly(result, assessment):
        return "Next, check the table's names and numbering, and whether a subunit changes shape."
    if assessment.suggestions:
        pair = ProteinNames(result.subunits).pair(assessment.suggestions[0].pair)
        return f"Next, look for crosslinks that tell the models apart, above all {pair}."
    return "Next, add evidence: more crosslinks, a known contact, or predicted complexes."


def _follow_violations(assessment: Assessment) -> str:
    cause = Cause(assessment.violation_groups[0].cause)
    suggested = f"a {cause}" if cause is Cause.MOVED_DOMAIN else cause
    return f"Next, look at the violated links that agree with each other: they suggest {suggested}."


def _fits_badly(result: Result, assessment: Assessment) -> bool:
    """Say whether model 1 violates most of the links between its rigid bodies."""
    best, loose = result.models[0], links_on_flexible_segments(result, assessment)
    satisfied = best.met_links - sum(link.satisfied for link in loose)
    return NONE_FITS in assessment.doubts or 2 * satisfied < best.measured_links - len(loose)


def _folded_with_grade(result: Result, *grades: str) -> list[str]:
    return [
        unit.label
        for unit in result.subunits
        if unit.placed
        and unit.estimated_tm_score is not None
        and grade(unit.estimated_tm_score) in grades
    ]


def _proteins(result: Result) -> str:
    return _name_subunits(result, [unit for unit in result.subunits if unit.placed])


def _name_subunits(result: Result, subunits: Sequence[SubunitSummary]) -> str:
    """Name subunits, and count the copies of any that the complex has several of."""
    copies = Counter(unit.label for unit in result.subunits)
    chosen = Counter(unit.label for unit in subunits)
    return in_words(
        (
            name if copies[name] == 1 else f"{count} {'copies' if count > 1 else 'copy'} of {name}"
            for name, count in chosen.items()
        ),
        most=6,
    )


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
