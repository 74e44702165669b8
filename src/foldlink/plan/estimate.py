"""Rough time and memory for a job, from the costs in docs/benchmarks.md."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foldlink.core.effort import Effort
from foldlink.core.errors import LimitError
from foldlink.core.limits import MAX_FOUND_ROWS
from foldlink.core.structure import alpha_carbons
from foldlink.molecule.subunits import PlannedSubunit
from foldlink.plan.decoys import (
    HYBRIDS_PER_ROUND,
    POOL_SIZE,
    REFINEMENT_ROUNDS,
    refinement_threshold,
)
from foldlink.plan.job import Plan

_START_SECONDS = 3  # To start the servers.
_NETWORK_SECONDS = 1  # To load the network.
_RESIDUE_SECONDS = 3e-3  # To build, measure and write the models of a complex.
_DOCKING_SECONDS = 6e-7  # For each residue and each docking start.
_LINK_SECONDS = 2.5e-6  # For each link and each docking start.
_JOINING_SECONDS = 2.1  # For each rigid body of three or more, to match, join and revise it.
_JOINED_LINK_FACTOR = 3  # Such bodies meet each link in that many times as many poses.
_MOTION_SECONDS = 4e-3  # For each residue of a protein whose domains are moved.
_FIT_SECONDS = 3e-5  # To search one voxel of a map with one body, in all its turns.
_VOXEL_BYTES = 400  # For each voxel of a map: its transforms, and the searches' own.
_GRID_MARGIN = 12.0  # Å around a rigid body
_GATEWAY_BYTES = 0.25e9  # With the command itself.
_IDLE_BYTES = {"inference": 0.5e9, "folding": 0.5e9, "assembly": 0.65e9}  # A server that is ready.


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """A job's wall-clock time and peak memory on one machine."""

    seconds: int
    memory_bytes: int


def inference_bytes(length: int, rows: int, crop: int = 0, alignments: int = 1) -> int:
    """Estimate the peak of an inference server during one prediction by five networks."""
    width = crop if 0 < crop < length else length
    size = 21 * width
    couplings = 4 * size**2 if rows >= size else 4 * rows * (size + rows)
    networks = 3000 * width**2
    if width < length:  # The heap keeps much of what one crop has used.
        peak = networks + couplings + 1200 * length**2
    else:
        peak = max(networks, couplings + 1400 * width**2)
    alternatives = 400 * length**2 * (alignments > 1) + 5 * rows * length * alignments
    return int(_IDLE_BYTES["inference"] + peak + alternatives)


def folding_bytes(length: int) -> int:
    """Estimate the peak of a folding server for a chain of `length` residues."""
    return int(_IDLE_BYTES["folding"]) + 1300 * length**2


def assembly_bytes(plan: Plan) -> int:
    """Estimate an assembly server's peak, from the residues and from the space that they span.

    Grids of energy are coarser for large bodies, so stop growing. Maps of distance do not.
    """
    offered = {*plan.placed, *(plan.subunits[place] for place in plan.unlinked)}
    distinct = [unit for unit in offered if not unit.copy]
    residues = sum(unit.residues for unit in distinct)
    volume = sum(_boxed_volume(unit) for unit in distinct)
    grids = max(min(5e4 * residues, 0.8e9), min(20 * volume, 0.25e9) + 5 * volume)
    grids += _VOXEL_BYTES * plan.em_map.values.size if plan.em_map else 0
    return int(_IDLE_BYTES["assembly"] + grids + 2e4 * sum(unit.residues for unit in offered))


def tier_needs(
    plan: Plan, tier: str, crop: int = 0, searched: bool = False
) -> list[tuple[str, int]]:
    """List what a job gives one tier, each with the memory that a worker needs for it."""
    chains = [unit for unit in plan.subunits if unit.sequence and not unit.copy]
    if tier == "inference":
        return [(unit.name, _chain_bytes(unit, crop, searched)) for unit in chains]
    if tier == "folding":
        return [(unit.name, folding_bytes(unit.residues)) for unit in chains]
    if tier == "assembly" and plan.is_assembled:
        return [("the complex", assembly_bytes(plan))]
    return []


def require_memory(tier: str, needed: int, available: int) -> None:
    """Raise LimitError if a tier needs more bytes than its workers have."""
    if needed > available:
        raise LimitError(
            f"{tier} needs about {needed / 1e9:.2f} GB of memory, and the limit of its workers is "
            f"{available / 1e9:.2f} GB. Model its domains apart, or give a worker more memory"
            + ", or use --crop"
            * (tier == "inference")
        )


def estimate(plan: Plan, effort: Effort, cores: int, assemblies: Sequence[Plan] = ()) -> Estimate:
    """Estimate a job's cost, without the search, which depends on the database, and set-up.

    Its chains are folded once, and assembled once, or else as each of `assemblies`.
    """
    chains = {
        (
            len(unit.sequence.residues),
            len(unit.alignment.rows) if unit.alignment else 0,
            unit.sequence.residues,
        )
        for unit in plan.subunits
        if unit.sequence
    }
    # A search gives up to four more alignments, for one network to score.
    cpu_seconds = sum(
        4e-5 * length**2 * ((1 if effort.one_network else 5) + (0 if rows else 4))
        + (1.1e-4 * effort.decoys + 5e-4 * max(effort.relaxed, 5)) * length**1.55
        for length, rows, _ in chains
    )
    cpu_seconds += sum(
        (2.6e-4 * (POOL_SIZE + HYBRIDS_PER_ROUND * REFINEMENT_ROUNDS) + 5e-4 * 5) * length**1.55
        for length, _, _ in chains
        if refinement_threshold(effort, length, requested=False) is not None
    )
    cpu_seconds += sum(_assembly_seconds(one, effort) for one in assemblies or [plan])
    seconds = _START_SECONDS + _NETWORK_SECONDS * bool(chains) + cpu_seconds / cores
    # An alignment yet to be searched for is taken to be deep.
    peaks = [inference_bytes(length, rows or 21 * length) for length, rows, _ in chains]
    assembly = assembly_bytes(plan) if plan.is_assembled else 0
    servers = _GATEWAY_BYTES + _IDLE_BYTES["folding"] * bool(chains) + assembly
    return Estimate(seconds=round(seconds), memory_bytes=int(servers) + max(peaks, default=0))


def _assembly_seconds(plan: Plan, effort: Effort) -> float:
    cpu_seconds = 0.0
    if plan.is_complex:
        bodies = sum(len(u.split.bodies if u.split else u.domains) or 1 for u in plan.placed)
        residues, links = sum(unit.residues for unit in plan.placed), len(plan.restraints())
        if bodies > 2:
            cpu_seconds, links = _JOINING_SECONDS * bodies, _JOINED_LINK_FACTOR * links
        cpu_seconds += (_DOCKING_SECONDS * residues + _LINK_SECONDS * links) * effort.docking_starts
        cpu_seconds += _RESIDUE_SECONDS * residues
    elif plan.is_assembled:
        cpu_seconds += 1 + _MOTION_SECONDS * plan.placed[0].residues
    if plan.em_map:
        n_distinct = sum(not unit.copy for unit in plan.placed)
        cpu_seconds += _FIT_SECONDS * n_distinct * plan.em_map.values.size
    return cpu_seconds


def _boxed_volume(unit: PlannedSubunit) -> float:
    """Add up the boxes that the grids around a structure's rigid bodies fill, Å³."""
    if unit.structure is None:
        return 0.0
    if unit.split and unit.split.bodies and len(unit.split.bodies[0]) < unit.residues:
        ca = alpha_carbons(unit.structure)
        sizes = [np.ptp([ca[site] for site in body], axis=0) for body in unit.split.bodies]
    else:
        sizes = [np.array(unit.structure.calculate_box().get_size().tolist())]
    return float(sum(np.prod(size + 2 * _GRID_MARGIN) for size in sizes))


def _chain_bytes(unit: PlannedSubunit, crop: int, searched: bool) -> int:
    """Alignments yet to be searched for are taken to be five, and deep."""
    own = (
        [len(unit.alignment.rows)] if unit.alignment else [MAX_FOUND_ROWS] * 5 if searched else [1]
    )
    rows = own + [len(alignment.rows) for _, alignment in unit.candidates]
    return inference_bytes(unit.residues, max(rows), crop, len(rows))
