"""Whether `--states 2` finds two states that are mixed in a simulated table, and only then.

A protein's states are its bound and unbound form. A pair's are its real pose and a simulated one,
in which the smaller partner touches the larger elsewhere.
"""

import argparse
import functools
import itertools
import math
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import gemmi
import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import RigidTransform, Rotation

from foldlink.core.arrays import Floats, Ints
from foldlink.core.assembly import AssemblySettings
from foldlink.core.crosslinks import Link, Site
from foldlink.core.reagents import require_reagent
from foldlink.core.states import Mixture
from foldlink.core.structure import alpha_carbons, amino_acids, ca_trace, from_model, join
from foldlink.core.superposition import rmsd, superpose
from foldlink.formats.files import InputFile
from foldlink.plan.job import Plan, Request, read_plan
from foldlink_assembly.api import Parameters, Subunit
from foldlink_assembly.evidence.yields import half_yield_of, yield_at
from foldlink_assembly.mixtures.api import assemble_states
from scripts import complex_cases, motion_cases
from scripts.interface_cases import is_set_aside
from scripts.reference_data import DATA, load_structure
from scripts.simulated_links import draw_pairs

Trace = Mapping[Site, Floats]
# Draws the links of the first of two states.
Draw = Callable[[gemmi.Structure, gemmi.Structure, np.random.Generator], list[Link]]

_REAGENT = require_reagent("DSS")
_MIXED_EVERY = 4  # Of the 48 pairs, to save time.
_SINGLE_EVERY = 2
_LINKS_OF_A_POSE = 24
_FALSE_SHARE = 0.15  # Random pairs that are added to those links.
_POSES_APART = 30.0  # Å
_FARTHEST = 200  # Å between two centres
_TOUCHING = 5.0  # Å between Cα atoms
_NEARER = 0.7  # A state is found if a model is within this share of the distance to the other.


@dataclass(frozen=True, kw_only=True)
class Case:
    """A job, and the states that its links were drawn from.

    Attributes:
        fixed: The chains to superpose on, while the others are compared. If none, all are both.
    """

    name: str
    is_set_aside: bool
    inputs: list[InputFile]
    tables: list[InputFile]
    states: Sequence[Trace]
    fixed: str = ""

    @functools.cached_property
    def plan(self) -> Plan:
        return read_plan(Request(inputs=self.inputs, crosslinks=self.tables))

    def run(self, seed: int) -> Mixture:
        subunits, links = list(map(Subunit.of, self.plan.placed)), self.plan.restraints()
        settings = AssemblySettings(seed=seed)
        return assemble_states(subunits, links, 2, settings, cores=ThreadPoolExecutor(1))

    def distance(self, model: Trace, state: Trace) -> float:
        """Return the Cα RMSD of a protein, or of a pair's smaller partner, Å."""
        shared = [site for site in model if site in state]
        ours, theirs = (np.array([ca[site] for site in shared]) for ca in (model, state))
        held = np.array([site.chain in self.fixed or not self.fixed for site in shared])
        laid = superpose(ours[held], theirs[held]).apply(ours)
        return rmsd(laid[~held], theirs[~held]) if self.fixed else rmsd(laid, theirs)


class Trial(NamedTuple):
    """What became of one case."""

    are_two: bool = False
    are_needed: bool = False
    errors: tuple[float, ...] = ()  # Of the model that is matched to each true state, Å.
    are_found: bool = False


def judge(case: Case, found: Mixture) -> Trial:
    """Match two models to the true states."""
    models = [alpha_carbons(state.models[0].structure) for state in found.states]
    if len(models) < 2:
        return Trial()
    met = [{link for link in case.plan.restraints() if link.is_satisfied(ca)} for ca in models]
    are_needed = bool(met[0] - met[1] and met[1] - met[0])
    if len(case.states) < 2:
        return Trial(True, are_needed)
    ways = (tuple(map(case.distance, order, case.states)) for order in (models, models[::-1]))
    errors = min(ways, key=max)
    return Trial(True, are_needed, errors, max(errors) <= _NEARER * case.distance(*case.states))


def protein_cases(drawn_on: Sequence[int], seed: int) -> Iterator[Case]:
    """Yield proteins in one form, with links of that form (0), of the other (1), or of both.

    Where links of the other are drawn, it must have some that the given form violates.
    """
    for folder in sorted(DATA.glob("motions/motion_*")) if seed == 0 else ():
        given = folder / "subunits/A.pdb.gz"
        forms = [load_structure(path) for path in (given, folder / "native.pdb.gz")]
        yield Case(
            name=folder.name,
            is_set_aside=False,
            inputs=[InputFile.load(given)],
            tables=[
                InputFile.load(folder / ("unmoved.csv", "crosslinks.csv")[k]) for k in drawn_on
            ],
            states=[alpha_carbons(forms[k]) for k in drawn_on],
        )
    for protein in motion_cases.two_state_cases():
        both = [protein.unbound, protein.bound]
        for name, forms in (("unbound", both), ("bound", both[::-1])):
            if motion_cases.can_tell(*forms[::-1]) if 1 in drawn_on else name == "unbound":
                rng = _generator(protein.name, seed)
                tables = [motion_cases.draw_table(*two, rng) for two in (forms, forms[::-1])]
                if not (links := [link for k in drawn_on for link in tables[k]]):
                    continue
                yield Case(
                    name=f"{protein.name}, {name}",
                    is_set_aside=protein.is_set_aside,
                    inputs=[motion_cases.as_file(forms[0])],
                    tables=[motion_cases.as_table(links)],
                    states=[alpha_carbons(forms[k]) for k in drawn_on],
                )


def pair_cases(draw: Draw, seed: int, *, mixed: bool) -> Iterator[Case]:
    """Yield pairs of data/unbound, with links that are drawn on one pose or on two."""
    for pair in complex_cases.cases("unbound/pair_*")[:: _MIXED_EVERY if mixed else _SINGLE_EVERY]:
        name, native = pair.folder.name, load_structure(pair.folder / "native.pdb.gz")
        fixed, rng = max(native[0], key=len).name, _generator(name, seed)
        poses = native, _another_pose(native, fixed, rng)
        own, other = (draw(*two, rng) for two in (poses, poses[::-1]))
        yield Case(
            name=name,
            is_set_aside=is_set_aside(name),
            inputs=pair.inputs,
            tables=[motion_cases.as_table(own + other * mixed)],
            states=list(map(alpha_carbons, poses)) if mixed else (),
            fixed=fixed,
        )


def _generator(name: str, seed: int) -> np.random.Generator:
    return np.random.default_rng([zlib.crc32(name.encode()), seed])


def _another_pose(native: gemmi.Structure, fixed: str, rng: np.random.Generator) -> gemmi.Structure:
    """Turn the other chains at random, and bring them in from any side until they touch."""
    parts = [from_model(native[0].clone()) for _ in range(2)]
    for chain in native[0]:
        parts[chain.name == fixed][0].remove_chain(chain.name)
    partner, points = KDTree(ca_trace(parts[0])), ca_trace(parts[1])
    while True:
        turn = Rotation.random(rng=rng)
        direction = Rotation.random(rng=rng).apply([1.0, 0.0, 0.0])
        centred = partner.data.mean(axis=0) - turn.apply(points.mean(axis=0))
        for far in range(_FARTHEST, 0, -1):
            move = RigidTransform.from_components(centred + far * direction, turn)
            if partner.query(move.apply(points))[0].min() < _TOUCHING:
                if rmsd(move.apply(points), points) > _POSES_APART:
                    return join(parts, [RigidTransform.identity(), move])
                break


def _deep_links(pose: gemmi.Structure, _: gemmi.Structure, rng: np.random.Generator) -> list[Link]:
    """Draw links of lysines to serines, threonines and tyrosines too, at DSS's usual yields."""
    sites, pairs, lengths = _between_partners(pose, ("LYS", "SER", "THR", "TYR"))
    chances = yield_at(lengths, half_yield_of(_REAGENT, Parameters().fitted.yields))
    drawn = rng.choice(len(pairs), _LINKS_OF_A_POSE, replace=False, p=chances / chances.sum())
    return _with_false_links(sites, pairs, drawn, rng)


def _noisy_links(pose: gemmi.Structure, _: gemmi.Structure, rng: np.random.Generator) -> list[Link]:
    """Draw links that are as long and as often false as measured ones, up to half of them."""
    sites, pairs, lengths = _between_partners(pose, ("LYS",))
    drawn = draw_pairs(lengths, pairs, _LINKS_OF_A_POSE, _REAGENT, rng)
    return _with_false_links(sites, pairs, drawn, rng)


def _between_partners(
    pose: gemmi.Structure, reactive: Sequence[str]
) -> tuple[list[Site], Ints, Floats]:
    """List some residues, their (n, 2) pairs across chains with a lysine, and their lengths."""
    ca = alpha_carbons(pose)
    names = {site: one.name for site, one in amino_acids(pose) if one.name in reactive}
    sites = list(names)
    pairs = np.array(
        [
            (a, b)
            for a, b in itertools.combinations(range(len(sites)), 2)
            if sites[a].chain != sites[b].chain and "LYS" in (names[sites[a]], names[sites[b]])
        ]
    )
    points = np.array([ca[site] for site in sites])[pairs]
    return sites, pairs, np.linalg.norm(points[:, 0] - points[:, 1], axis=1)


def _with_false_links(
    sites: Sequence[Site], pairs: Ints, drawn: Ints, rng: np.random.Generator
) -> list[Link]:
    false = rng.choice(len(pairs), math.ceil(_FALSE_SHARE * len(drawn)), replace=False)
    return [
        Link(((sites[a], sites[b]),), _REAGENT.bound, reagent=_REAGENT.name)
        for a, b in pairs[np.union1d(drawn, false)]
    ]


SETS: dict[str, Callable[[int], Iterator[Case]]] = {
    "proteins-mixed": functools.partial(protein_cases, (0, 1)),
    "proteins-given": functools.partial(protein_cases, (0,)),
    "proteins-other": functools.partial(protein_cases, (1,)),
    "pairs-mixed": functools.partial(pair_cases, motion_cases.draw_table, mixed=True),
    "pairs-mixed-deep": functools.partial(pair_cases, _deep_links, mixed=True),
    "pairs-single": functools.partial(pair_cases, _noisy_links, mixed=False),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", help=f"any of {', '.join(SETS)}; all if none")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0], help="of tables and searches")
    parser.add_argument("--only", choices=["design", "aside"], help="one part of the cases")
    arguments = parser.parse_args()
    for name in arguments.sets or SETS:
        trials: dict[str, list[Trial]] = defaultdict(list)
        for seed in arguments.seeds:
            for case in SETS[name](seed):
                part = "aside" if case.is_set_aside else "design"
                if arguments.only in (None, part):
                    trials[part].append(trial := judge(case, found := case.run(seed)))
                    errors = " and ".join(f"{error:.1f} Å" for error in trial.errors)
                    print(f"  {case.name}: gain {found.trials[0].gain}. {errors}", flush=True)
        for part, own in trials.items():
            print(
                f"{name}, {part}: of {len(own)}, two states in {sum(t.are_two for t in own)},",
                f"each with links that only it satisfies in {sum(t.are_needed for t in own)},",
                f"both true states found in {sum(t.are_found for t in own)}",
            )


if __name__ == "__main__":
    main()
