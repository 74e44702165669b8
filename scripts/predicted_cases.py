"""The pairs of data/predicted with their six predictions each, and the DockQ of a model of one."""

import functools
import runpy
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gemmi

from foldlink.formats.files import InputFile
from foldlink.plan.job import Plan, Request, read_plan
from scripts.reference_data import DATA


@functools.cache
def quality() -> dict[str, Any]:
    """Return the functions of tools/quality.py, which lies beside the data."""
    return runpy.run_path(str(DATA.parent / "tools/quality.py"))


def heavy_atoms(structure: gemmi.Structure) -> dict[tuple[str, int | None, str], list[float]]:
    """Give a structure the form that tools/quality.py takes."""
    return {
        (place.chain.name, place.residue.seqid.num, place.atom.name): place.atom.pos.tolist()
        for place in structure[0].all()
        if not place.atom.is_hydrogen()
    }


@dataclass(frozen=True)
class Pair:
    """One case. No two have the same PDB code."""

    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @functools.cached_property
    def predictions(self) -> list[InputFile]:
        """AlphaFold-Multimer's three models and then Boltz's, each in its tool's own order."""
        return [InputFile.load(path) for path in sorted(self.folder.glob("predictions/*.pdb.gz"))]

    @functools.cached_property
    def prediction_dockq(self) -> dict[str, float]:
        """By file name."""
        paths = sorted(self.folder.glob("predictions/*.pdb.gz"))
        return {path.name: self._dockq(quality()["atoms"](path)) for path in paths}

    def dockq(self, model: gemmi.Structure) -> float:
        return self._dockq(heavy_atoms(model))

    def ranking_plan(self, predictions: list[InputFile]) -> Plan:
        return read_plan(Request(inputs=predictions, crosslinks=self._tables, rank=True))

    def assembly_plan(self, predictions: list[InputFile], *, subunits: bool = True) -> Plan:
        inputs = [InputFile.load(self.folder / f"{name}.pdb.gz") for name in "AB" * subunits]
        return read_plan(Request(inputs=inputs, crosslinks=self._tables, predicted=predictions))

    @functools.cached_property
    def native(self) -> dict[tuple[str, int, str], list[float]]:
        return quality()["atoms"](self.folder / "native.pdb.gz")

    @property
    def _tables(self) -> list[InputFile]:
        return [InputFile.load(self.folder / "crosslinks.csv")]

    def _dockq(self, atoms: dict[Any, list[float]]) -> float:
        return quality()["dockq"](atoms, self.native, "A", "B")


def pairs(pattern: str = "*") -> Iterator[Pair]:
    """Yield the cases whose PDB codes fit a pattern."""
    return map(Pair, sorted(DATA.glob(f"predicted/pair_{pattern}")))
