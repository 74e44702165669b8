"""A sequence as the kernel sees it: with a centroid for each side chain, or with all its atoms."""

import functools

import numpy as np
from scipy.ndimage import spline_filter1d

from foldlink.core.arrays import Floats
from foldlink.molecule.conformations import ideal_residue, rama_classes, ramachandran, rotamers
from foldlink.molecule.packing import Packing
from foldlink.molecule.residues import AMINO_ACID, BACKBONE, is_polar
from foldlink_folding.kernel.physics import SphereChain

# A side chain can turn aside, so its centroid is smaller than its atoms: this many Å for one
# beyond CB, and more with the cube root of their number.
_CENTROID_RADIUS = 1.25

Spheres = list[tuple[float, ...]]  # Each x, y, z and a radius, Å.


def centroid_chain(names: list[str], peptides: Floats, links: Floats) -> SphereChain:
    """Give each side chain its CB, and one sphere where its other atoms lie on average.

    Args:
        names: The residues' three-letter codes.
        peptides: (n_residues,) omega at rest after each residue, radians.
        links: (n_links, 3) two residues, from 0, and the bound between their Cα atoms, Å.
    """
    polar = [[False] * len(_centroid_spheres(name)) for name in names]
    return _chain(names, [_centroid_spheres(name) for name in names], polar, peptides, links)


def full_chain(names: list[str], packing: Packing, peptides: Floats, links: Floats) -> SphereChain:
    """Give each heavy atom a sphere. Disulfides end at CB, or their bond would be a clash.

    Args:
        names: The residues' three-letter codes.
        packing: Their side chains.
        peptides: (n_residues,) omega at rest after each residue, radians.
        links: (n_links, 3) two residues, from 0, and the bound between their Cα atoms, Å.
    """
    bridged = {i for pair in packing.disulfides for i in pair}
    spheres: list[Spheres] = []
    polar = []
    for i, (name, positions) in enumerate(zip(names, packing.side_chains, strict=True)):
        acid = AMINO_ACID[name]
        atoms = acid.side_chain[:1] if i in bridged else acid.side_chain
        spheres.append([(*xyz, acid.radius(a)) for a, xyz in zip(atoms, positions, strict=False)])
        polar.append([is_polar(atom) for atom in atoms])
    return _chain(names, spheres, polar, peptides, links)


def _chain(
    names: list[str], sides: list[Spheres], polar: list[list[bool]], peptides: Floats, links: Floats
) -> SphereChain:
    radii = [AMINO_ACID["ALA"].radius(atom) for atom in BACKBONE]
    backbone, polar_backbone = np.column_stack([ideal_residue(), radii]), [*map(is_polar, BACKBONE)]
    return SphereChain(
        first_spheres=np.cumsum([0, *(len(BACKBONE) + len(side) for side in sides)]).astype(
            np.uint32
        ),
        spheres=np.array([sphere for side in sides for sphere in (*backbone, *side)]),
        polar=np.array([flag for side in polar for flag in (*polar_backbone, *side)]),
        donors=np.array([i > 0 and name != "PRO" for i, name in enumerate(names)]),
        classes=rama_classes(names),
        maps=_spline_maps(),
        peptides=peptides,
        links=links,
    )


@functools.cache
def _centroid_spheres(name: str) -> Spheres:
    acid, library = AMINO_ACID[name], rotamers(name)
    spheres: Spheres = [(0.0, 0.0, 0.0, acid.radius("CB"))] if acid.side_chain else []
    if (beyond := len(acid.side_chain) - 1) > 0:
        probabilities = library.shares.mean(axis=(1, 2))
        x, y, z = np.average(library.atoms[:, 1:].mean(axis=1), axis=0, weights=probabilities)
        spheres.append((x, y, z, _CENTROID_RADIUS * beyond ** (1 / 3)))
    return spheres


@functools.cache
def _spline_maps() -> Floats:
    along_phi = spline_filter1d(ramachandran(), axis=1, mode="grid-wrap")
    maps: Floats = spline_filter1d(along_phi, axis=2, mode="grid-wrap")
    return maps
