"""`rank` of two forms of one protein: how often it finds the one that the links came from.

A ranking is right if that form gets 0.8 or more, and the other 0.2 or less. The tables of
complement C3 are measured (Chen et al. 2016), and all the others are simulated.
"""

import argparse
import csv
import io
import zlib
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from foldlink.crosslinks.mapping import TableOptions
from foldlink.formats.files import InputFile
from foldlink.plan.job import Request, read_plan
from foldlink_assembly import api
from scripts.motion_cases import as_file, as_table, can_tell, draw_table, two_state_cases
from scripts.reference_data import DATA

CORES = ThreadPoolExecutor(1)
SURE = 0.8


class Trial(NamedTuple):
    group: str
    name: str
    right: InputFile  # The form that the links came from.
    other: InputFile
    table: InputFile
    options: TableOptions = TableOptions()


def simulated(seeds: int, *, set_aside: bool) -> Iterator[Trial]:
    """Draw tables on each form of each chain."""
    for case in two_state_cases():
        if case.is_set_aside and not set_aside:
            continue
        forms = {"unbound": case.unbound, "bound": case.bound}
        for name, other in (("unbound", "bound"), ("bound", "unbound")):
            group = "set aside" if case.is_set_aside else "two forms"
            if not can_tell(forms[name], forms[other]):
                group = "few links could tell"
            files = as_file(forms[name], f"{name}.pdb"), as_file(forms[other], f"{other}.pdb")
            for seed in range(seeds):
                rng = np.random.default_rng([zlib.crc32(f"{case.name} {name}".encode()), seed])
                if links := draw_table(forms[name], forms[other], rng):
                    yield Trial(group, f"{case.name} {name}", *files, as_table(links))


def given() -> Iterator[Trial]:
    """The cases of data/motions, with the table of each form."""
    for folder in sorted(DATA.glob("motions/motion_*")):
        moved, unmoved = (
            InputFile.load(folder / f) for f in ("native.pdb.gz", "subunits/A.pdb.gz")
        )
        for name, files in (("crosslinks", (moved, unmoved)), ("unmoved", (unmoved, moved))):
            table = InputFile.load(folder / f"{name}.csv")
            yield Trial("data/motions", f"{folder.name} {name}", *files, table)


def complement() -> Iterator[Trial]:
    """C3 and C3b, each with the links that were seen in it."""
    folder = DATA / "faults/c3"
    c3, c3b = (InputFile.load(folder / f"{code}.pdb.gz") for code in ("2A73", "2I07"))
    options = TableOptions(linker="BS3", sequences=InputFile.load(folder / "c3.fasta"))
    header, *rows = csv.reader((folder / "all_states.csv").read_text().splitlines())
    for name, files in (("C3", (c3, c3b)), ("C3b", (c3b, c3))):
        # The last column has the ratio of C3b to C3, or names the one that alone had the link.
        seen = [row for row in rows if row[-1] == f"{name} Unique" or _is_number(row[-1])]
        text = io.StringIO()
        csv.writer(text).writerows(row[:4] for row in (header, *seen))
        yield Trial("C3", name, *files, InputFile("links.csv", text.getvalue().encode()), options)


def _is_number(text: str) -> bool:
    return text.strip("-*").replace(".", "").isdigit()  # A star marks a significant change.


def run(trial: Trial) -> tuple[float, float, tuple[str, ...]]:
    """Return the probabilities of the right form and of the other, and the doubts."""
    inputs = [trial.other, trial.right]
    plan = read_plan(
        Request(inputs=inputs, crosslinks=[trial.table], table=trial.options, rank=True)
    )
    chains = [chain.name for chain in plan.subunits[0].chains]
    found = api.rank(
        plan.predictions, plan.restraints(), [[c] for c in chains], cleaved=[chains], cores=CORES
    )
    of_file = {model.source: model.probability for model in found.models}
    return of_file[trial.right.filename], of_file[trial.other.filename], found.assessment.doubts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="tables for each form")
    parser.add_argument("--set-aside", action="store_true", help="also the third that is set aside")
    arguments, outcomes = parser.parse_args(), defaultdict(list)
    drawn = simulated(arguments.seeds, set_aside=arguments.set_aside)
    for trial in (*given(), *complement(), *drawn):
        right, other, doubts = run(trial)
        is_clear = right >= SURE and other <= 1 - SURE
        outcomes[trial.group].append((right > other, is_clear, other >= SURE))
        print(f"{trial.name:28} {right:.2f} {other:.2f} {'; '.join(doubts)}", flush=True)
    print("| Set | Tables | Right form first | With 0.8 and 0.2 | Wrong form at 0.8 |")
    print("|---|---|---|---|---|")
    for group, own in outcomes.items():
        print(f"| {group} | {len(own)} | {' | '.join(map(str, np.sum(own, axis=0)))} |")


if __name__ == "__main__":
    main()
