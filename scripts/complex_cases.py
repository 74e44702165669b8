"""Assembling the cases of the data folder with default settings, and judging model 1.

"Rightly joined" and DockQ are those of tools/quality.py. Outcomes are kept under
.cache/complex-outcomes; delete that after changing the search or the score.
"""

import itertools
import json
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import gemmi
import threadpoolctl

from foldlink.core.assembly import AssemblySettings
from foldlink.core.settings import load_settings
from foldlink.crosslinks.mapping import TableOptions
from foldlink.formats.files import InputFile
from foldlink.plan.job import Plan, Request, read_plan
from foldlink_assembly.analysis.ensemble import Ensemble
from foldlink_assembly.analysis.interfaces import interface_evidence
from foldlink_assembly.config import SearchConfig
from foldlink_assembly.model.layout import Layout
from foldlink_assembly.model.subunits import Subunit
from foldlink_assembly.result import build_result
from foldlink_assembly.sampling.ensembles import sample_poses
from foldlink_assembly.scoring.setup import Setup
from scripts.interface_cases import ACCEPTABLE
from scripts.predicted_cases import heavy_atoms, quality
from scripts.reference_data import DATA, ROOT

CACHE = ROOT / ".cache/complex-outcomes"

Atoms = dict[tuple[str, Any, str], list[float]]


@dataclass(frozen=True)
class Outcome:
    """How model 1 of one case turned out."""

    name: str
    chains: int
    joined: int  # Chains that hang together by acceptable interfaces.
    dockq: float  # Between the first chain and the rest; meant for two subunits.
    rmsd: float  # Of all Cα atoms, Å; meant for complexes without copies.
    confident: bool
    cpu: float  # Seconds
    interfaces: list[dict[str, Any]]  # Each with its "evidence", and whether it is "right".

    @property
    def code(self) -> str:
        """The PDB code, which several sets may share."""
        return self.name.split("_")[1]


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

    @property
    def native(self) -> Atoms:
        return quality()["atoms"](self.folder / "native.pdb.gz")

    @property
    def inputs(self) -> list[InputFile]:
        paths = [*self.folder.glob("subunits/*"), *self.folder.glob("*.pdb.gz")]
        return [InputFile.load(path) for path in sorted(paths) if path.name != "native.pdb.gz"]

    def plan(self, **changes: Any) -> Plan:
        sequences = [InputFile.load(path) for path in self.folder.glob("sequences.fasta")]
        request = {
            "inputs": self.inputs,
            "crosslinks": [InputFile.load(self.folder / "crosslinks.csv")],
            "table": TableOptions(sequences=sequences[0] if sequences else None),
            "copies": {name: len(chains) for name, chains in self.copies.items()},
        }
        return read_plan(Request(**request | changes))

    def joined(self, model: gemmi.Structure) -> int:
        return quality()["placed"](heavy_atoms(model), self.native, list(self.copies.values()))[0]

    def run(self, plan: Plan | None = None, settings: AssemblySettings | None = None) -> Outcome:
        threadpoolctl.threadpool_limits(1)
        plan, settings = plan or self.plan(), settings or AssemblySettings(models=1)
        started, links = time.process_time(), plan.restraints()
        layout = Layout([Subunit.of(subunit) for subunit in plan.placed], links)
        setup = Setup(layout=layout, links=links, cores=ThreadPoolExecutor(1))
        parts, halves, _ = sample_poses(setup, SearchConfig.from_settings(settings))
        ensemble = Ensemble(parts, halves)
        found = build_result(setup, ensemble, settings, all_pruned=False)
        cpu = time.process_time() - started

        model, native = heavy_atoms(found.models[0].structure), self.native
        first, *rest = sorted({chain for chain, *_ in native})
        ca = [key for key in native if key[2] == "CA" and key in model]
        evidence = interface_evidence(ensemble, ensemble.clusters(1)[0].centre)
        pairs = [one.chains for one in found.assessment.interfaces if one.chains in evidence]
        right = self._acceptable_pairs(model, native, pairs)
        return Outcome(
            name=self.folder.name,
            chains=1 + len(rest),
            joined=self.joined(found.models[0].structure),
            dockq=quality()["dockq"](model, native, first, "".join(rest)),
            rmsd=quality()["rmsd"](model, native, ca, ca),
            confident=found.assessment.confident,
            cpu=cpu,
            interfaces=[{"evidence": evidence[p]._asdict(), "right": p in right} for p in pairs],
        )

    def _acceptable_pairs(
        self, model: Atoms, native: Atoms, pairs: Sequence[tuple[str, str]]
    ) -> set[tuple[str, str]]:
        """Keep the pairs of chains that are joined as some two of the reference's chains are."""
        ours, theirs = quality()["by_chain"](model), quality()["by_chain"](native)
        groups = [
            *self.copies.values(),
            *(c for c in theirs if c not in "".join(self.copies.values())),
        ]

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


def cases(*patterns: str) -> list[Case]:
    """List the cases that match patterns such as "hard/multi_*"."""
    found = (path for pattern in patterns for path in sorted(DATA.glob(f"{pattern}/native.pdb.gz")))
    return [Case(path.parent) for path in found]


def outcome(case: Case) -> Outcome:
    """Run a case with default settings, unless its outcome has been kept."""
    path = CACHE / f"{case.folder.name}.json"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(asdict(case.run())))
    return Outcome(**json.loads(path.read_text()))


def outcomes(*patterns: str) -> list[Outcome]:
    with ProcessPoolExecutor(load_settings().threads) as pool:
        return list(pool.map(outcome, cases(*patterns)))
