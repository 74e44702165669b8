"""What the page's script draws: the models with their links, and each chain's maps."""

import base64
import math
from collections.abc import Sequence
from typing import Any

import gemmi
import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.geometry import REACH
from foldlink.core.structure import alpha_carbons, ca_trace
from foldlink.core.superposition import superpose
from foldlink.molecule.residues import BACKBONE
from foldlink.results.links import ModelLink, most_telling
from foldlink.results.outcome import FoldedSubunit
from foldlink.results.result import Result
from foldlink.results.scripts import CONFIDENCE_COLOURS, LINK_COLOURS

# Okabe and Ito's colours, less those that links have, and then some more.
CHAIN_COLOURS = ("009e73", "e69f00", "cc79a7", "56b4e9", "8c8c8c", "7b5ea7", "b8a800", "8c564b")
MAX_DRAWN_LINKS = 1000
_MAX_ATOMS = 150_000  # Over all models shown, though the first always is.
_MAX_MODELS = 10
_MAX_MAP_PIXELS = 400  # Along a side.
_CONTACT_DISTANCE = 8.0  # Å between Cβ atoms
_FIRST_CHAIN_CODE = 0x100  # Chains are numbered by characters from here on; report.js agrees.


def chain_colours(structure: gemmi.Structure) -> dict[str, str]:
    """Return each chain's colour as six hexadecimal digits."""
    names = (chain.name for chain in structure[0])
    return {name: CHAIN_COLOURS[k % len(CHAIN_COLOURS)] for k, name in enumerate(names)}


def viewer_data(
    result: Result,
    structures: Sequence[gemmi.Structure],
    links: Sequence[Sequence[ModelLink]],
    folded: Sequence[FoldedSubunit] = (),
) -> dict[str, Any]:
    """Gather what report.js reads, as values that JSON can hold.

    Args:
        result: The result that the models are of.
        structures: The models to offer, best first. Fewer are taken if they are very large.
        links: For each of them, the links to draw.
        folded: The chains whose contact and distance maps the page shows.
    """
    best = structures[0]
    count = max(min(_MAX_MODELS, _MAX_ATOMS // len(_cartoon_atoms(best))), 1)
    predicted = (unit for unit in result.subunits if unit.mean_confidence is not None)
    has_confidence = {chain for unit in predicted for chain in unit.chains}
    return {
        "chains": [
            {"name": name, "colour": f"#{colour}", "hasConfidence": name in has_confidence}
            for name, colour in chain_colours(best).items()
        ],
        "confidence": [[low, f"#{colour}"] for low, colour in CONFIDENCE_COLOURS.items()],
        "linkColours": {group: f"#{colour}" for group, colour in LINK_COLOURS.items()},
        "models": [
            _model(structure, best, measured, is_complex=result.is_complex)
            for structure, measured in zip(structures[:count], links[:count], strict=True)
        ],
        "maps": list(map(_maps, folded)),
    }


def _cartoon_atoms(structure: gemmi.Structure) -> list[tuple[int, gemmi.Residue, gemmi.Atom]]:
    """Keep proteins' backbones and all of anything else, each with its chain's index."""
    return [
        (chain_index, residue, atom)
        for chain_index, chain in enumerate(structure[0])
        for residue in chain
        for atom in residue
        if not atom.is_hydrogen() and (atom.name in BACKBONE or not residue.get_ca())
    ]


def _model(
    structure: gemmi.Structure,
    best: gemmi.Structure,
    links: Sequence[ModelLink],
    *,
    is_complex: bool,
) -> dict[str, Any]:
    """Write PDB text of our own, whose chains are numbered, since real names may not fit in it."""
    # The models of a complex share their first subunit's place; those of a chain need a fit.
    fit = superpose(ca_trace(structure), ca_trace(structure if is_complex else best))
    centre, ca = ca_trace(best).mean(axis=0), alpha_carbons(structure)

    def in_view(positions: list[Any]) -> Floats:
        moved: Floats = fit.apply(np.array(positions)) - centre
        return moved.clip(-999, 9999)  # What the PDB format's columns hold.

    atoms = _cartoon_atoms(structure)
    positions = in_view([atom.pos.tolist() for *_, atom in atoms])
    lines = [
        f"{'ATOM  ' if residue.label_seq else 'HETATM'}{k % 100_000:5}"
        f"  {atom.name[:3]:<3} {residue.name[:3]:>3} {chr(_FIRST_CHAIN_CODE + chain)}"
        f"{(residue.label_seq or k) % 10_000:4}    {x:8.2f}{y:8.2f}{z:8.2f}  1.00"
        f"{min(atom.b_iso, 999):6.1f}{atom.element.name:>12}"
        for k, ((chain, residue, atom), (x, y, z)) in enumerate(
            zip(atoms, positions, strict=True), start=1
        )
    ]
    drawn = [
        {
            "ends": in_view([ca[link.first], ca[link.second]]).round(1).tolist(),
            "satisfied": link.satisfied,
            "inner": is_complex and not link.between_subunits,
            "label": f"{link.first} – {link.second}, {link.distance:.1f} Å"
            + (", tethered" if link.link.tethers else ""),
        }
        for link in most_telling(links, MAX_DRAWN_LINKS)
    ]
    return {"pdb": "\n".join(lines), "links": drawn, "allLinks": len(links)}


def _maps(chain: FoldedSubunit) -> dict[str, Any]:
    """Put the prediction above the diagonal and the model below, each as bytes from 0 to 255."""
    atoms = (residue.find_atom("CB", "*") or residue.get_ca() for residue in chain.structure[0][0])
    cb = np.array([atom.pos.tolist() for atom in atoms])
    modelled = np.linalg.norm(cb[:, None] - cb, axis=2)
    contacts = np.triu(chain.maps, 1) + np.tril(modelled < _CONTACT_DISTANCE)
    nearness = 1 - (np.triu(chain.maps.T, 1) + np.tril(modelled)) / REACH
    edges = np.arange(0, len(cb), math.ceil(len(cb) / _MAX_MAP_PIXELS))

    def pixels(values: Floats) -> str:
        pooled = np.maximum.reduceat(np.maximum.reduceat(values, edges, axis=0), edges, axis=1)
        return base64.b64encode((255 * pooled.clip(0, 1)).astype(np.uint8).tobytes()).decode()

    return {"size": len(edges), "contacts": pixels(contacts), "distances": pixels(nearness)}
