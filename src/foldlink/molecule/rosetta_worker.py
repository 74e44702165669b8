"""Every call that Foldlink makes to PyRosetta: `rosetta_worker TASK SEED`, in the task's folder.

The weights and steps are those of the protocol released with Yang et al. 2020.
Residues count from 1.
"""

import itertools
import json
import os
import sys
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyrosetta
from pyrosetta import rosetta

_OPTIONS = (
    "-mute all -no_fconfig -multithreading:total_threads 1 -hb_cen_soft -default_max_cycles 200 "
    "-ignore_unrecognized_res -load_PDB_components false -ignore_zero_occupancy false "
    "-missing_density_to_jump -detect_disulf false -constant_seed -jran"
)
_MINIMIZER = "lbfgs_armijo_nonmonotone"
_RESTRAINTS = ("atom_pair_constraint", "dihedral_constraint", "angle_constraint")
_BACKBONE = {"rama": 1.0, "omega": 0.5}
_MAIN = {"cen_hb": 5.0, "vdw": 1.0, **_BACKBONE, **dict(zip(_RESTRAINTS, (5, 4, 4), strict=True))}
_REPEL = {**_MAIN, "vdw": 3.0, **dict(zip(_RESTRAINTS, (3, 1, 1), strict=True))}
_CLASH = {"rama": 1.0, "vdw": 1.0}
_HYDROGEN_BONDS = {"cen_hb": 0.0, "hbond_sr_bb": 3.0, "hbond_lr_bb": 3.0}
_CARTESIAN = {**_MAIN, **_HYDROGEN_BONDS, "vdw": 0.5, "cart_bonded": 0.1}
_RELAX = dict(zip(_RESTRAINTS, (5, 1, 1), strict=True))
_TEMPERATURES = [5.0 * 0.87**cycle for cycle in range(20)]  # Of annealing, in Rosetta's units.
_NUDGE = 2.0, 0.3  # Degrees and Å
_PEPTIDE_EDGE = -1


def fold(
    sequence: str, torsions: list[list[float]], stages: list[str], common: str, declash: bool
) -> dict[str, Any]:
    """Minimize a centroid chain under each constraint file in turn, and score it under another.

    Args:
        sequence: One-letter codes.
        torsions: (n_residues, 3) phi, psi and omega to start from, degrees.
        stages: The constraint files to fold under.
        common: The one to score under.
        declash: Whether to clear the start of clashes first, without restraints.

    Returns:
        "atoms", (n_residues, 4, 3) N, CA, C and O in Å, and "energy".
    """
    pose = pyrosetta.pose_from_sequence(sequence, "centroid")
    for residue, (phi, psi, omega) in enumerate(torsions[:-1], start=1):
        pose.set_phi(residue, phi)
        pose.set_psi(residue, psi)
        pose.set_omega(residue, omega)
    if declash:
        _declash(pose, _minimizer(_CLASH, 500))
    for stage in stages:
        _restrain(pose, stage)
        for _ in range(3):
            _minimizer(_MAIN, 1000).apply(pose)
        _minimizer(_CARTESIAN, 1000, cartesian=True).apply(pose)
        _declash(pose, _minimizer(_REPEL, 1000))
    _restrain(pose, common)
    atoms = _positions(pose, [["N", "CA", "C", "O"]] * len(sequence))
    return {"atoms": atoms, "energy": _score_function(_MAIN)(pose)}


def relax(
    model: str, constraints: str, disulfides: list[list[int]], atoms: list[list[str]]
) -> dict[str, Any]:
    """Run FastRelax on a PDB file, and return the named atoms of each residue."""
    pose = _load(model)
    for first, second in disulfides:
        rosetta.core.conformation.form_disulfide(pose.conformation(), first, second)
    _restrain(pose, constraints)
    score = _score_function(_RELAX, pyrosetta.create_score_function("ref2015"))
    mover = rosetta.protocols.relax.FastRelax(score, 5)
    mover.set_movemap(_move_map(backbone=True, chi=True))
    mover.max_iter(200)
    mover.apply(pose)
    return {"atoms": _positions(pose, atoms), "energy": score(pose)}


def rescore(model: str) -> dict[str, Any]:
    """Return a PDB file's ref2015 energy, without ligands, once side chains are minimized."""
    pose = _load(model)
    pose.conformation().detect_disulfides()
    score = pyrosetta.create_score_function("ref2015")
    move_map = _move_map(backbone=False, chi=True)
    move_map.set_jump(False)
    mover = rosetta.protocols.minimization_packing.MinMover(move_map, score, _MINIMIZER, 1e-4, True)
    mover.max_iter(200)
    mover.apply(pose)
    return {"energy": score(pose)}


def anneal(
    model: str, constraints: str, bodies: list[int], flexible: list[int], atoms: list[list[str]]
) -> dict[str, Any]:
    """Anneal a complex by Monte Carlo with minimization, in ref2015.

    Each cycle nudges the rigid bodies, repacks the interface, and minimizes first the bodies and
    side chains, and then the interface's atoms with its backbone.

    Args:
        model: A PDB file of amino acids.
        constraints: A constraint file, or "".
        bodies: For each residue, its rigid body. The first body stays.
        flexible: The residues that may change.
        atoms: For each residue, the names of the atoms to return.
    """
    pose = _load(model)
    pose.conformation().detect_disulfides()
    jumps = _join_bodies(pose, bodies)
    if constraints:
        _restrain(pose, constraints)
    links = {"atom_pair_constraint": 1.0}
    score = _score_function(links, pyrosetta.create_score_function("ref2015"))
    cartesian_score = _score_function(links, pyrosetta.create_score_function("ref2015_cart"))
    docking_map, interface_map = pyrosetta.MoveMap(), pyrosetta.MoveMap()
    task = pyrosetta.standard_packer_task(pose)
    task.restrict_to_repacking()
    task.or_include_current(True)
    task.temporarily_fix_everything()
    for residue in flexible:
        task.temporarily_set_pack_residue(residue, True)
        docking_map.set_chi(residue, True)
        interface_map.set_chi(residue, True)
        interface_map.set_bb(residue, True)
    for jump in jumps:
        docking_map.set_jump(jump, True)
    movers = rosetta.protocols.minimization_packing
    steps = [
        movers.PackRotamersMover(score, task),
        movers.MinMover(docking_map, score, _MINIMIZER, 1e-2, True),
        movers.MinMover(interface_map, cartesian_score, _MINIMIZER, 1e-2, True),
    ]
    steps[-1].cartesian(True)  # In torsions, a residue would swing the rest of its chain.
    steps[-1].max_iter(50)
    nudges = [rosetta.protocols.rigid.RigidBodyPerturbMover(jump, *_NUDGE) for jump in jumps]

    for step in steps:
        step.apply(pose)
    sampler = pyrosetta.MonteCarlo(pose, cartesian_score, _TEMPERATURES[0])
    for temperature in _TEMPERATURES:
        sampler.set_temperature(temperature)
        for step in [*nudges, *steps]:
            step.apply(pose)
        sampler.boltzmann(pose)
    sampler.recover_low(pose)
    return {"atoms": _positions(pose, atoms)}


def _join_bodies(pose: Any, bodies: list[int]) -> list[int]:
    """Give a pose a fold tree in which one jump moves each later body, and return those jumps."""
    ends = sorted({*pose.fold_tree().cutpoints(), pose.total_residue()})
    tree, jumps = pyrosetta.FoldTree(), []
    roots = {bodies[0]: 1}
    for jump, (before, last) in enumerate(itertools.pairwise([0, *ends])):
        first, body = before + 1, bodies[before]
        if jump:
            tree.add_edge(roots.get(body, 1), first, jump)
        if body not in roots:
            roots[body] = first
            jumps.append(jump)
        if last > first:
            tree.add_edge(first, last, _PEPTIDE_EDGE)
    pose.fold_tree(tree)
    return jumps


def _load(path: str) -> Any:
    pose = pyrosetta.Pose()
    rosetta.core.import_pose.pose_from_pdbstring(pose, Path(path).read_text())
    return pose


def _score_function(weights: Mapping[str, float], base: Any = None) -> Any:
    score = pyrosetta.ScoreFunction() if base is None else base
    for term, weight in weights.items():
        score.set_weight(getattr(rosetta.core.scoring, term), float(weight))
    return score


def _move_map(*, backbone: bool, chi: bool) -> Any:
    move_map = pyrosetta.MoveMap()
    move_map.set_bb(backbone)
    move_map.set_chi(chi)
    move_map.set_jump(True)
    return move_map


def _minimizer(weights: Mapping[str, float], iterations: int, *, cartesian: bool = False) -> Any:
    mover = rosetta.protocols.minimization_packing.MinMover(
        _move_map(backbone=True, chi=False),
        _score_function(weights),
        _MINIMIZER,
        1e-4,
        True,
    )
    mover.max_iter(iterations)
    mover.cartesian(cartesian)
    return mover


def _declash(pose: Any, mover: Any) -> None:
    for _ in range(5):
        if _score_function(_CLASH)(pose) < 10:
            break
        mover.apply(pose)


def _restrain(pose: Any, path: str) -> None:
    pose.remove_constraints()
    mover = rosetta.protocols.constraint_movers.ConstraintSetMover()  # It caches its first file.
    mover.constraint_file(path)
    mover.add_constraints(True)
    mover.apply(pose)


def _positions(pose: Any, atoms: list[list[str]]) -> list[list[list[float]]]:
    found = (
        [pose.residue(k).xyz(name) for name in names] for k, names in enumerate(atoms, start=1)
    )
    return [[[xyz.x, xyz.y, xyz.z] for xyz in residue] for residue in found]


def _end_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    pyrosetta.init(f"{_OPTIONS} {sys.argv[2]}", silent=True)
    task: Any = {"fold": fold, "relax": relax, "rescore": rescore, "anneal": anneal}[sys.argv[1]]
    result = task(**json.loads(Path("arguments.json").read_text()))
    result["version"] = rosetta.utility.Version.version()
    Path("result.json").write_text(json.dumps(result))
