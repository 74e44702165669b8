"""The verdict's first three sentences: what to believe, what not to, and what to do next."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from foldlink.core.assembly import NONE_FITS, SPARSE_SEARCH, Assessment, Cause
from foldlink.core.confidence import grade
from foldlink.results.parts import find_parts
from foldlink.results.protein_names import ProteinNames, in_words
from foldlink.results.ranking import format_probability
from foldlink.results.records import Model, SubunitSummary
from foldlink.results.result import Result

_BETTER_PREDICTOR = "an AlphaFold-class predictor"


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


def _of_chain(result: Result, chain: SubunitSummary) -> Opening:
    best, tm_score = result.models[0], chain.estimated_tm_score or 0.0
    estimate = f"estimated TM-score {tm_score:.2f}{', uncalibrated' * result.uncalibrated}"
    violated = best.measured_links - best.met_links
    predict_again = f"Next, fold it from a deeper alignment, or with {_BETTER_PREDICTOR}."
    if grade(tm_score) == "poor":
        return Opening(
            f"Believe no more of {chain.name} than its local secondary structure.",
            f"Do not trust its fold, which is probably wrong ({estimate}).",
            predict_again,
        )
    if grade(tm_score) == "uncertain":
        return Opening(
            f"Believe only the parts of {chain.name} that have high confidence.",
            f"Do not rely on its overall fold, which may be wrong ({estimate}).",
            predict_again,
        )
    if violated:
        next_step = f"Next, look at where it violates {_count(violated, 'crosslink')}."
    else:
        next_step = f"Next, if you need atomic detail, compare it with {_BETTER_PREDICTOR}'s model."
    return Opening(
        f"The overall fold of {chain.name} is likely right ({estimate}).",
        "Do not rely on its side chains, or on loops and ends of low confidence.",
        next_step,
    )


def _of_confident_complex(result: Result, assessment: Assessment) -> Opening:
    best = result.models[0]
    believe = (
        f"Model 1 likely shows how {_proteins(result)} bind: its probability is "
        f"{format_probability(best.probability or 0.0)}, and it {_satisfies(best)}."
    )
    doubt = "Do not rely on single contacts between residues"
    if flexible := [unit.name for unit in result.subunits if unit.flexible_segments]:
        doubt += f", or on where the flexible segments of {in_words(flexible)} lie"
    if left_out := [unit.name for unit in result.subunits if not unit.placed]:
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
    if _fits_badly(best, assessment):
        return f"The crosslinks do not support the best model of {proteins}: it {_satisfies(best)}."
    return f"Model 1 is one way in which {proteins} could bind: it {_satisfies(best)}."


def _what_is_open(result: Result, assessment: Assessment) -> str:
    probability = format_probability(result.models[0].probability or 0.0)
    if poor := _folded_with_grade(result, "poor"):
        return f"Do not trust the models: the fold of {in_words(poor)} is probably wrong."
    if _fits_badly(result.models[0], assessment):
        return "Do not trust any of these poses."
    since = f", since {in_words(assessment.doubts[:2])}" if assessment.doubts else ""
    return f"Do not take model 1 for the answer (probability {probability}){since}."


def _how_to_decide(result: Result, assessment: Assessment) -> str:
    if rough := _folded_with_grade(result, "poor", "uncertain"):
        return f"Next, give a structure of {in_words(rough)}, such as from {_BETTER_PREDICTOR}."
    if SPARSE_SEARCH in assessment.doubts:
        return "Next, run the dense search at standard effort."
    if assessment.violation_groups:
        return _follow_violations(assessment)
    if _fits_badly(result.models[0], assessment):
        return "Next, check the table's names and numbering, and whether a subunit changes shape."
    if assessment.suggestions:
        pair = ProteinNames(result.subunits).pair(assessment.suggestions[0].pair)
        return f"Next, look for crosslinks that tell the models apart, above all {pair}."
    return "Next, add evidence: more crosslinks, a known contact, or predicted complexes."


def _follow_violations(assessment: Assessment) -> str:
    cause = Cause(assessment.violation_groups[0].cause)
    suggested = f"a {cause}" if cause is Cause.MOVED_DOMAIN else cause
    return f"Next, look at the violated links that agree with each other: they suggest {suggested}."


def _fits_badly(best: Model, assessment: Assessment) -> bool:
    return NONE_FITS in assessment.doubts or 2 * best.met_links < best.measured_links


def _folded_with_grade(result: Result, *grades: str) -> list[str]:
    return [
        unit.name
        for unit in result.subunits
        if unit.placed
        and unit.estimated_tm_score is not None
        and grade(unit.estimated_tm_score) in grades
    ]


def _proteins(result: Result) -> str:
    return _name_subunits(result, [unit for unit in result.subunits if unit.placed])


def _name_subunits(result: Result, subunits: Sequence[SubunitSummary]) -> str:
    """Name subunits, and count the copies of any that the complex has several of."""
    copies = Counter(unit.name for unit in result.subunits)
    chosen = Counter(unit.name for unit in subunits)
    return in_words(
        (
            name if copies[name] == 1 else f"{count} {'copies' if count > 1 else 'copy'} of {name}"
            for name, count in chosen.items()
        ),
        most=6,
    )


def _satisfies(model: Model) -> str:
    return f"satisfies {model.met_links} of {_count(model.measured_links, 'link')} between them"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
