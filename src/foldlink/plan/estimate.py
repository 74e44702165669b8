"""Rough time and memory for a job, from the costs in docs/benchmarks.md."""

from dataclasses import dataclass

from foldlink.core.effort import Effort
from foldlink.plan.job import Plan

_GATEWAY_BYTES = 0.25e9  # With the command itself.
_FOLDING_BYTES = 0.95e9  # The servers that fold chains, with the networks loaded.
_ASSEMBLY_BYTES = 0.65e9


@dataclass(frozen=True, kw_only=True)
class Estimate:
    seconds: float
    memory_bytes: int


def inference_bytes(length: int, rows: int) -> int:
    """Estimate the peak of one prediction, beyond the loaded networks."""
    features = 526 * 4 * length**2
    size = 21 * length
    couplings = 4 * (size**2 if rows >= size else rows * (rows + size)) + 3 * 4 * 1024 * size
    network = 3000 * length**2
    return features + max(couplings, network)


def estimate(plan: Plan, effort: Effort, cores: int) -> Estimate:
    """Leave out the search, whose time depends on the database, and first-use set-up."""
    chains = {
        (
            len(unit.sequence.letters),
            len(unit.alignment.rows) if unit.alignment else 0,
            unit.sequence.letters,
        )
        for unit in plan.subunits
        if unit.sequence
    }
    cpu_seconds = sum(
        1.05e-3 * length**2
        + (1.7e-4 * effort.decoys + 8e-4 * max(effort.relaxed, 5)) * length**1.55
        for length, _, _ in chains
    )
    if plan.is_complex:
        cpu_seconds += (len(plan.placed) - 1) * (2 + 4e-4 * effort.docking_starts)
    seconds = 12 + cpu_seconds / cores
    # An alignment yet to be searched for is taken to be deep.
    peaks = [inference_bytes(length, rows or 21 * length) for length, rows, _ in chains]
    servers = _GATEWAY_BYTES + _FOLDING_BYTES * bool(chains) + _ASSEMBLY_BYTES * plan.is_complex
    return Estimate(seconds=seconds, memory_bytes=int(servers) + max(peaks, default=0))
