"""Chains of known structure with predicted geometry, from easy to hopeless.

The geometry takes about half an hour of CPU time, and is kept under .cache/.
"""

import difflib
import functools
import gzip
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import gemmi
import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink.core.effort import EFFORTS
from foldlink.core.geometry import Geometry
from foldlink.core.inference import InferenceOptions
from foldlink.core.sequence import AMINO_ACIDS, Alignment
from foldlink.core.settings import load_settings
from foldlink.core.structure import alpha_carbons
from foldlink.formats.alignments import read_alignment
from foldlink.formats.files import InputFile
from foldlink.formats.npz import read_geometry, write_geometry
from foldlink_msa.backends import profiles
from scripts import fetch_test_weights
from scripts.reference_data import DATA, ROOT, interface_chains, load_structure, manifest

CACHE = ROOT / ".cache/chain-cases"
# 20,000 sequences of UniProt, from Debian's mmseqs2-examples.
BACKGROUND = Path("/usr/share/doc/mmseqs2/example-data/DB.fasta.gz")
_THINNED_ROWS = (1, 6, 24)
_LENGTHS = range(55, 176)


@dataclass(frozen=True, kw_only=True)
class Case:
    name: str
    chain: str  # Cases of one chain are left out together.
    letters: str
    resolved: Ints  # (n,) the residues that the deposited structure has
    native: Floats  # (n, 3) their Cα atoms
    alignment: Callable[[], Alignment]

    def geometry(self, effort: str = "standard") -> Geometry:
        path = CACHE / f"{self.name}-{effort}.npz"
        if not path.exists():
            CACHE.mkdir(parents=True, exist_ok=True)
            options = InferenceOptions(effort=EFFORTS[effort])
            predicted = write_geometry(_predictor().predict([self.alignment()], options).geometry)
            path.with_suffix(".part").write_bytes(predicted)
            path.with_suffix(".part").rename(path)
        return read_geometry(InputFile.load(path), len(self.letters))


def calibration_cases() -> Iterator[Case]:
    """The chains of data/fold with whole and thinned alignments, and others with none."""
    for entry in manifest("fold"):
        folder = DATA / "fold" / entry["id"]
        whole = read_alignment(InputFile.load(folder / "msa.a3m.gz"))
        ca = alpha_carbons(load_structure(folder / "native.pdb.gz"))
        for rows in (len(whole.rows), *(n for n in _THINNED_ROWS if 2 * n < len(whole.rows))):
            yield Case(
                name=f"{folder.name}-{rows}",
                chain=folder.name,
                letters=whole.query.residues,
                resolved=np.array([site.residue.number - 1 for site in ca]),
                native=np.array(list(ca.values())),
                alignment=functools.partial(_thin, whole, rows),
            )
    yield from _interface_cases("1", lambda query: query)


def searched_cases() -> Iterator[Case]:
    """The small chains of data/interfaces, with their few homologues there and in BACKGROUND."""
    return _interface_cases("searched", _search)


def _interface_cases(label: str, align: Callable[[Alignment], Alignment]) -> Iterator[Case]:
    for name, letters, ca in _interface_chains():
        yield Case(
            name=f"{name}-{label}",
            chain=name,
            letters=letters,
            resolved=np.arange(len(letters)),
            native=ca,
            alignment=functools.partial(align, Alignment((name,), (letters,))),
        )


def _search(query: Alignment) -> Alignment:
    targets, letters = _targets(), query.rows[0]
    hits = profiles.score(profiles.build_profile(query), targets, 1e-3 / len(targets), 1)
    found = (domain.row for hit in hits for domain in profiles.rows_of(hit, len(letters)))
    rows = tuple(dict.fromkeys([letters, *found]))
    return Alignment(tuple(map(str, range(len(rows)))), rows)


@functools.cache
def _targets():
    records = (
        f">{name}\n{gemmi.one_letter_code([r.name for r in chain if r.get_ca()])}\n"
        for name, chain in interface_chains("bound")
    )
    return profiles.read_targets(
        gzip.decompress(BACKGROUND.read_bytes()) + "".join(records).encode()
    )


def _interface_chains() -> list[tuple[str, str, Floats]]:
    """List the small, unbroken chains of data/interfaces, one of each family."""
    kept: list[tuple[str, str, Floats]] = []
    for name, chain in interface_chains("bound"):
        residues = [residue for residue in chain if residue.get_ca()]
        letters = gemmi.one_letter_code([residue.name for residue in residues])
        ca = np.array([residue.get_ca().pos.tolist() for residue in residues])
        whole = np.linalg.norm(np.diff(ca, axis=0), axis=1).max() < 4.2
        if whole and len(letters) in _LENGTHS and set(letters) <= set(AMINO_ACIDS):
            matchers = (difflib.SequenceMatcher(None, letters, k[1], False) for k in kept)
            if all(matcher.ratio() < 0.4 for matcher in matchers):
                kept.append((name, letters, ca))
    return kept


def _thin(alignment: Alignment, rows: int) -> Alignment:
    others = np.random.default_rng(0).choice(len(alignment.rows) - 1, rows - 1, replace=False)
    return alignment.take(np.array([0, *sorted(others + 1)]))


@functools.cache
def _predictor():
    from foldlink_inference.api import Predictor

    subprocess.run([sys.executable, "-m", "scripts.fetch_test_weights"], cwd=ROOT, check=True)
    os.environ["FOLDLINK_HOME"] = str(CACHE)
    return Predictor(load_settings(weights=fetch_test_weights.FOLDER))
