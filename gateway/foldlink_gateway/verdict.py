"""How far a result can be trusted, in plain words."""

from collections.abc import Iterator

from foldlink.core.confidence import grade
from foldlink.v1 import crosslinks_pb2, job_pb2

_ADVICE = {
    "poor": "do not trust this fold",
    "uncertain": "the fold is uncertain, and more homologues would help",
    "likely right": "the overall fold is likely right, though details will be off",
}
_OTHER_POSE = 10.0  # Å
_CLEAR_LEAD = 0.2  # With less of the probability, any small change puts another pose first.
_SHOWN = 5


def write_verdict(result: job_pb2.JobResult, uncalibrated: list[str]) -> Iterator[str]:
    """`uncalibrated` names what gave geometry that the estimates were not fitted to."""
    folded = {unit.name: unit for unit in result.subunits if unit.HasField("estimated_tm_score")}
    for unit in folded.values():
        yield (
            f"{unit.name}: {_ADVICE[grade(unit.estimated_tm_score)]} (estimated TM-score "
            f"{unit.estimated_tm_score:.2f}, mean confidence {unit.mean_confidence:.0f} of 100)."
        )
    if uncalibrated:
        yield f"These estimates are uncalibrated: geometry is from {' and '.join(uncalibrated)}."
    best = result.models[0]
    if best.measured_links:
        inner = f", and {best.met_inner_links} of {best.inner_links} within one subunit"
        met = f"Model 1 meets {best.met_links} of {best.measured_links} crosslinks"
        yield f"{met}{inner if best.inner_links else ''}."
    if result.HasField("assessment"):
        yield from _judge_complex(result)


def _judge_complex(result: job_pb2.JobResult) -> Iterator[str]:
    best, assessment = result.models[0], result.assessment
    if contacts := [link for link in assessment.links if not link.line]:
        made = sum(link.distance <= link.max_distance for link in contacts)
        yield f"It makes {made} of your {len(contacts)} contacts."
    if assessment.confident:
        yield f"Model 1 is a confident answer, with {best.probability:.0%} of the probability."
    else:
        doubts = "; ".join(assessment.doubts)
        yield f"Model 1 is not a confident answer: {doubts}. Treat the models as hypotheses."
    if count := assessment.rivals:
        others = "1 other pose meets" if count == 1 else f"{count} other poses meet"
        yield (
            f"The crosslinks do not decide the arrangement: {others} about as many, up to "
            f"{assessment.farthest_rival:.0f} Å away. The fit of the surfaces ranks them."
        )
    links = [link for link in assessment.links if link.line]
    if suspect := [link for link in links if link.suspect]:
        yield f"Judged over all likely poses, these may be false: {_lines(suspect)}."
    if essential := [link for link in links if link.essential]:
        yield f"A subunit hangs on one link alone: {_lines(essential)}."
    decisive = [link for link in links if link.shift_if_dropped > _OTHER_POSE]
    if decisive and best.probability >= _CLEAR_LEAD:
        yield f"Another pose would come first without any one of: {_lines(decisive)}."
    if assessment.suggestions and not assessment.confident:
        pairs = ", ".join(_pair(suggestion.pair) for suggestion in assessment.suggestions[:3])
        yield f"Crosslinks between these residues would best tell the models apart: {pairs}."


def _lines(links: list[crosslinks_pb2.ScoredCrosslink]) -> str:
    more = f" and {len(links) - _SHOWN} more" if len(links) > _SHOWN else ""
    return ", ".join(f"line {link.line} ({_pair(link.pair)})" for link in links[:_SHOWN]) + more


def _pair(pair: crosslinks_pb2.SitePair) -> str:
    return "–".join(f"{site.chain}:{site.residue}" for site in (pair.first, pair.second))
