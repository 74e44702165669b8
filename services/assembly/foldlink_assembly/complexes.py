"""From a solution's poses to its finished structure and its interface."""

from dataclasses import dataclass

import gemmi
import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.crosslinks import Site
from foldlink.core.structure import join, site_of
from foldlink.core.superposition import rigid_transform
from foldlink_assembly.finish import CLASH_BELOW, flex, pairs_across, separate_bodies
from foldlink_assembly.problem import Problem

INTERFACE_WITHIN = 5.0  # Å between heavy atoms
_MAIN_CHAIN = {"N", "CA", "C", "O", "OXT", "CB"}


@dataclass(frozen=True, kw_only=True)
class Complex:
    poses: Floats  # (n_bodies, 3, 4)
    structure: gemmi.Structure  # The first subunit lies as it was given.
    clashes: int
    interface: list[Site]


def build_complex(
    problem: Problem, subunits: list[gemmi.Structure], poses: Floats, minimize: str
) -> Complex:
    """`minimize` is "rigid", "side-chains", or "main-chain" for all atoms near an interface."""
    problem.progress.raise_if_cancelled()
    poses = separate_bodies(problem, poses)
    moves = [
        rigid_transform(pose[:, :3], pose[:, 3] - pose[:, :3] @ body.centre)
        for pose, body in zip(poses, problem.bodies, strict=True)
    ]
    structure = join(subunits, [moves[0].inv() * move for move in moves])
    if minimize != "rigid":
        structure.remove_hydrogens()
    heavy = [site for site in structure[0].all() if not site.atom.is_hydrogen()]
    atoms = np.array([site.atom.pos.tolist() for site in heavy])
    owners = np.repeat(np.arange(len(subunits)), [body.given for body in problem.bodies])
    if minimize != "rigid":
        side = [bool(s.residue.get_ca()) and s.atom.name not in _MAIN_CHAIN for s in heavy]
        sulfur = np.array([site.atom.element.name in ("S", "Se") for site in heavy])
        atoms = flex(atoms, owners, sulfur, np.array(side) | (minimize == "main-chain"))
        for site, position in zip(heavy, atoms.tolist(), strict=True):
            site.atom.pos = gemmi.Position(*position)
    touching = (heavy[k] for k in np.unique(pairs_across(atoms, owners, INTERFACE_WITHIN)))
    interface = [site_of(s.chain, s.residue) for s in touching if s.residue.get_ca()]
    return Complex(
        poses=poses,
        structure=structure,
        clashes=len(pairs_across(atoms, owners, CLASH_BELOW)),
        interface=list(dict.fromkeys(interface)),
    )
