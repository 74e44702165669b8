"""Derive the Ramachandran and rotamer statistics in foldlink.molecule from data/interfaces.

Those are 132 complexes of Docking Benchmark 5 (Vreven et al. 2015), bound and unbound.
"""

import json
from collections import Counter, defaultdict
from typing import NamedTuple

import gemmi
import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.stats import circmean

from foldlink.core.arrays import Floats, Ints
from foldlink.molecule import conformations
from foldlink.molecule.conformations import GRID, RAMA_CLASSES, rama_class
from foldlink.molecule.internal import backbone_torsions, bond_angle, dihedral
from foldlink.molecule.residues import AMINO_ACID
from scripts.reference_data import interface_chains

# For each chi angle, the wells: three staggered ones, or so many over a flat group's period.
_STAGGERED, _FLAT, _SYMMETRIC, _PUCKER = (3, 360, 0), (6, 360, 30), (3, 180, 15), (2, 360, 0)
_WELLS = {
    **dict.fromkeys(("CYS", "SER", "THR", "VAL"), (_STAGGERED,)),
    **dict.fromkeys(("ILE", "LEU"), (_STAGGERED,) * 2),
    **dict.fromkeys(("ARG", "LYS"), (_STAGGERED,) * 4),
    **dict.fromkeys(("ASN", "HIS", "TRP"), (_STAGGERED, _FLAT)),
    **dict.fromkeys(("ASP", "PHE", "TYR"), (_STAGGERED, (4, 180, 22.5))),
    "MET": (_STAGGERED,) * 3,
    "GLU": (_STAGGERED, _STAGGERED, _SYMMETRIC),
    "GLN": (_STAGGERED, _STAGGERED, (4, 360, 0)),
    "PRO": (_PUCKER, _PUCKER),
}
_RAREST_ROTAMER = 0.004
_FINE = 5 * GRID
# Widths in degrees and shares. The wide ones give a slope towards the allowed regions everywhere.
_KERNELS = ((7, 1.0), (20, 0.004), (50, 0.0002))
_PRIOR_RESIDUES = 300  # How many residues the common distribution counts for in each class.


class Sample(NamedTuple):
    name: str
    rama_class: str
    phi_psi: Floats
    atoms: Floats | None  # As in AMINO_ACID, if none is missing.


def main() -> None:
    samples = collect()
    by_name = defaultdict(list)
    for sample in samples:
        if sample.atoms is not None and sample.name in _WELLS:
            by_name[sample.name].append(sample)
    libraries = {name: side_chain(name, by_name[name]) for name in sorted(by_name)}
    shares = {name: library.pop("chi1_shares") for name, library in libraries.items()}
    lines = [f'"{name}": {json.dumps(library)}' for name, library in libraries.items()]
    conformations.ROTAMERS_FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    tables = {"ramachandran": ramachandran(samples), **shares}
    np.savez_compressed(conformations.MAPS_FILE, **{k: v.astype("f2") for k, v in tables.items()})
    print(f"{len(samples):,} residues")


def collect() -> list[Sample]:
    """Take residues with both neighbours. A stretch of sequence counts at most three times."""
    samples, seen = [], Counter()
    for state in ("unbound", "bound"):
        for _, chain in interface_chains(state):
            residues = [r for r in chain if all(r.find_atom(a, "*") for a in ("N", "CA", "C"))]
            backbone = np.array([_positions(r, ("N", "CA", "C")) for r in residues])
            torsions = backbone_torsions(backbone)
            bonded = np.linalg.norm(backbone[1:, 0] - backbone[:-1, 2], axis=1) < 1.6
            names = [residue.name for residue in residues]
            for i in np.flatnonzero(bonded[:-1] & bonded[1:]) + 1:
                context = tuple(names[max(i - 3, 0) : i + 4])
                seen[context] += 1
                if names[i] in AMINO_ACID and seen[context] <= 3:
                    atoms = _positions(residues[i], AMINO_ACID[names[i]].atoms)
                    kind = rama_class(names[i], names[i + 1])
                    samples.append(Sample(names[i], kind, torsions[i, :2], atoms))
    return samples


def ramachandran(samples: list[Sample]) -> Floats:
    """Return (n_classes, GRID, GRID) energies: the negative log density, from 0 at its peak."""
    counts = {
        kind: _histogram([s for s in samples if s.rama_class == kind]) for kind in RAMA_CLASSES
    }
    unusual = ("GLY", "PRO", "before PRO")
    common = sum(count for kind, count in counts.items() if kind not in unusual)
    energies = []
    for kind, count in counts.items():
        count = count + (kind not in unusual) * _PRIOR_RESIDUES * common / common.sum()
        # Lone residues far from all others are mostly errors in old structures.
        local = _smooth(count, 12) * 360**2 / count.sum() / (360 / _FINE) ** 2
        count = count * local / (local + 0.5)
        density = sum(share * _smooth(count, width) for width, share in _KERNELS)
        energies.append(np.log(density.max() / density)[::5, ::5])
    return np.array(energies)


def side_chain(name: str, samples: list[Sample]) -> dict:
    """Return each atom's bond, angle and dihedral, and the rotamers with their shares."""
    acid, wells = AMINO_ACID[name], _WELLS[name]
    position = dict(zip(acid.atoms, np.swapaxes([s.atoms for s in samples], 0, 1), strict=True))
    chi_of_parent, chis, geometry = {}, [], {}
    for atom in acid.side_chain[1:]:
        a, b, c, d = (position[x] for x in (*acid.ancestors(atom), atom))
        twist, parent = np.degrees(dihedral(a, b, c, d)), acid.parents[atom]
        if parent not in chi_of_parent and len(chis) < len(wells):
            chi_of_parent[parent] = len(chis)
            chis.append(twist)
        chi = chi_of_parent.get(parent)
        geometry[atom] = {
            "bond": round(float(np.median(np.linalg.norm(d - c, axis=1))), 3),
            "angle": round(float(np.degrees(np.median(bond_angle(b, c, d)))), 1),
            "chi": chi,
            "twist": round(_circular_median(twist if chi is None else twist - chis[chi]), 1),
        }
    folded = np.column_stack([(x + w[2]) % w[1] for x, w in zip(chis, wells, strict=True)])
    well = (folded * [count / period for count, period, _ in wells]).astype(int)
    rotamers = []
    for key, count in Counter(map(tuple, well.tolist())).most_common():
        if count >= _RAREST_ROTAMER * len(samples) and (name != "PRO" or key[0] != key[1]):
            middle = np.median(folded[(well == key).all(axis=1)], axis=0) - [w[2] for w in wells]
            share = count / (well[:, 0] == key[0]).sum()
            rotamers.append(
                {"chis": middle.round().tolist(), "well": key[0], "share": round(share, 4)}
            )
    return {
        "atoms": geometry,
        "rotamers": rotamers,
        "chi1_shares": _chi1_shares(samples, well[:, 0]),
    }


def _chi1_shares(samples: list[Sample], well: Ints) -> Floats:
    """Return (n_wells, GRID, GRID): how often chi1 lies in each well, given phi and psi."""
    counts = []
    for k in range(well.max() + 1):
        nearby = _smooth(_histogram([s for s, w in zip(samples, well, strict=True) if w == k]), 12)
        effective = 2 * np.pi * (12 * _FINE / 360) ** 2
        counts.append(effective * nearby[::5, ::5] + 3 * (well == k).mean())
    return np.array(counts) / np.sum(counts, axis=0)


def _histogram(samples: list[Sample]) -> Floats:
    cells = np.rint((np.array([s.phi_psi for s in samples]) / (2 * np.pi) + 0.5) * _FINE)
    counts = np.zeros((_FINE, _FINE))
    np.add.at(counts, tuple(cells.T.astype(int) % _FINE), 1)
    return counts


def _smooth(counts: Floats, degrees: float) -> Floats:
    return gaussian_filter(counts, degrees * _FINE / 360, mode="wrap", truncate=6)


def _circular_median(degrees: Floats) -> float:
    mean = circmean(degrees, 180, -180)
    return float(mean + np.median((degrees - mean + 180) % 360 - 180))


def _positions(residue: gemmi.Residue, names: tuple[str, ...]) -> Floats | None:
    atoms = [residue.find_atom(name, "*") for name in names]
    return np.array([atom.pos.tolist() for atom in atoms]) if all(atoms) else None


if __name__ == "__main__":
    main()
