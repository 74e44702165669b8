"""How far a result can be trusted, in plain words."""

from collections.abc import Iterator

from foldlink.core.confidence import grade
from foldlink.v1 import job_pb2

_ADVICE = {
    "poor": "do not trust this fold",
    "uncertain": "the fold is uncertain, and more homologues would help",
    "likely right": "the overall fold is likely right, though details will be off",
}
ABOUT_AS_MANY = 0.89  # The share of true links that rightly placed unbound subunits meet.
SAME_INTERFACE_RMSD = 10.0  # Å; CAPRI's limit for an acceptable pose.


def write_verdict(result: job_pb2.JobResult) -> Iterator[str]:
    folded = [unit for unit in result.subunits if unit.HasField("contact_probability")]
    yield from map(_judge_chain, folded)
    best = result.models[0]
    if best.measured_links:
        yield f"Model 1 meets {best.met_links} of {best.measured_links} crosslinks."
    if best.inner_links:
        yield f"It meets {best.met_inner_links} of the {best.inner_links} within one subunit."
    if len(result.subunits) == 1:
        return
    rivals = [
        model.rmsd_to_best
        for model in result.models
        if model.met_links >= ABOUT_AS_MANY * best.met_links
        and model.rmsd_to_best > SAME_INTERFACE_RMSD
    ]
    if rivals:
        others = "1 other model meets" if len(rivals) == 1 else f"{len(rivals)} other models meet"
        yield (
            f"The crosslinks do not decide the arrangement: {others} about as many, "
            f"up to {max(rivals):.0f} Å away."
        )
    reason = ", above all with predicted subunits" if folded else ""
    yield f"The first-ranked pose is often wrong{reason}. Treat the models as hypotheses."


def _judge_chain(unit: job_pb2.Subunit) -> str:
    return (
        f"{unit.name}: {_ADVICE[grade(unit.estimated_tm_score)]} (estimated TM-score "
        f"{unit.estimated_tm_score:.2f}, mean confidence {unit.mean_confidence:.0f} of 100)."
    )
