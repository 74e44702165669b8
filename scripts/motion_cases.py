"""Proteins that are known in two states, and simulated tables that tell the states apart.

The states are the bound and the unbound form of a partner in the docking sets, or its
prediction and its bound form. The three proteins of data/motions are left out, since they have
tables of their own.
"""

import csv
import functools
import io
import math
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import gemmi
import numpy as np

from foldlink.core.arrays import Bools, Floats, Ints
from foldlink.core.crosslinks import Link, Site
from foldlink.core.reagents import require_reagent
from foldlink.core.structure import alpha_carbons, amino_acids, from_model
from foldlink.core.superposition import rmsd, superpose
from foldlink.formats.files import InputFile
from scripts.reference_data import DATA, load_structure, manifest

LEAST_RMSD = 3.0  # Å between two forms that count as two states.
_LEAST_RESIDUES = 90
_FOLDERS = ("hard/hinge_*", "unbound/pair_*", "predicted/pair_*", "hard/multi_*")
_REAGENT = require_reagent("DSS")
_REACTIVE = ("LYS", "SER", "THR", "TYR")
# Links for each pair of lysines within a chain, by Cα distance in Å, in eleven published studies.
_YIELD_EDGES = (10, 14, 18, 22, 26, 30, 35, 45, 60)
_YIELDS = (0.241, 0.143, 0.113, 0.05, 0.024, 0.01, 0.0062, 0.0027, 0.0008, 0.0005)
_DEPTH = 3.0  # Times those yields, as in a study of one purified protein.
_LEAST_SEPARATION = 10  # Residues
_TELLING_WITHIN = 26.0  # Å in the state that a telling link comes from,
_TELLING_BEYOND = 34.0  # and in the other.
_LEAST_TELLING = 3
_MOST_TELLING = 6


@dataclass(frozen=True, kw_only=True, eq=False)
class TwoStates:
    """One chain, named A, in two states with the same residue numbers.

    Attributes:
        name: Such as "1FAK_A".
        unbound: One state.
        bound: The other.
    """

    name: str
    unbound: gemmi.Structure
    bound: gemmi.Structure

    @property
    def is_set_aside(self) -> bool:
        """Whether it is in the third of the complexes that no design may look at."""
        return zlib.crc32(self.name[:4].encode()) % 3 == 0

    @property
    def rmsd(self) -> float:
        """Between the two states, Å."""
        return rmsd_between(alpha_carbons(self.unbound), alpha_carbons(self.bound))


class _Pool(NamedTuple):
    """The pairs that the reagent could join in one state."""

    sites: list[Site]
    pairs: Ints  # (n_pairs, 2) places in `sites`
    lengths: Floats  # (n_pairs,) Å
    joins_lysines: Bools  # (n_pairs,)
    is_telling: Bools  # (n_pairs,) whether the other state violates it clearly


def rmsd_between(first: Mapping[Site, Floats], second: Mapping[Site, Floats]) -> float:
    """Return the RMSD in Å of the Cα atoms that two structures share, superposed on them all."""
    mobile, fixed = (np.array([ca[s] for s in first if s in second]) for ca in (first, second))
    return rmsd(superpose(mobile, fixed).apply(mobile), fixed)


@functools.cache
def two_state_cases() -> list[TwoStates]:
    """List each chain whose two forms differ by `LEAST_RMSD` or more."""
    taken = {folder.name.split("_")[1].upper() for folder in DATA.glob("motions/motion_*")}
    found: dict[str, TwoStates] = {}
    for code, parts, bound in _complexes():
        for chain in (chain for part in parts for chain in part[0] if code not in taken):
            other = bound[0].find_chain(chain.name)
            if other and min(len(chain), len(other)) >= _LEAST_RESIDUES:
                name = f"{code}_{chain.name}"
                case = TwoStates(name=name, unbound=_alone(chain), bound=_alone(other))
                if case.rmsd >= LEAST_RMSD:
                    found.setdefault(name, case)
    return list(found.values())


def draw_table(
    state: gemmi.Structure, other: gemmi.Structure, rng: np.random.Generator, false: float = 0.1
) -> list[Link]:
    """Simulate the DSS links of one state, between residues that both states have.

    Args:
        state: They are drawn on it at measured yields.
        other: Up to six links are added that it violates clearly. Where lysines give too few,
            they join a lysine to a serine, threonine or tyrosine, as DSS also does.
        rng: The source of all randomness.
        false: Random pairs are added, as this share of the true links, rounded up.
    """
    pool = _pairs_of(state, other)
    chances = _DEPTH * np.array(_YIELDS)[np.digitize(pool.lengths, _YIELD_EDGES)]
    drawn = np.flatnonzero(pool.joins_lysines & (rng.random(len(chances)) < chances))
    telling = rng.permutation(np.flatnonzero(pool.is_telling))
    telling = telling[np.argsort(~pool.joins_lysines[telling], kind="stable")]
    drawn = np.union1d(drawn, telling[:_MOST_TELLING])
    lysines = rng.permutation(np.flatnonzero(pool.joins_lysines))
    drawn = np.union1d(drawn, lysines[: math.ceil(false * len(drawn))])
    return [
        Link(((pool.sites[a], pool.sites[b]),), _REAGENT.bound, line=line, reagent=_REAGENT.name)
        for line, (a, b) in enumerate(pool.pairs[drawn], start=2)
    ]


def can_tell(state: gemmi.Structure, other: gemmi.Structure) -> bool:
    """Say whether enough pairs are well in reach in one state, and clearly not in another."""
    return bool(_pairs_of(state, other).is_telling.sum() >= _LEAST_TELLING)


def as_file(structure: gemmi.Structure, name: str = "A.pdb") -> InputFile:
    """Write a structure as a user would give it."""
    return InputFile(name, structure.make_pdb_string().encode())


def as_table(links: Iterable[Link], name: str = "crosslinks.csv") -> InputFile:
    """Write links as a table that names proteins by their chains."""
    text = io.StringIO()
    rows = [(*link.pairs[0][0], *link.pairs[0][1], link.reagent) for link in links]
    csv.writer(text).writerows([("protein1", "residue1", "protein2", "residue2", "linker"), *rows])
    return InputFile(name, text.getvalue().encode())


def _pairs_of(state: gemmi.Structure, other: gemmi.Structure) -> _Pool:
    own, others = alpha_carbons(state), alpha_carbons(other)
    names = {s: r.name for s, r in amino_acids(state) if r.name in _REACTIVE and s in others}
    sites, pairs = list(names), np.transpose(np.triu_indices(len(names), 1))
    lysines = np.array([name == "LYS" for name in names.values()])[pairs].sum(axis=1)
    numbers = np.array([site.residue.number for site in sites])
    kept = (lysines > 0) & (np.ptp(numbers[pairs], axis=1) > _LEAST_SEPARATION)
    ends = (np.array([ca[site] for site in sites])[pairs[kept].T] for ca in (own, others))
    lengths, elsewhere = (np.linalg.norm(first - second, axis=1) for first, second in ends)
    is_telling = (lengths <= _TELLING_WITHIN) & (elsewhere >= _TELLING_BEYOND)
    return _Pool(sites, pairs[kept], lengths, lysines[kept] == 2, is_telling)


def _complexes() -> Iterator[tuple[str, Sequence[gemmi.Structure], gemmi.Structure]]:
    """Yield each complex's PDB code, its unbound parts and its bound form."""
    for entry in manifest("interfaces"):
        code = entry["complex"]
        unbound, bound = (
            load_structure(DATA / f"interfaces/{code}_{state}.pdb.gz")
            for state in ("unbound", "bound")
        )
        yield code, [unbound], bound
    for folder in (folder for pattern in _FOLDERS for folder in sorted(DATA.glob(pattern))):
        parts = [load_structure(path) for path in sorted(folder.glob("subunits/*"))]
        yield folder.name.split("_")[1].upper(), parts, load_structure(folder / "native.pdb.gz")


def _alone(chain: gemmi.Chain) -> gemmi.Structure:
    model = gemmi.Model(1)
    model.add_chain(chain).name = "A"
    return from_model(model)
