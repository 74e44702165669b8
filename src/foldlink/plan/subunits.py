"""The subunits in a job's input files, and the chain names they will have in its models."""

import itertools
import string
from collections.abc import Iterator
from dataclasses import dataclass, replace

import gemmi

from foldlink.core.crosslinks import ResidueId
from foldlink.core.limits import MAX_SUBUNITS, require_at_most
from foldlink.core.sequence import AMINO_ACIDS, Alignment, Sequence
from foldlink.core.structure import amino_acids, with_chain_names
from foldlink.formats.a3m import read_alignment
from foldlink.formats.coordinates import read_structure
from foldlink.formats.fasta import read_sequences
from foldlink.formats.files import InputFile, Kind

_CHAIN_LETTERS = string.ascii_uppercase + string.ascii_lowercase + string.digits


@dataclass(frozen=True, kw_only=True)
class Chain:
    name: str  # In the models.
    given_name: str  # In the input; empty if it had none.
    residues: frozenset[ResidueId]  # Those with a Cα atom; empty for DNA or a ligand.


@dataclass(frozen=True, kw_only=True, eq=False)
class Subunit:
    """One rigid body: a chain to fold, or all the chains of a structure file."""

    name: str
    kind: Kind
    file: InputFile
    chains: tuple[Chain, ...]
    sequence: Sequence | None = None
    alignment: Alignment | None = None
    structure: gemmi.Structure | None = None  # With the chain names of the models.

    @property
    def residues(self) -> int:
        return sum(len(chain.residues) for chain in self.chains)


def read_subunits(files: list[InputFile]) -> list[Subunit]:
    require_at_most(len(files), MAX_SUBUNITS, "input files", field="inputs")
    subunits = [subunit for file in files for subunit in _read(file)]
    require_at_most(len(subunits), MAX_SUBUNITS, "subunits", field="inputs")
    return list(_name_chains(subunits))


def subunit_notices(subunits: list[Subunit]) -> Iterator[str]:
    for subunit in subunits:
        for chain in subunit.chains:
            if chain.given_name not in ("", chain.name):
                yield (
                    f"Chain {chain.given_name} of {subunit.file.filename} is chain {chain.name} in "
                    f"the models, because an earlier input has a chain {chain.given_name}."
                )
            if len(chain.name) > 2:
                yield f"The PDB files shorten chain name {chain.name}; the mmCIF files keep it."
        if subunit.sequence and (odd := set(subunit.sequence.letters) - set(AMINO_ACIDS)):
            yield (
                f"{subunit.name} holds {', '.join(sorted(odd))}, which the network treats as "
                "unknown. Those residues keep their places and numbers."
            )


def _read(file: InputFile) -> list[Subunit]:
    match file.kind:
        case "sequence":
            return [_to_fold(file, sequence, None) for sequence in read_sequences(file)]
        case "alignment":
            alignment = read_alignment(file)
            return [_to_fold(file, alignment.query, alignment)]
        case "structure":
            structure = read_structure(file)
            residues: dict[str, set[ResidueId]] = {chain.name: set() for chain in structure[0]}
            for site, _ in amino_acids(structure):
                residues[site.chain].add(site.residue)
            chains = tuple(
                Chain(name=name, given_name=name, residues=frozenset(numbers))
                for name, numbers in residues.items()
            )
            name = file.stem or "".join(residues)
            return [
                Subunit(name=name, kind="structure", file=file, chains=chains, structure=structure)
            ]


def _to_fold(file: InputFile, sequence: Sequence, alignment: Alignment | None) -> Subunit:
    # A record such as ">B" names its chain.
    given = sequence.name if len(sequence.name) == 1 and sequence.name in _CHAIN_LETTERS else ""
    numbers = frozenset(ResidueId(index + 1) for index in range(len(sequence.letters)))
    return Subunit(
        name=sequence.name,
        kind="alignment" if alignment else "sequence",
        file=file,
        chains=(Chain(name=given, given_name=given, residues=numbers),),
        sequence=sequence,
        alignment=alignment,
    )


def _name_chains(subunits: list[Subunit]) -> Iterator[Subunit]:
    """Keep each given name at its first use; other chains take names that no input has."""
    given = {chain.given_name for subunit in subunits for chain in subunit.chains}
    pairs = map("".join, itertools.product(_CHAIN_LETTERS, repeat=2))
    free = (name for name in itertools.chain(_CHAIN_LETTERS, pairs) if name not in given)
    taken = {""}
    for subunit in subunits:
        chains = tuple(
            replace(chain, name=next(free)) if chain.name in taken else chain
            for chain in subunit.chains
        )
        names = [chain.name for chain in chains]
        taken.update(names)
        structure = subunit.structure and with_chain_names(subunit.structure, names)
        yield replace(subunit, chains=chains, structure=structure)
