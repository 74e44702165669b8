"""What the page's script draws: the models with their links, and each chain's maps."""

import base64
import math
from typing import Any

import gemmi
import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.geometry import REACH
from foldlink.core.structure import ca_trace
from foldlink.core.superposition import superpose
from foldlink.molecule.residues import BACKBONE
from foldlink.results.outcome import Folded, Outcome
from foldlink.results.scripts import CONFIDENCE_COLOURS, MET, VIOLATED

# Okabe and Ito's colours, less those that links have, and then some more.
CHAIN_COLOURS = ("009e73", "e69f00", "cc79a7", "56b4e9", "8c8c8c", "7b5ea7", "b8a800", "8c564b")
_MOST_ATOMS = 150_000  # Over all models shown, though the first always is.
_MOST_MODELS, _MOST_LINKS, _MOST_PIXELS = 10, 1000, 400


def chain_colours(outcome: Outcome) -> dict[str, str]:
    names = (chain.name for chain in outcome.models[0][0])
    return {name: CHAIN_COLOURS[k % len(CHAIN_COLOURS)] for k, name in enumerate(names)}


def viewer_data(outcome: Outcome) -> dict[str, Any]:
    first = _cartoon_atoms(outcome.models[0])
    count = max(min(len(outcome.models), _MOST_MODELS, _MOST_ATOMS // len(first)), 1)
    scored = outcome.plan.scored_chains
    return {
        "chains": [
            {"name": name, "colour": f"#{colour}", "scored": name in scored}
            for name, colour in chain_colours(outcome).items()
        ],
        "confidence": [[low, f"#{colour}"] for low, colour in CONFIDENCE_COLOURS.items()],
        "linkColours": {"met": f"#{MET}", "violated": f"#{VIOLATED}"},
        "models": [_model(outcome, k) for k in range(count)],
        "maps": list(map(_maps, outcome.folded)),
    }


def _cartoon_atoms(structure: gemmi.Structure) -> list[tuple[int, gemmi.Residue, gemmi.Atom]]:
    """Keep proteins' backbones and all of anything else, each with its chain's place."""
    return [
        (place, residue, atom)
        for place, chain in enumerate(structure[0])
        for residue in chain
        for atom in residue
        if not atom.is_hydrogen() and (atom.name in BACKBONE or not residue.get_ca())
    ]


def _model(outcome: Outcome, rank: int) -> dict[str, Any]:
    """Write PDB text of our own, whose chains are numbered, since real names may not fit in it."""
    structure, ca = outcome.models[rank], outcome.alpha_carbons[rank]
    # The models of a complex share their first subunit's place; those of a chain need a fit.
    fixed = ca_trace(structure if outcome.plan.is_complex else outcome.models[0])
    pose, centre = superpose(ca_trace(structure), fixed), ca_trace(outcome.models[0]).mean(axis=0)
    atoms = _cartoon_atoms(structure)
    places = (pose.apply(np.array([atom.pos.tolist() for *_, atom in atoms])) - centre).clip(
        -999, 9999
    )
    lines = [
        f"{'ATOM  ' if residue.label_seq else 'HETATM'}{k % 100_000:5}"
        f"  {atom.name[:3]:<3} {residue.name[:3]:>3} {chr(0x100 + chain)}"
        f"{(residue.label_seq or k) % 10_000:4}    {x:8.2f}{y:8.2f}{z:8.2f}  1.00"
        f"{min(atom.b_iso, 999):6.1f}{atom.element.name:>12}"
        for k, ((chain, residue, atom), (x, y, z)) in enumerate(zip(atoms, places, strict=True), 1)
    ]
    links = [
        {
            "ends": (pose.apply(np.array([ca[link.first], ca[link.second]])) - centre)
            .round(1)
            .tolist(),
            "met": link.met,
            "label": f"{link.first} – {link.second}, {link.distance:.1f} Å",
        }
        for link in outcome.measure(rank)[:_MOST_LINKS]
    ]
    return {"pdb": "\n".join(lines), "links": links}


def _maps(chain: Folded) -> dict[str, Any]:
    """Put the prediction above the diagonal and the model below, each as bytes from 0 to 255."""
    atoms = (residue.find_atom("CB", "*") or residue.get_ca() for residue in chain.structure[0][0])
    cb = np.array([atom.pos.tolist() for atom in atoms])
    modelled = np.linalg.norm(cb[:, None] - cb, axis=2)
    contacts = np.triu(chain.maps, 1) + np.tril(modelled < 8)
    nearness = 1 - (np.triu(chain.maps.T, 1) + np.tril(modelled)) / REACH
    step = math.ceil(len(cb) / _MOST_PIXELS)
    edges = np.arange(0, len(cb), step)

    def pixels(values: Floats) -> str:
        pooled = np.maximum.reduceat(np.maximum.reduceat(values, edges, axis=0), edges, axis=1)
        return base64.b64encode((255 * pooled.clip(0, 1)).astype(np.uint8).tobytes()).decode()

    return {"size": len(edges), "contacts": pixels(contacts), "distances": pixels(nearness)}
