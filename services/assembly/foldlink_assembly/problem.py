"""An assembly problem as arrays: rigid bodies, and links between points on them."""

from dataclasses import dataclass
from typing import NamedTuple

import gemmi
import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink.core.crosslinks import Link
from foldlink.core.structure import alpha_carbons, amino_acids, ca_trace

_BACKBONE = {"N", "CA", "C", "O", "CB", "OXT"}
# A side chain that the file lacks is stood in for by atoms on the line from CA through CB, at
# these distances from CA. Without them, a backbone model would sink into its partner.
_STAND_INS = dict.fromkeys(("GLY", "ALA", "PRO", "UNK"), ()) | dict.fromkeys(
    ("ARG", "LYS", "PHE", "TYR", "TRP", "HIS", "MET", "LEU", "GLN", "GLU"), (2.3, 3.1)
)
_SMALL_STAND_IN = (2.3,)


@dataclass(frozen=True, kw_only=True)
class Body:
    """A subunit's coordinates, about its own centre."""

    centre: Floats  # (3,) where that centre lies in the input
    atoms: Floats  # (n_atoms, 3) heavy atoms
    surface: Floats  # (n_atoms + n_stand_ins, 3) those, and stand-ins for missing side chains
    ca: Floats  # (n_residues, 3)

    @property
    def radius(self) -> float:
        """The radius of gyration, but at least 3 Å."""
        return max(float(np.sqrt(np.square(self.atoms).sum(axis=1).mean())), 3.0)


class Links(NamedTuple):
    bodies: Ints  # (n_links, 2) the body of each end
    points: Floats  # (n_links, 2, 3) each end's Cα, in its body's coordinates
    bounds: Floats  # (n_links,)

    def take(self, indices: Ints) -> "Links":
        return Links(self.bodies[indices], self.points[indices], self.bounds[indices])


def build_problem(structures: list[gemmi.Structure], links: list[Link]) -> tuple[list[Body], Links]:
    """Convert subunits with distinct chain names, and links that each join two of them."""
    bodies = [_to_body(structure) for structure in structures]
    sites = {
        site: (index, position - bodies[index].centre)
        for index, structure in enumerate(structures)
        for site, position in alpha_carbons(structure).items()
    }
    # A canonical order, so that the same links give the same models however a table lists them.
    ordered = sorted((min(link[:2]), max(link[:2]), link.max_distance) for link in links)
    ends = [(sites[first], sites[second]) for first, second, _ in ordered]
    return bodies, Links(
        bodies=np.array([[first[0], second[0]] for first, second in ends]),
        points=np.array([[first[1], second[1]] for first, second in ends]),
        bounds=np.array([bound for *_, bound in ordered]),
    )


def _to_body(structure: gemmi.Structure) -> Body:
    atoms = np.array([s.atom.pos.tolist() for s in structure[0].all() if not s.atom.is_hydrogen()])
    stand_ins = []
    for _, residue in amino_acids(structure):
        bare = all(atom.name in _BACKBONE or atom.is_hydrogen() for atom in residue)
        if bare and (cb := residue.find_atom("CB", "*")):
            ca = np.array(residue.get_ca().pos.tolist())
            outward = (cb.pos.tolist() - ca) / 1.53
            stand_ins += [ca + r * outward for r in _STAND_INS.get(residue.name, _SMALL_STAND_IN)]
    centre = atoms.mean(axis=0)
    return Body(
        centre=centre,
        atoms=atoms - centre,
        surface=np.vstack([atoms, *stand_ins]) - centre,
        ca=ca_trace(structure) - centre,
    )
