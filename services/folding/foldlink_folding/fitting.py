"""Fitting a folded chain into a model of its complex.

The chain's torsions and its place are free, under its own predicted restraints, its links to the
other subunits and its contacts with them. Those subunits are held still.
"""

from collections.abc import Sequence

import gemmi
import numpy as np
from scipy.optimize import minimize as minimize_function
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from foldlink.core.arrays import Floats
from foldlink.core.crosslinks import Link
from foldlink.core.progress import Progress
from foldlink.core.structure import alpha_carbons
from foldlink.core.superposition import superpose
from foldlink.molecule.internal import AXES, OMEGA, ORIGIN, backbone_torsions, frames_of
from foldlink.molecule.kernel.chain import backbone_of
from foldlink.molecule.packing import Packing, pack
from foldlink.molecule.residues import AMINO_ACID, Atom, is_polar
from foldlink_folding.built_in import FINAL_WEIGHTS, final_restraints
from foldlink_folding.kernel.minimizer import evaluate, minimize, workspace
from foldlink_folding.kernel.physics import SphereChain
from foldlink_folding.kernel.surroundings import InterfaceWeights, Surroundings, interface_energy
from foldlink_folding.protocol import Target
from foldlink_folding.restraints import build_restraints
from foldlink_folding.spheres import full_chain

_WEIGHTS = FINAL_WEIGHTS._replace(repulsion=50.0)
# With less attraction, the repulsion pushes a rough chain off its partner before it can adapt.
_INTERFACE_WEIGHTS = InterfaceWeights(repulsion=50.0, attraction=15.0, link=100.0)
_FELT_WITHIN = 15.0  # Å from the chain's Cα atoms
_OTHER_RADIUS = 1.7  # Å, for an atom that is not one of an amino acid's.
_ITERATIONS, _TOLERANCE = 300, 0.1
_SHIFT_SCALE = 10.0  # Å. A shift by this much moves atoms about as far as a turn by a radian.


class Fitter:
    """Fits one chain into models. Calls may run in several threads."""

    def __init__(self, target: Target, progress: Progress) -> None:
        self._target, self._progress = target, progress
        self._restraints = final_restraints(build_restraints(target.geometry, target.restraints))

    def fit(self, backbone: Floats, around: Surroundings, seed: int) -> tuple[Floats, Packing]:
        """Minimize the chain where it lies.

        Args:
            backbone: (n_residues, 3 or more, 3) N, CA and C in the model, Å.
            around: The rest of the model.
            seed: For the packing of side chains.

        Returns:
            (n_residues, 4, 3) N, CA, C and O in the model's coordinates in Å, and the side chains.
        """
        names, torsions = self._target.names, backbone_torsions(backbone)
        peptides = np.pi * np.rint(torsions[:, OMEGA] / np.pi)  # A cis bond stays cis.
        rng, trace = np.random.default_rng(seed), backbone[:, Atom.CA]
        # The model's bonds are not quite ideal, so a chain that is built from its torsions drifts.
        for _ in range(2):
            packing = pack(names, backbone_of(torsions), rng)
            chain = full_chain(names, packing, peptides, self._target.links)
            never = np.zeros(1, np.bool_)
            torsions, *_ = minimize(
                torsions, chain, _WEIGHTS, self._restraints, _ITERATIONS, _TOLERANCE, never
            )
        alone = backbone_of(torsions)
        placed = superpose(alone[:, Atom.CA], trace).apply(alone.reshape(-1, 3))
        pivot = int(np.linalg.norm(trace - trace.mean(axis=0), axis=1).argmin())
        frame = frames_of(placed.reshape(alone.shape)[pivot])
        torsions, frame = self._minimize(torsions, chain, pivot, frame, around)
        fitted = backbone_of(torsions)
        own = frames_of(fitted[pivot])
        return (fitted - own[ORIGIN]) @ own[AXES].T @ frame[AXES] + frame[ORIGIN], packing

    def _minimize(
        self, torsions: Floats, chain: SphereChain, pivot: int, frame: Floats, around: Surroundings
    ) -> tuple[Floats, Floats]:
        """Move (n_residues, 3) torsions together with the pivot residue's (4, 3) frame."""
        pieces = workspace(self._restraints)

        def moved(variables: Floats) -> Floats:
            shift, turn = variables[-6:-3], Rotation.from_rotvec(variables[-3:])
            return np.vstack([frame[ORIGIN] + _SHIFT_SCALE * shift, turn.apply(frame[AXES])])

        def energy(variables: Floats) -> tuple[float, Floats]:
            self._progress.raise_if_cancelled()
            angles, now = variables[:-6].reshape(-1, 3), moved(variables)
            seen = around._replace(
                atoms=_in_frame(around.atoms, now), link_ends=_in_frame(around.link_ends, now)
            )
            own, by_angles = evaluate(angles, chain, _WEIGHTS, self._restraints, pieces)
            between, more, rigid = interface_energy(angles, chain, pivot, seen, _INTERFACE_WEIGHTS)
            force, torque = rigid @ now[AXES]
            by_pose = _SHIFT_SCALE * force, _by_rotation_vector(torque, variables[-3:])
            return own + between, np.concatenate([(by_angles + more).ravel(), *by_pose])

        start, options = np.r_[torsions.ravel(), np.zeros(6)], {"maxiter": _ITERATIONS, "ftol": 0}
        found = minimize_function(energy, start, jac=True, method="L-BFGS-B", options=options).x
        return found[:-6].reshape(-1, 3), moved(found)


def surroundings_of(model: gemmi.Structure, name: str, links: Sequence[Link]) -> Surroundings:
    """Gather what one chain of a complex feels of the rest.

    Args:
        model: The complex.
        name: The chain.
        links: Those of the complex. Each counts by its shortest pair, if that leaves the chain.
    """
    ca = alpha_carbons(model)
    places = {site: k for k, site in enumerate(site for site in ca if site.chain == name)}
    others = [
        one for one in model[0].all() if one.chain.name != name and not one.atom.is_hydrogen()
    ]
    atoms = np.array([(*one.atom.pos.tolist(), _radius(one)) for one in others]).reshape(-1, 4)
    felt = KDTree([ca[site] for site in places]).query(atoms[:, :3])[0] < _FELT_WITHIN
    ends, linked = [], []
    for length, pair, bound in (
        (*found, one.max_distance) for one in links if (found := one.shortest(ca))
    ):
        own, other = sorted(pair, key=lambda site: site not in places)
        if own in places and other not in places:
            slack = np.linalg.norm(ca[own] - ca[other]) - length  # That of a missing residue.
            ends.append((*ca[other], bound + slack))
            linked.append(places[own])
    return Surroundings(
        atoms=atoms[felt],
        polar=np.array([is_polar(one.atom.element.name) for one in others], bool)[felt],
        link_ends=np.array(ends).reshape(-1, 4),
        linked=np.array(linked, np.int64),
    )


def _radius(place: gemmi.CRA) -> float:
    acid, name = AMINO_ACID.get(place.residue.name), place.atom.name
    return acid.radius(name) if acid and name in acid.atoms else _OTHER_RADIUS


def _in_frame(points: Floats, frame: Floats) -> Floats:
    """Write (n, 4) points with radii in the coordinates of a (4, 3) residue frame."""
    return np.column_stack([(points[:, :3] - frame[ORIGIN]) @ frame[AXES].T, points[:, 3]])


def _by_rotation_vector(torque: Floats, vector: Floats) -> Floats:
    """Turn (3,) derivatives by a small further turn into those by the (3,) rotation vector."""
    angle = max(float(np.linalg.norm(vector)), 1e-4)
    across = np.cross(torque, vector)
    twice = np.cross(across, vector)
    result: Floats = torque + (1 - np.cos(angle)) / angle**2 * across
    result += (angle - np.sin(angle)) / angle**3 * twice
    return result
