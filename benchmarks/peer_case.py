"""One pair of unbound proteins with its crosslinks, as every program in `peers` is given it."""

import csv
import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import gemmi

from scripts.reference_data import load_structure

CHAINS = "AB"
# The position of each heavy atom in Å, by chain, residue number and atom name.
Atoms = dict[tuple[str, int, str], Sequence[float]]


class CaseLink(NamedTuple):
    chain1: str
    residue1: int
    chain2: str
    residue2: int
    max_distance: float  # Cα to Cα, Å.


@dataclass(frozen=True)
class Case:
    """A folder of data/assembly with two subunits, each of one chain."""

    folder: Path

    @property
    def table(self) -> Path:
        return self.folder / "crosslinks.csv"

    @property
    def links(self) -> list[CaseLink]:
        with self.table.open() as file:
            _, *rows = csv.reader(file)
        return [CaseLink(a, int(i), b, int(j), float(bound)) for a, i, b, j, _, bound in rows]

    @property
    def residues(self) -> int:
        return sum(len(self.structure(chain)[0][0]) for chain in CHAINS)

    def subunit(self, chain: str) -> Path:
        return self.folder / f"{chain}.pdb.gz"

    def structure(self, chain: str) -> gemmi.Structure:
        return load_structure(self.subunit(chain))

    def write_subunits(self, folder: Path) -> None:
        """Write A.pdb and B.pdb, with nothing but their atoms."""
        options = gemmi.PdbWriteOptions(minimal=True, cryst1_record=False, end_record=True)
        for chain in CHAINS:
            self.structure(chain).write_pdb(str(folder / f"{chain}.pdb"), options)


def run_peer(command: Sequence[str | Path], folder: Path) -> float:
    """Run a program in a folder, with its output in `log`. Return its and its children's CPU s."""
    before = sum(os.times()[2:4])
    with (folder / "log").open("w") as log:
        subprocess.run(command, cwd=folder, stdout=log, stderr=subprocess.STDOUT, check=True)
    return sum(os.times()[2:4]) - before
