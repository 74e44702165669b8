"""Subunits: what a user names, with its chains and their residues."""

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass

import gemmi

from foldlink.core.crosslinks import ResidueId
from foldlink.core.sequence import Alignment, Sequence
from foldlink.formats.alignments import AlignmentFile
from foldlink.formats.files import InputFile, Kind


@dataclass(frozen=True, kw_only=True, eq=False)
class Chain:
    name: str  # In the models.
    given_name: str  # In the input; empty if it had none.
    residues: Mapping[ResidueId, str]  # The letters of those with a Cα atom; none for DNA.

    @functools.cached_property
    def letters(self) -> str:
        return "".join(self.residues.values())

    @functools.cached_property
    def span(self) -> tuple[ResidueId, ResidueId]:
        return min(self.residues), max(self.residues)


@dataclass(frozen=True, kw_only=True, eq=False)
class Subunit:
    """One rigid body: a chain to fold, or all the chains of a structure file."""

    name: str
    kind: Kind
    file: InputFile
    chains: tuple[Chain, ...]
    sequence: Sequence | None = None
    alignment: Alignment | None = None
    candidates: tuple[tuple[str, Alignment], ...] = ()  # With their files' names.
    source: AlignmentFile | None = None
    structure: gemmi.Structure | None = None  # With the chain names of the models.
    predicted: bool = True  # Its B-factors in the models are confidence.
    copy: int = 0  # Copies follow their first one, and count up from it.

    @property
    def residues(self) -> int:
        return sum(len(chain.residues) for chain in self.chains)

    @functools.cached_property
    def record(self) -> str:
        """Its record's name, or the accession of a whole chain from AlphaFold DB."""
        if self.sequence:
            return self.sequence.record or self.name
        found = re.match(r"AF-(\w+)(-F1\b|$)", self.file.stem)
        return found[1] if found else ""
