"""The pieces from which the verdicts of every kind of job are made."""

from typing import NamedTuple

from foldlink.core.assembly import Assessment, Cause
from foldlink.crosslinks.rows import Fate
from foldlink.results.protein_names import counted, in_words
from foldlink.results.ranking import format_probability
from foldlink.results.records import Model
from foldlink.results.result_data import ResultData


class Opening(NamedTuple):
    """Three plain sentences that sum a result up."""

    believe: str
    doubt: str
    next_step: str

    def also_doubting(self, clause: str) -> "Opening":
        """Add a clause to the second sentence."""
        return self._replace(doubt=f"{self.doubt.removesuffix('.')}; {clause}.")


def judge_pose(best: Model, assessment: Assessment) -> str:
    """Say whether model 1 is a confident answer, in a clause without a full stop."""
    probability = f"with a probability of {format_probability(best.probability or 0.0)}"
    if assessment.confident:
        return f"Model 1 is a confident answer, {probability}"
    reasons = f": {in_words(assessment.doubts, most=10)}" * bool(assessment.doubts)
    return f"Model 1 is not a confident answer, {probability}{reasons}"


def count_satisfied(result: ResultData) -> str:
    """Count the links that test model 1, in a clause without a full stop."""
    best = result.models[0]
    between = " between subunits" * result.is_complex
    return f"Model 1 satisfies {best.met_links} of {best.measured_links} crosslinks{between}"


def follow_links(result: ResultData, assessment: Assessment) -> str | None:
    """Return the next step, if some violated links call for one."""
    if assessment.violation_groups:
        return follow_violations(result, assessment)
    if suspects := sum(link.suspect for link in assessment.links):
        return f"Next, check the spectra of the {counted(suspects, 'link')} that may be false."
    return None


def follow_violations(result: ResultData, assessment: Assessment) -> str:
    """Return the next step for the clearest group of violations."""
    cause = Cause(assessment.violation_groups[0].cause)
    if cause is Cause.ANOTHER_STATE and (command := states_command(result)):
        return (
            "Next, model the other state that the violated links that agree with each other "
            f"suggest: {command}."
        )
    suggested = f"a {cause}" if cause is Cause.MOVED_DOMAIN else cause
    return f"Next, look at the violated links that agree with each other: they suggest {suggested}."


def states_command(result: ResultData) -> str | None:
    """Say how to ask for a mixture, unless the result is already one of several states."""
    if result.states or Fate.OTHER_STATE in result.crosslink_fates:
        return None
    is_folded = any(unit.kind != "structure" for unit in result.subunits)
    return (
        f"`foldlink {'predict' if is_folded else 'assemble'} ... --states 2`, with the same inputs"
    )
