"""Rough time and memory for a job, from the costs in docs/benchmarks.md."""

from dataclasses import dataclass

from foldlink.core.effort import Effort
from foldlink.core.errors import LimitError
from foldlink.plan.job import Plan

_GATEWAY_BYTES = 0.25e9  # With the command itself.
_IDLE_BYTES = {"inference": 0.45e9, "folding": 0.5e9, "assembly": 0.65e9}  # A server that is ready.


@dataclass(frozen=True, kw_only=True)
class Estimate:
    seconds: float
    memory_bytes: int


def inference_bytes(length: int, rows: int, crop: int = 0, alignments: int = 1) -> int:
    """Estimate the peak of an inference server during one prediction by five networks."""
    width = crop if 0 < crop < length else length
    size = 21 * width
    matrices = 4 * size**2 if rows >= size else 4 * rows * size
    features = max(1280 * width**2 + matrices + 6000 * size, matrices + 4 * min(rows, size) ** 2)
    networks = 3600 * width**2
    kept = 400 * length**2 * ((width < length) + (alignments > 1))
    peak = max(max(features, networks) + kept, 1200 * length**2)
    return int(_IDLE_BYTES["inference"] + peak + 5 * rows * length * alignments)


def folding_bytes(length: int) -> int:
    return int(_IDLE_BYTES["folding"]) + 1300 * length**2


def assembly_bytes(residues: int) -> int:
    """The grids are coarser for large subunits, so they stop growing."""
    return int(_IDLE_BYTES["assembly"] + min(3e5 * residues, 1.5e9) + 2e4 * residues)


def tier_needs(plan: Plan, tier: str, crop: int = 0) -> list[tuple[str, int]]:
    """List what a job gives one tier, each with the least memory that a worker needs for it."""
    chains = [unit for unit in plan.subunits if unit.sequence and not unit.copy]
    if tier == "inference":
        rows = (len(unit.alignment.rows) if unit.alignment else 1 for unit in chains)
        return [
            (u.name, inference_bytes(u.residues, n, crop))
            for u, n in zip(chains, rows, strict=True)
        ]
    if tier == "folding":
        return [(unit.name, folding_bytes(unit.residues)) for unit in chains]
    if tier == "assembly" and plan.is_complex:
        return [("the complex", assembly_bytes(sum(u.residues for u in plan.placed if not u.copy)))]
    return []


def require_memory(tier: str, needed: int, available: int) -> None:
    if needed > available:
        raise LimitError(
            f"{tier} needs about {needed / 1e9:.2f} GB of memory, and the limit of its workers is "
            f"{available / 1e9:.2f} GB. Model its domains apart, or give a worker more memory"
            + ", or use --crop"
            * (tier == "inference")
        )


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
    idle = _IDLE_BYTES["folding"] * bool(chains) + _IDLE_BYTES["assembly"] * plan.is_complex
    servers = _GATEWAY_BYTES + idle
    return Estimate(seconds=seconds, memory_bytes=int(servers) + max(peaks, default=0))
