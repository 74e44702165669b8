from dataclasses import replace

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from foldlink.formats.coordinates import read_structure
from foldlink.formats.files import InputFile
from foldlink.formats.npz import read_geometry
from foldlink.molecule.internal import bond_angle, dihedral, residue_frames
from foldlink_folding.constraints import full_atom_constraints
from foldlink_folding.kernel.minimizer import restraint_energy
from foldlink_folding.restraints import build_restraints
from tests.support import foldlink, shared

# What Rosetta wrote into data/rosetta/model.pdb, without the weights.
STORED = {"AtomPair": -47665 / 5, "Dihedral": -17441.3, "Angle": -18669.9}
MEASURES = {
    "AtomPair": lambda a, b: np.linalg.norm(a - b),
    "Dihedral": dihedral,
    "Angle": bond_angle,
}


def parse(text):
    """Read constraints by Rosetta's grammar: each one's kind, atoms and function."""
    for line in text.split("\n")[1:-1]:
        head, _, tail = line.partition(" SPLINE TAG NONE 1 1 ")
        (kind, *atoms), (step, axes) = head.split(" "), tail.split(" x_axis ")
        x, y = (np.array(part.split(" "), float) for part in axes.split(" y_axis "))
        knots = np.r_[x[0] - float(step) / 2, x, x[-1] + float(step) / 2]
        spline = CubicSpline(knots, np.pad(y, 1, "edge"), bc_type="clamped", extrapolate=False)
        yield kind, list(zip(atoms[::2], map(int, atoms[1::2]), strict=True)), spline


@pytest.fixture
def model():
    return read_structure(InputFile.load(shared("rosetta/model.pdb")))[0][0]


def test_restraints_agree_with_the_energies_that_rosetta_stored(model):
    geometry = read_geometry(InputFile.load(shared("rosetta/T1008.npz")), 80)
    has_cb = np.array([residue.name != "GLY" for residue in model])
    n, ca, cb = (
        np.array([(r.find_atom(name, "*") or r["O"][0]).pos.tolist() for r in model])
        for name in ("N", "CA", "CB")
    )

    terms = build_restraints(geometry).select(0.15, residues=has_cb)._replace(continuous=False)

    counts = [(terms.curves[:, k] >= 0).sum() for k in (0, 1, [2, 3], [4, 5])]
    assert counts == [2460, 1830, 3598, 3256]
    frames = residue_frames(n, ca, cb).reshape(-1, 12)
    for weights, stored in zip(np.eye(3).tolist(), STORED.values(), strict=True):
        energy = restraint_energy(frames, terms._replace(weights=tuple(weights)))
        assert energy == pytest.approx(stored, rel=1e-3)


def test_an_exported_constraint_file_gives_those_energies_too(model, server, tmp_path):
    inputs = shared("rosetta/T1008.npz"), shared("rosetta/model.pdb")

    done = foldlink("restraints", *inputs, "-o", tmp_path / "out.cst", "--server", server.address)

    assert "11,144 restraints" in done.stdout, done.stderr
    totals = dict.fromkeys(STORED, 0.0)
    for kind, atoms, spline in parse((tmp_path / "out.cst").read_bytes().decode()):
        positions = [np.array(model[k - 1][name][0].pos.tolist()) for name, k in atoms]
        totals[kind] += np.nan_to_num(spline(MEASURES[kind](*positions)))
    assert totals == pytest.approx(STORED, rel=1e-3)


def test_an_exported_link_is_the_soft_restraint_of_the_kernel(small):
    target = replace(small, links=np.array([[6, 10, 25.0]]))

    *_, (kind, atoms, spline) = parse(
        full_atom_constraints(target, build_restraints(small.geometry)).decode()
    )

    assert (kind, atoms) == ("AtomPair", [("CA", 7), ("CA", 11)])
    excess = np.array([0, 2, 10, 100, 3000])
    assert 5 * spline(25 + excess) == pytest.approx(30 * np.log1p((excess / 3) ** 2), abs=0.5)


@pytest.mark.parametrize(
    ("kind", "used"), [("all", "111111"), ("distance", "100000"), ("orientation", "011111")]
)
def test_restraints_can_be_of_one_kind(small, kind, used):
    terms = build_restraints(small.geometry, kind).select(0.05)

    assert "".join(str(int(on)) for on in (terms.curves >= 0).any(axis=0)) == used
