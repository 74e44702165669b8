"""Checks of a full-atom model that share no code with what built it."""

import functools
import io
import random
import re
import subprocess
import sys
from typing import NamedTuple

import gemmi
import numpy as np
import openmm
from openmm import app, unit
from scipy.sparse import coo_array
from scipy.spatial import KDTree

from foldlink.formats.coordinates import write_pdb
from scripts.reference_data import ROOT

_CCTBX = ROOT / ".cache/cctbx"
_FAVOURED = 0.02
_RADII = {"C": 1.7, "N": 1.55, "O": 1.4, "S": 1.8, "H": 1.17}
# A centre and three partners whose triple product is positive in the natural amino acid.
_CENTRES = (("CA", "N", "C", "CB"), ("CB", "CA", "CG1", "CG2"), ("CB", "CA", "OG1", "CG2"))


class Quality(NamedTuple):
    inverted: int
    favoured: float  # Share of the Ramachandran angles.
    overlaps: float  # For every 1,000 atoms.


def measure(structure: gemmi.Structure) -> Quality:
    return Quality(inverted_centres(structure), favoured_share(structure), overlap_score(structure))


def inverted_centres(structure: gemmi.Structure) -> int:
    count = 0
    for residue in (residue for chain in structure[0] for residue in chain):
        for names in _CENTRES[: 1 if residue.name == "VAL" else None]:
            atoms = [residue.find_atom(name, "*") for name in names]
            if all(atoms):
                centre, *partners = np.array([atom.pos.tolist() for atom in atoms])
                count += np.linalg.det(np.array(partners) - centre) < 1.0
    return int(count)


def favoured_share(structure: gemmi.Structure) -> float:
    """Use MolProbity's Top8000 contours."""
    favoured = []
    for chain in structure[0]:
        for before, residue, after in zip(chain, list(chain)[1:], list(chain)[2:], strict=False):
            if residue.name == "PRO":
                cis = abs(gemmi.calculate_omega(before, residue)) < np.pi / 2
                table = "cis_pro" if cis else "trans_pro"
            elif residue.name == "GLY":
                table = "glycine"
            elif after.name == "PRO":
                table = "pre_pro"
            else:
                table = "ile_val" if residue.name in ("ILE", "VAL") else "general"
            angles = np.degrees(gemmi.calculate_phi_psi(before, residue, after))
            favoured.append(_top8000()[table][tuple((angles // 2 + 90).astype(int) % 180)])
    return float(np.mean(np.array(favoured) >= _FAVOURED))


def overlap_score(structure: gemmi.Structure) -> float:
    """Count overlaps of 0.4 Å or more between atoms over three bonds apart, with hydrogens added.

    This stands in for MolProbity's clashscore, and is not calibrated against it. Hydrogen bonds may
    overlap by 1 Å, and N and O atoms may be 2.4 Å apart.
    """
    parsed = app.PDBFile(io.StringIO(write_pdb(structure).decode()))
    modeller = app.Modeller(parsed.topology, parsed.positions)
    random.seed(0)
    modeller.addHydrogens(platform=openmm.Platform.getPlatformByName("CPU"))
    atoms = list(modeller.topology.atoms())
    positions = np.array(modeller.positions.value_in_unit(unit.angstrom))
    first, second = np.array([(a.index, b.index) for a, b in modeller.topology.bonds()]).T
    bonds = coo_array((np.ones(len(first)), (first, second)), shape=(len(atoms),) * 2).tocsr()
    bonds += bonds.T
    element = np.array([atom.element.symbol for atom in atoms])
    polar, hydrogen = np.isin(element, ["N", "O"]), element == "H"
    flat = (element == "C") & (bonds.sum(axis=1) == 3)
    donated = hydrogen & (bonds @ polar > 0)
    radii = np.array([_RADII[symbol] for symbol in element])
    radii[flat & (bonds @ (element == "O") > 0)] = 1.65
    radii[donated | hydrogen & (bonds @ flat > 0)] = 1.0

    a, b = KDTree(positions).query_pairs(3.3, output_type="ndarray").T
    distance = np.linalg.norm(positions[a] - positions[b], axis=1)
    overlap = radii[a] + radii[b] - distance
    serious = (overlap >= 0.4) & ((bonds + bonds @ bonds + bonds @ bonds @ bonds)[a, b] == 0)
    serious &= ~((donated[a] & polar[b] | donated[b] & polar[a]) & (overlap < 1.0))
    serious &= ~(polar[a] & polar[b] & (distance > 2.4))
    return float(1000 * serious.sum() / len(atoms))


@functools.cache
def _top8000() -> dict[str, np.ndarray]:
    header = _CCTBX / "mmtbx/validation/ramachandran/rama8000_tables.h"
    if not header.exists():
        install = ["pip", "install", "--no-deps", "--target", _CCTBX, "cctbx-base==2025.11"]
        subprocess.run([sys.executable, "-m", "uv", "--quiet", *install], check=True)
    tables = re.findall(r"linear_table_(\w+)\[\] *= *\{(.*?)\}", header.read_text(), re.DOTALL)
    return {
        name: np.array(re.findall(r"\d[-+.\de]*", text), float).reshape(180, 180)
        for name, text in tables
    }
