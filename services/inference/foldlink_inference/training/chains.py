"""Choosing the chains to train on, by the rules of Yang et al. 2020."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gemmi
import numpy as np
import pyhmmer

from foldlink.core.arrays import Floats
from foldlink.core.errors import InputError
from foldlink.core.progress import Progress
from foldlink.core.structure import amino_acids
from foldlink.crosslinks.numbering import align
from foldlink.formats.alignments import read_alignment
from foldlink.formats.files import ALIGNMENT_SUFFIXES, InputFile
from foldlink.plan.subunits import read_subunits

_STRUCTURE_SUFFIXES = (".pdb", ".ent", ".cif", ".mmcif")
_SAME_CHAIN = 0.9  # Identity between an alignment's query and the chain that it belongs to.
_RESOLUTION = re.compile(
    r"^(?:REMARK   2 RESOLUTION\.|_refine\.ls_d_res_high) +(\d+\.?\d*)", re.MULTILINE
)
_X_RAY = re.compile(r"^(EXPDTA|_exptl\.method).*X-RAY", re.MULTILINE)


@dataclass(frozen=True, kw_only=True)
class Rules:
    """Which chains are fit to train on. The defaults are the paper's."""

    max_resolution: float | None = 2.5  # Å, by X-rays. None takes structures of any origin.
    min_length: int = 40
    max_identity: float = 0.3
    min_homologues: int = 100


@dataclass(frozen=True, kw_only=True)
class Chain:
    """A chain of known structure, with its MSA. Coordinates and resolution are in Å."""

    name: str
    alignment: Path  # Read anew at each use, since a training set's alignments outgrow memory.
    sequence: str
    backbone: Floats  # (n_residues, 3, 3) N, CA and C; NaN where the structure has none.
    resolution: float


def select_chains(
    folder: Path, rules: Rules, progress: Progress
) -> tuple[list[Chain], dict[str, str]]:
    """Read a folder of structures and MSAs, and apply the rules.

    Returns:
        The chains that pass, best resolution first, and by name why each other one is left out.

    Raises:
        InputError: The folder holds no MSA.
    """
    pairs, passed, reasons = list(_pair_files(folder)), [], {}
    if not pairs:
        raise InputError(f"{folder} holds no alignment, such as NAME.a3m beside NAME.pdb")
    for k, (name, alignment, structure) in enumerate(pairs):
        progress.report("reading the chains", k / len(pairs))
        try:
            passed.append(_read_chain(name, alignment, structure, rules))
        except InputError as error:
            reasons[name] = error.message
    passed.sort(key=lambda chain: (chain.resolution, -len(chain.sequence), chain.name))
    redundant = _redundant(passed, rules.max_identity, progress)
    return [chain for chain in passed if chain.name not in redundant], reasons | redundant


def _pair_files(folder: Path) -> Iterator[tuple[str, Path, Path | None]]:
    """NAME.a3m or NAME_CHAIN.a3m goes with NAME.pdb, or else with its folder's one structure."""
    by_name, by_folder, alignments = {}, defaultdict(list), []
    for parent, _, names in sorted(os.walk(folder)):
        for file, path in ((InputFile(name, b""), Path(parent, name)) for name in sorted(names)):
            if file.suffix in _STRUCTURE_SUFFIXES:
                by_name[file.stem.lower()] = by_name[f"{parent}/{file.stem}".lower()] = path
                by_folder[parent].append(path)
            elif file.suffix in (*ALIGNMENT_SUFFIXES, ".sto") and not path.name.startswith("."):
                alignments.append((parent, file.stem, path))
    for parent, stem, path in alignments:
        stems = stem, stem.rpartition("_")[0]
        keys = [key.lower() for key in (*(f"{parent}/{name}" for name in stems), *stems)]
        only = by_folder[parent][0] if len(by_folder[parent]) == 1 else None
        found = next((by_name[key] for key in keys if key in by_name), only)
        yield str(path.relative_to(folder)), path, found


def _read_chain(name: str, path: Path, structure: Path | None, rules: Rules) -> Chain:
    if not structure:
        raise InputError("no structure has its name")
    file = InputFile.load(structure)
    (subunit,) = read_subunits([file])
    stated = _RESOLUTION.search(file.text) if _X_RAY.search(file.text) else None
    resolution = float(stated[1]) if stated else math.inf
    if rules.max_resolution and resolution > rules.max_resolution:
        raise InputError(
            f"its resolution is {resolution:g} Å" if stated else "it states no X-ray resolution"
        )
    alignment = read_alignment(InputFile.load(path))
    sequence = alignment.query.residues
    if len(sequence) < rules.min_length:
        raise InputError(f"it has {len(sequence)} residues")
    if (homologues := len(set(alignment.rows)) - 1) < rules.min_homologues:
        raise InputError(f"it has {homologues} homologues")
    named = InputFile(path.name, b"").stem.rpartition("_")[2]
    fits = [(chain.name, align(sequence, chain)) for chain in subunit.chains if chain.residues]
    fits = [
        (chain, fit) for chain, fit in fits if fit.identity >= _SAME_CHAIN and fit.coverage > 0.5
    ]
    if not fits or not subunit.structure:
        raise InputError(f"no chain of {structure.name} has its query's sequence")
    chain, fit = max(fits, key=lambda pair: (pair[0] == named, len(pair[1].residues)))
    residues = {
        s.residue: residue for s, residue in amino_acids(subunit.structure) if s.chain == chain
    }
    backbone = np.full((len(sequence), 3, 3), np.nan, np.float32)
    for position, number in fit.residues.items():
        atoms: list[gemmi.Atom | None] = [
            residues[number].find_atom(a, "*") for a in ("N", "CA", "C")
        ]
        if all(atoms):
            backbone[position - 1] = [atom.pos.tolist() for atom in atoms if atom]
    if np.isnan(backbone).all():
        raise InputError(f"{structure.name} has no residue with N, CA and C")
    return Chain(
        name=name, alignment=path, sequence=sequence, backbone=backbone, resolution=resolution
    )


def _redundant(chains: list[Chain], max_identity: float, progress: Progress) -> dict[str, str]:
    """Name each chain that is too like an earlier one that is kept, over the shorter's length."""
    alphabet, redundant = pyhmmer.easel.Alphabet.amino(), dict[str, str]()
    sequences: list[Any] = [
        pyhmmer.easel.TextSequence(name=str(k), sequence=chain.sequence).digitize(alphabet)
        for k, chain in enumerate(chains)
    ]
    phmmer: Any = pyhmmer.phmmer
    searches = phmmer(sequences, sequences, E=1.0) if chains else ()
    for k, (chain, hits) in enumerate(zip(chains, searches, strict=True)):
        progress.report("comparing the chains", k / len(chains))
        for hit in (hit for hit in hits if int(hit.name) < k):
            other, found = chains[int(hit.name)], hit.best_domain.alignment
            same = sum(map(str.isalpha, found.identity_sequence))
            identity = same / min(len(chain.sequence), len(other.sequence))
            if identity > max_identity and other.name not in redundant:
                redundant.setdefault(chain.name, f"it is {identity:.0%} identical to {other.name}")
    return redundant
