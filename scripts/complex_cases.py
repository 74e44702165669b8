"""The complexes of the reference data as jobs for assembly, and judging a model of one.

"Rightly joined" and DockQ are those of tools/quality.py.
"""

import functools
import itertools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import gemmi
import numpy as np

from foldlink.core.assembly import Assembly, AssemblySettings
from foldlink.core.crosslinks import Link
from foldlink.core.em_map import EmMap
from foldlink.core.footprints import Footprints
from foldlink.core.structure import alpha_carbons
from foldlink.crosslinks.mapping import TableOptions
from foldlink.formats.files import InputFile
from foldlink.molecule.predicted import PredictedComplex
from foldlink.plan.job import Plan, Request, read_plan, with_unlinked
from foldlink_assembly.api import Parameters, Subunit, assemble
from scripts.interface_cases import ACCEPTABLE
from scripts.predicted_cases import heavy_atoms, quality
from scripts.reference_data import DATA, load_structure
from scripts.simulated_links import draw_links

HEADER = "protein1", "residue1", "protein2", "residue2", "linker", "max_distance"
Atoms = dict[tuple[str, Any, str], list[float]]


@dataclass(frozen=True, kw_only=True)
class Job:
    """What assembly is given, and the structure that it should find.

    Attributes:
        copies: For each subunit that has copies, the reference's chains that they are.
    """

    subunits: Sequence[Subunit]
    links: Sequence[Link]
    footprints: Footprints = field(default_factory=Footprints)
    unlinked: Sequence[int] = ()
    predictions: Sequence[PredictedComplex] = ()
    em_map: EmMap | None = None
    native: Atoms
    copies: Sequence[str] = ()

    @property
    def chains(self) -> list[str]:
        """The chains of the reference."""
        return sorted({chain for chain, *_ in self.native})

    def run(self, settings: AssemblySettings, parameters: Parameters | None = None) -> Assembly:
        """Assemble it on one core."""
        return assemble(
            self.subunits,
            self.links,
            settings,
            footprints=self.footprints,
            unlinked=self.unlinked,
            predictions=self.predictions,
            em_map=self.em_map,
            parameters=parameters,
            cores=ThreadPoolExecutor(1),
        )

    def joined(self, model: gemmi.Structure) -> int:
        """Count the chains that hang together by acceptable interfaces."""
        return quality()["placed"](heavy_atoms(model), self.native, list(self.copies))[0]

    def dockq(self, model: gemmi.Structure) -> float:
        """Return the DockQ between the first subunit and the rest. It is meant for two subunits."""
        first = "".join(chain.name for chain in self.subunits[0].structure[0])
        rest = "".join(chain for chain in self.chains if chain not in first)
        return quality()["dockq"](heavy_atoms(model), self.native, first, rest)

    def rmsd(self, model: gemmi.Structure) -> float:
        """Return the RMSD of all Cα atoms, Å. It is meant for complexes without copies."""
        atoms = heavy_atoms(model)
        ca = [key for key in self.native if key[2] == "CA" and key in atoms]
        return quality()["rmsd"](atoms, self.native, ca, ca)

    def is_right(self, model: gemmi.Structure) -> bool:
        """Say whether a model joins all its subunits by acceptable interfaces."""
        if len(self.subunits) == 2 and not self.copies:
            return self.dockq(model) >= ACCEPTABLE
        return self.joined(model) >= min(len(model[0]), len(self.chains))

    def acceptable_pairs(
        self, model: gemmi.Structure, pairs: Sequence[tuple[str, str]]
    ) -> set[tuple[str, str]]:
        """Keep the pairs of chains that are joined as some two of the reference's chains are."""
        native = self.native
        ours, theirs = quality()["by_chain"](heavy_atoms(model)), quality()["by_chain"](native)
        groups = [*self.copies, *(chain for chain in theirs if chain not in "".join(self.copies))]

        def group_of(chain: str) -> str:
            if not self.copies:
                return chain if chain in theirs else ""
            atoms = ours[chain].keys()
            return max(
                groups,
                key=lambda g: len(atoms & theirs[g[0]].keys()) / len(atoms | theirs[g[0]].keys()),
            )

        def is_acceptable(pair: tuple[str, str], names: tuple[str, str]) -> bool:
            if names[0] == names[1] or not quality()["contacts"](native, *names, 5):
                return False
            renamed = {
                (n, *k): p for n, c in zip(names, pair, strict=True) for k, p in ours[c].items()
            }
            return quality()["dockq"](renamed, native, *names) >= ACCEPTABLE

        return {
            pair
            for pair in pairs
            if any(is_acceptable(pair, names) for names in itertools.product(*map(group_of, pair)))
        }


@dataclass(frozen=True)
class Case:
    """A folder with subunits, crosslinks.csv and native.pdb.gz."""

    folder: Path

    @property
    def copies(self) -> dict[str, str]:
        """For each subunit that has copies, the reference's chains that they are."""
        path = self.folder / "copies.txt"
        lines = [line.split() for line in path.read_text().splitlines()] if path.exists() else []
        return {option.split("=")[0]: chains for option, chains in lines}

    @functools.cached_property
    def native(self) -> Atoms:
        return quality()["atoms"](self.folder / "native.pdb.gz")

    @property
    def inputs(self) -> list[InputFile]:
        paths = [*self.folder.glob("subunits/*"), *self.folder.glob("*.pdb.gz")]
        return [InputFile.load(path) for path in sorted(paths) if path.name != "native.pdb.gz"]

    def simulated_rows(self, rng: np.random.Generator) -> list[tuple[object, ...]]:
        """Draw realistic links on its reference, as rows under `HEADER`."""
        name_of = {chain: name for name, chains in self.copies.items() for chain in chains}
        native = load_structure(self.folder / "native.pdb.gz")
        links = draw_links(native, alpha_carbons(native).keys(), rng)
        return [
            (
                *(x for s in link.pairs[0] for x in (name_of.get(s.chain, s.chain), s.residue)),
                "DSS",
                30,
            )
            for link in links
        ]

    def plan(self, **changes: Any) -> Plan:
        """Plan the case with all the subunits that assembly is offered."""
        sequences = [InputFile.load(path) for path in self.folder.glob("sequences.fasta")]
        request = {
            "inputs": self.inputs,
            "crosslinks": [InputFile.load(path) for path in sorted(self.folder.glob("*links.csv"))],
            "table": TableOptions(sequences=sequences[0] if sequences else None),
            "copies": {name: len(chains) for name, chains in self.copies.items()},
        }
        given = Request(**request | changes)
        return with_unlinked(read_plan(given), given)

    def job(self, **changes: Any) -> Job:
        """Read the case as a user's job, with any changes to its request."""
        plan = self.plan(**changes)
        return Job(
            subunits=[Subunit.of(subunit) for subunit in plan.placed],
            links=plan.restraints(),
            footprints=plan.footprints,
            unlinked=plan.unlinked_places,
            predictions=plan.predictions,
            native=self.native,
            copies=list(self.copies.values()),
        )


def cases(*patterns: str) -> list[Case]:
    """List the cases that match patterns such as "hard/multi_*"."""
    found = (path for pattern in patterns for path in sorted(DATA.glob(f"{pattern}/native.pdb.gz")))
    return [Case(path.parent) for path in found]
