"""How well one protein's domains follow its links or a map, and whether a right one stays put.

All links but those of complement C3 are simulated, and so are the maps.
"""

import argparse
import functools
import itertools
import time
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import gemmi
import numpy as np

from benchmarks.confidence import print_reliability
from foldlink.core.assembly import AssemblySettings
from foldlink.core.crosslinks import Link, Site
from foldlink.core.em_map import EmMap
from foldlink.core.structure import alpha_carbons, amino_acids
from foldlink.core.superposition import rmsd, superpose
from foldlink.crosslinks.mapping import TableOptions
from foldlink.formats.files import InputFile
from foldlink.plan.job import Request, read_plan
from foldlink_assembly.api import Parameters, Subunit, assemble
from scripts.motion_cases import as_file, can_tell, draw_table, rmsd_between, two_state_cases
from scripts.reference_data import DATA, load_structure
from scripts.simulated_maps import moved_at_random, simulate_map

_FALLS_TO = 0.7  # The share of the given RMSD that counts as a success.
_STAYS_WITHIN = 2.0  # Å
_LEAST_LINKS = 3
_TED = range(963, 1269)  # Of C3's α chain, B.
_C3_FALSE_LINKS = 4  # Added to a table of about 70.
_LONGEST_PEPTIDE_BOND = 1.5  # Å


class Run(NamedTuple):
    """One job, and the state that its evidence came from."""

    group: str
    name: str
    subunit: Subunit
    links: Sequence[Link]
    true: gemmi.Structure
    em_map: EmMap | None = None


class Outcome(NamedTuple):
    """Cα RMSDs from the true state in Å, and the rest of how a run turned out."""

    before: float
    after: float
    probability: float
    clashes: int
    broken_bonds: int
    seconds: float


def read(structure: InputFile, *tables: InputFile, **options) -> tuple[Subunit, list[Link]]:
    plan = read_plan(Request(inputs=[structure], crosslinks=tables, table=TableOptions(**options)))
    return Subunit.of(plan.placed[0]), plan.restraints()


def given_tables(_: int) -> Iterator[Run]:
    for folder in sorted(DATA.glob("motions/motion_*")):
        file, other = InputFile.load(folder / "subunits/A.pdb.gz"), folder / "native.pdb.gz"
        subunit, links = read(file, InputFile.load(folder / "crosslinks.csv"))
        yield Run("data/motions, other state", folder.name, subunit, links, load_structure(other))
        _, links = read(file, InputFile.load(folder / "unmoved.csv"))
        yield Run("data/motions, own state", folder.name, subunit, links, subunit.structure)


def both_ways(seed: int) -> Iterator[tuple[str, str, Subunit, gemmi.Structure, int]]:
    """Yield each two-state case's third, its name, one state, the other, and a seed."""
    for case in two_state_cases():
        third = "set aside" if case.is_set_aside else "design"
        for way, given, other in ("u", case.unbound, case.bound), ("b", case.bound, case.unbound):
            name = f"{case.name}_{way}"
            yield third, name, read(as_file(given))[0], other, zlib.crc32(name.encode()) + seed


def simulated_tables(seed: int) -> Iterator[Run]:
    for third, name, subunit, other, own in both_ways(seed):
        given, rng = subunit.structure, np.random.default_rng(own)
        if can_tell(other, given):
            yield Run(f"{third}, other state", name, subunit, draw_table(other, given, rng), other)
        if len(links := draw_table(given, other, rng)) >= _LEAST_LINKS:
            yield Run(f"{third}, own state", name, subunit, links, given)


def simulated_maps(seed: int, resolution: float) -> Iterator[Run]:
    for third, name, subunit, other, own in both_ways(seed):
        if third == "set aside" and name.endswith("_u"):
            for state, shown in ("other", other), ("own", subunit.structure):
                em_map = simulate_map(moved_at_random(shown, own), resolution, own)
                yield Run(f"{resolution:g} Å map, {state} state", name, subunit, [], shown, em_map)


def complement(seed: int) -> Iterator[Run]:
    folder, rng = DATA / "faults/c3", np.random.default_rng(seed)
    table, files = InputFile.load(folder / "published.csv"), {"C3": "2A73", "C3b": "2I07"}
    for state, code in files.items():
        true = load_structure(folder / f"{code}.pdb.gz")
        for given in files.values():
            file = InputFile.load(folder / f"{given}.pdb.gz")
            subunit, links = read(file, table, linker="BS3", condition=state)
            if given == code:
                lysines = [site for site, residue in amino_acids(true) if residue.name == "LYS"]
                pairs = rng.choice(len(lysines), (_C3_FALSE_LINKS, 2), replace=False)
                links += [
                    links[0]._replace(pairs=((lysines[a], lysines[b]),), tethers=())
                    for a, b in pairs
                ]
            group = f"C3, {'own' if given == code else 'other'} state"
            yield Run(group, f"{state} on {given}", subunit, links, true)


def ted_error(model: gemmi.Structure, true: gemmi.Structure) -> tuple[float, float]:
    """Return how far off C3's TED domain is, as Cα RMSD and by its centre, in Å.

    The β chains are superposed.
    """
    own, theirs = alpha_carbons(model), alpha_carbons(true)

    def both(sites: Sequence[Site]) -> list[np.ndarray]:
        return [np.array([ca[s] for s in sites if s in theirs]) for ca in (own, theirs)]

    mobile, fixed = both([s for s in own if s.chain == "B" and s.residue.number in _TED])
    laid = superpose(*both([s for s in own if s.chain == "A"])).apply(mobile)
    return rmsd(laid, fixed), float(np.linalg.norm((laid - fixed).mean(axis=0)))


def count_broken(model: gemmi.Structure, given: gemmi.Structure) -> int:
    """Count the peptide bonds that are too long in a model, beyond those that were given so."""

    def count(structure: gemmi.Structure) -> int:
        return sum(
            c.pos.dist(n.pos) > _LONGEST_PEPTIDE_BOND
            for chain in structure[0]
            for first, second in itertools.pairwise(chain)
            if second.seqid.num == first.seqid.num + 1
            and (c := first.find_atom("C", "*"))
            and (n := second.find_atom("N", "*"))
        )

    return max(count(model) - count(given), 0)


def measure(run: Run, seed: int) -> Outcome:
    start, settings = time.process_time(), AssemblySettings(seed=seed, models=1)
    found = assemble(
        [run.subunit], run.links, settings, em_map=run.em_map, cores=ThreadPoolExecutor(1)
    )
    model, given, true = found.models[0], run.subunit.structure, alpha_carbons(run.true)
    outcome = Outcome(
        *(rmsd_between(alpha_carbons(one), true) for one in (given, model.structure)),
        model.probability,
        model.clashes,
        count_broken(model.structure, given),
        time.process_time() - start,
    )
    if max(outcome.before, outcome.after) > 0.1:
        line = f"{run.group:28}{run.name:16}{outcome.before:5.1f} to {outcome.after:4.1f} Å"
        if run.group.startswith("C3"):
            line += "  TED {:.0f} Å (centre {:.0f}) to {:.0f} Å (centre {:.0f})".format(
                *ted_error(given, run.true), *ted_error(model.structure, run.true)
            )
        print(f"{line}  probability {model.probability:.2f}", flush=True)
    return outcome


def summarize(group: str, outcomes: Sequence[Outcome]) -> None:
    before, after, _, clashes, broken, seconds = np.transpose(outcomes)
    if group.endswith("own state"):
        still = (after < _STAYS_WITHIN).sum()
        result = f"moves under {_STAYS_WITHIN:g} Å in {still}, at most {after.max():.1f} Å"
    else:
        fallen, worse = (after <= _FALLS_TO * before).sum(), (_FALLS_TO * after > before).sum()
        result = f"RMSD falls 30% in {fallen}, rises as much in {worse}; "
        result += f"mean {before.mean():.1f} to {after.mean():.1f} Å"
    flaws = f"{clashes.sum():.0f} clashes, {broken.sum():.0f} broken bonds"
    cost = f"median {np.median(seconds):.1f} CPU s"
    print(f"{group:28}{len(outcomes):3} runs: {result}; {flaws}; {cost}")


def main() -> None:
    sets = {
        "given": given_tables,
        "links": simulated_tables,
        "c3": complement,
        **{f"maps{x}": functools.partial(simulated_maps, resolution=x) for x in (6, 10, 20)},
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=list(sets), help=", ".join(sets))
    parser.add_argument("--seeds", type=int, default=1)
    arguments = parser.parse_args()
    for name in arguments.sets:
        groups: dict[str, list[Outcome]] = {}
        for seed in range(arguments.seeds):
            for run in sets[name](seed):
                groups.setdefault(run.group, []).append(measure(run, seed))
        for group, outcomes in groups.items():
            summarize(group, outcomes)
        every = [outcome for outcomes in groups.values() for outcome in outcomes]
        within = Parameters().moving.same_within
        print_reliability(name, [(one.probability, one.after <= within) for one in every])


if __name__ == "__main__":
    main()
