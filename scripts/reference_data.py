"""The public structures in ../shared/data from which statistics and coefficients are derived."""

import csv
from collections.abc import Iterator
from pathlib import Path

import gemmi

from foldlink.formats.coordinates import read_structure
from foldlink.formats.files import InputFile

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared/data"


def manifest(folder: str) -> list[dict[str, str]]:
    lines = (DATA / folder / "manifest.tsv").read_text().splitlines()
    return list(csv.DictReader(lines, delimiter="\t"))


def load_structure(path: Path) -> gemmi.Structure:
    return read_structure(InputFile.load(path))


def interface_chains(state: str) -> Iterator[tuple[str, gemmi.Chain]]:
    """Yield the partners of data/interfaces, "bound" or "unbound", with names such as 1ACB_B."""
    for entry in manifest("interfaces"):
        for chain in load_structure(DATA / f"interfaces/{entry['complex']}_{state}.pdb.gz")[0]:
            yield f"{entry['complex']}_{chain.name}", chain
