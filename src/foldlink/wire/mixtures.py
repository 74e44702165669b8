"""The states of a mixture, to and from the assembly tier's answer."""

from dataclasses import asdict, replace

from foldlink.core.assembly import AssemblySettings
from foldlink.core.states import Mixture
from foldlink.v1 import assembly_pb2, states_pb2
from foldlink.wire.assembly import AssemblyCall, encode_assembly
from foldlink.wire.chains import Artifacts


def encode_mixture(
    found: Mixture, call: AssemblyCall, settings: AssemblySettings, store: Artifacts
) -> assembly_pb2.AssemblyResult:
    """Answer with the first state, which carries the others."""
    without_notices = replace(call, plan=replace(call.plan, notices=[]))
    answer = encode_assembly(found.states[0], call, settings, store)
    answer.mixture.shares.extend(found.shares)
    answer.mixture.trials.extend(states_pb2.StateTrial(**asdict(one)) for one in found.trials)
    answer.mixture.other_states.extend(
        encode_assembly(state, without_notices, settings, store) for state in found.states[1:]
    )
    return answer


def lines_of(state: assembly_pb2.AssemblyResult) -> set[tuple[str, int]]:
    """Return the file and line of each link that a state was built from."""
    return {(link.file, link.line) for link in state.assessment.links}
