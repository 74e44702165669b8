"""How far a result can be trusted, in plain words."""

from collections.abc import Iterator

from foldlink.v1 import job_pb2

# Rules of thumb, not calibrations. docs/results.md says what stands behind them.
LOW_CONTACT_PROBABILITY = 0.4
FAIR_CONTACT_PROBABILITY = 0.65
LOW_AGREEMENT = 0.7
ABOUT_AS_MANY = 0.89  # The share of true links that rightly placed unbound subunits meet.
SAME_INTERFACE_RMSD = 10.0  # Å; CAPRI's limit for an acceptable pose.


def write_verdict(result: job_pb2.JobResult) -> Iterator[str]:
    folded = [unit for unit in result.subunits if unit.HasField("contact_probability")]
    yield from map(_judge_chain, folded)
    best = result.models[0]
    if best.measured_links:
        yield f"Model 1 meets {best.met_links} of {best.measured_links} crosslinks."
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
    doubts = []
    if unit.contact_probability < LOW_CONTACT_PROBABILITY:
        doubts.append("the network is unsure of its contacts")
    if unit.model_agreement < LOW_AGREEMENT:
        doubts.append("its models disagree")
    figures = (
        f"contact probability {unit.contact_probability:.2f}, "
        f"model agreement {unit.model_agreement:.2f}"
    )
    if doubts:
        return f"{unit.name}: do not trust this fold; {' and '.join(doubts)} ({figures})."
    if unit.contact_probability < FAIR_CONTACT_PROBABILITY:
        return f"{unit.name}: the fold is uncertain; more homologues would help ({figures})."
    return f"{unit.name}: the overall fold is plausible; details will be off ({figures})."
