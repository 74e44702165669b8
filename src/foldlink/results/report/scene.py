"""What the 3D view draws: chains, residues and atoms once, and each model's coordinates.

A model costs about ten bytes a residue. It keeps only the atoms that a cartoon needs, to 0.1 Å,
each as its step from the atom before, which compresses well.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import gemmi
import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from foldlink.core.arrays import Floats, Ints
from foldlink.core.crosslinks import Site
from foldlink.core.splits import range_ends
from foldlink.core.structure import amino_acids, is_amino_acid, one_letter, site_of
from foldlink.core.superposition import superpose
from foldlink.results.colours import chain_colours, part_colours
from foldlink.results.protein_names import ProteinNames
from foldlink.results.report.secondary_structure import secondary_structure
from foldlink.results.result_data import ResultData
from foldlink.results.wording.em_map import map_fit
from foldlink.results.wording.motions import shape_changes

STEPS_PER_ANGSTROM = 10
FLEXIBLE = -1  # In place of a rigid body's index.
_MAX_ATOMS = 800_000  # Over all the models that a page carries, though it always has the first.
_LONGEST_BOND = 1.9  # Å, within a ligand


class _Atom(NamedTuple):
    """An atom, as it is known across models."""

    site: Site
    kind: str  # "protein", "nucleic" or "ligand"
    residue_name: str
    name: str
    element: str

    @property
    def is_alpha_carbon(self) -> bool:
        return self.kind == "protein" and self.name == "CA"


class Scene:
    """A result's models, laid over model 1, which keeps the coordinates of its file.

    Some all keep theirs: models that lie in a map, and those of one protein whose parts have moved
    around a still one.

    Attributes:
        residue_index: The place of each amino acid that any model has.
    """

    def __init__(self, result: ResultData, structures: Sequence[gemmi.Structure]) -> None:
        self._result = result
        self._colours = chain_colours(structures)
        self._models = [_cartoon_atoms(structures[0])]
        count = max(_MAX_ATOMS // len(self._models[0]), 1)
        self._models += map(_cartoon_atoms, structures[1:count])
        self._atoms = _all_atoms(self._models)
        self._is_alpha = np.array([atom.is_alpha_carbon for atom in self._atoms])
        sites = (atom.site for atom in self._atoms if atom.is_alpha_carbon)
        self.residue_index = {site: k for k, site in enumerate(sites)}
        self._index_by_name = {str(site): k for site, k in self.residue_index.items()}
        self._letters = {site: one_letter(found) for site, found in amino_acids(structures[0])}
        self._chains = list(dict.fromkeys(atom.site.chain for atom in self._atoms))

    def data(self) -> dict[str, Any]:
        """Return the parts of the page's data that scripts/data.js describes as the scene."""
        bodies, body_of = self._rigid_bodies()
        chain_index = {name: k for k, name in enumerate(self._chains)}
        values = list(map(self._values, self._models))
        traces = [one[self._is_alpha, :3] for one in values]
        held = self._held_still(body_of)
        colours = part_colours(len(bodies), [_rigid_residues(traces[0], np.array(body_of))])
        return {
            "stepsPerAngstrom": STEPS_PER_ANGSTROM,
            "chains": self._describe_chains(),
            "bodies": [
                {**body, "colour": f"#{colour}"}
                for body, colour in zip(bodies, colours, strict=True)
            ],
            "residues": {
                "chain": [chain_index[site.chain] for site in self.residue_index],
                "number": [str(site.residue) for site in self.residue_index],
                "letter": [self._letters.get(site, "") for site in self.residue_index],
                "body": body_of,
            },
            "atoms": {
                "chain": [chain_index[atom.site.chain] for atom in self._atoms],
                "residue": [
                    self.residue_index[atom.site] if atom.kind == "protein" else None
                    for atom in self._atoms
                ],
                "number": [
                    None if atom.kind == "protein" else atom.site.residue.number
                    for atom in self._atoms
                ],
                **{
                    field: [getattr(atom, field) for atom in self._atoms]
                    for field in ("kind", "residue_name", "name", "element")
                },
            },
            "bonds": self._ligand_bonds(values[0][:, :3]),
            "orientation": _orientation(traces[0]),
            "coordinates": [
                self._describe(_laid_over(one[:, :3], trace[held], traces[0][held]), one[:, 3])
                for one, trace in zip(values, traces, strict=True)
            ],
        }

    def coordinates_of(self, structure: gemmi.Structure) -> dict[str, Any]:
        """Describe another structure where it lies, by those of its atoms that the models have."""
        values = self._values(_cartoon_atoms(structure))
        return self._describe(values[:, :3], values[:, 3])

    def residues_in(self, ranges: Iterable[str]) -> list[int]:
        """List the places of the residues in ranges such as "A:5-120"."""
        index, ends = self._index_by_name, map(range_ends, ranges)
        return [
            k
            for first, last in ends
            if first in index and last in index
            for k in range(index[first], index[last] + 1)
        ]

    def _values(self, model: dict[_Atom, tuple[float, ...]]) -> Floats:
        """Return (n_atoms, 4) positions and B-factors, with NaN for what a model lacks."""
        return np.array([model.get(atom, (np.nan,) * 4) for atom in self._atoms])

    def _describe(self, positions: Floats, b_factors: Floats) -> dict[str, Any]:
        confidence = np.nan_to_num(b_factors[self._is_alpha]).clip(0, 100)
        return {
            **_packed(positions),
            "confidence": confidence.astype(int).tolist(),
            "secondary": secondary_structure(positions[self._is_alpha]),
        }

    def _describe_chains(self) -> list[dict[str, Any]]:
        names = ProteinNames(self._result.subunits)
        predicted = (unit for unit in self._result.subunits if unit.mean_confidence is not None)
        has_confidence = {chain for unit in predicted for chain in unit.chains}
        return [
            {
                "name": chain,
                "protein": names.protein(chain),
                "label": names.chain(chain),
                "group": names.group(chain),
                "colour": f"#{self._colours[chain]}",
                "hasConfidence": chain in has_confidence,
            }
            for chain in self._chains
        ]

    def _rigid_bodies(self) -> tuple[list[dict[str, str]], list[int]]:
        """Name each rigid body, and give each residue's body. An undivided subunit is one."""
        chains = np.array([site.chain for site in self.residue_index])
        names = ProteinNames(self._result.subunits)
        bodies: list[dict[str, str]] = []
        body_of = np.full(len(chains), FLEXIBLE)
        for unit in (unit for unit in self._result.subunits if unit.placed):
            label = names.chain(unit.chains[0]) if len(unit.chains) == 1 else unit.name
            if not unit.rigid_bodies:
                body_of[np.isin(chains, unit.chains)] = len(bodies)
                bodies.append({"name": label, "number": ""})
            for number, body in enumerate(unit.rigid_bodies, start=1):
                body_of[self.residues_in(body)] = len(bodies)
                if len(unit.rigid_bodies) > 1:
                    bodies.append({"name": f"{label}, body {number}", "number": str(number)})
                else:
                    bodies.append({"name": label, "number": ""})
        return bodies, body_of.tolist()

    def _held_still(self, body_of: Sequence[int]) -> list[int]:
        """Choose the residues to superpose on: the largest body of the largest subunit."""
        if map_fit(self._result) or (shape_changes(self._result) and not self._result.is_complex):
            return []
        placed = (unit for unit in self._result.subunits if unit.placed)
        chains = max(placed, key=lambda unit: unit.residues).chains
        own = [k for site, k in self.residue_index.items() if site.chain in chains]
        # A subunit's largest body is its first.
        largest = min((body_of[k] for k in own if body_of[k] != FLEXIBLE), default=FLEXIBLE)
        return [k for k in own if body_of[k] == largest]

    def _ligand_bonds(self, positions: Floats) -> list[list[int]]:
        present = ~np.isnan(positions[:, 0])
        rows = np.flatnonzero(present & [atom.kind == "ligand" for atom in self._atoms])
        pairs = KDTree(positions[rows]).query_pairs(_LONGEST_BOND, output_type="ndarray")
        return sorted(rows[pairs].tolist())


def _cartoon_atoms(structure: gemmi.Structure) -> dict[_Atom, tuple[float, ...]]:
    """Give x, y, z and the B-factor of each amino acid's Cα and O, and of other heavy atoms."""
    found = {}
    for chain in structure[0]:
        for residue in chain:
            if is_amino_acid(residue):
                kind, atoms = "protein", [residue.get_ca(), residue.find_atom("O", "*")]
            elif residue.is_water():
                continue
            else:
                is_nucleic = gemmi.find_tabulated_residue(residue.name).is_nucleic_acid()
                kind = "nucleic" if is_nucleic and residue.label_seq else "ligand"
                atoms = [atom for atom in residue if not atom.is_hydrogen()]
            site = site_of(chain, residue)
            # Ranked models may differ by a mutation, so an amino acid is known by its site alone.
            name = "" if kind == "protein" else residue.name
            for atom in filter(None, atoms):
                key = _Atom(site, kind, name, atom.name, atom.element.name)
                found[key] = (*atom.pos.tolist(), atom.b_iso)
    return found


def _all_atoms(models: Sequence[dict[_Atom, tuple[float, ...]]]) -> list[_Atom]:
    """List the atoms of all models, chain by chain. Models that were only ranked may differ."""
    atoms = list(dict.fromkeys(atom for model in models for atom in model))
    if len(atoms) == len(models[0]):
        return atoms
    chains = list(dict.fromkeys(atom.site.chain for atom in atoms))
    return sorted(atoms, key=lambda a: (chains.index(a.site.chain), a.kind, a.site.residue))


def _rigid_residues(trace: Floats, body_of: Ints) -> tuple[Floats, Ints]:
    """Keep the (n, 3) positions and (n,) bodies of the residues that have both."""
    kept = (body_of != FLEXIBLE) & ~np.isnan(trace[:, 0])
    return trace[kept], body_of[kept]


def _laid_over(positions: Floats, mobile: Floats, fixed: Floats) -> Floats:
    """Move (n_atoms, 3) positions by the fit of (n, 3) `mobile` on `fixed`. NaN marks a gap."""
    shared = ~np.isnan(mobile + fixed).any(axis=1)
    if not shared.any():
        return positions
    moved: Floats = superpose(mobile[shared], fixed[shared]).apply(positions)
    return moved


def _packed(positions: Floats) -> dict[str, list[int]]:
    """Write (n_atoms, 3) positions as whole steps, and list the atoms that the model lacks."""
    absent = np.isnan(positions[:, 0])
    whole = np.round(np.nan_to_num(positions) * STEPS_PER_ANGSTROM).astype(int)
    steps = np.diff(whole, axis=0, prepend=0)
    return {"steps": steps.ravel().tolist(), "absent": np.flatnonzero(absent).tolist()}


def _orientation(trace: Floats) -> list[float]:
    """Return the quaternion that lays the longest axis of (n, 3) points across the screen."""
    points = trace[~np.isnan(trace[:, 0])]
    points = points - points.mean(axis=0)
    axes = np.linalg.eigh(points.T @ points).eigenvectors.T[::-1]
    axes[2] *= np.sign(np.linalg.det(axes))
    quaternion: list[float] = Rotation.from_matrix(axes).as_quat().round(5).tolist()
    return quaternion
