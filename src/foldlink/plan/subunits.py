"""The subunits in a job's input files, and the chain names they will have in its models."""

import itertools
import string
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import gemmi
import numpy as np

from foldlink.core.crosslinks import ResidueId
from foldlink.core.errors import InputError, LimitError
from foldlink.core.limits import MAX_SUBUNIT_BOX, MAX_SUBUNITS, require_at_most
from foldlink.core.names import identifiers
from foldlink.core.sequence import AMINO_ACIDS, Sequence
from foldlink.core.structure import amino_acids, one_letter, with_chain_names
from foldlink.formats.alignments import read_alignment, read_alignments
from foldlink.formats.coordinates import holds_confidence, read_structure
from foldlink.formats.fasta import read_sequences
from foldlink.formats.files import InputFile
from foldlink.molecule.subunits import Chain, Subunit

_CHAIN_LETTERS = string.ascii_uppercase + string.ascii_lowercase + string.digits
_BOX_MARGIN = 25.0  # Å that grids add, so that a flat box is not free.


def read_subunits(
    files: list[InputFile], copies: Mapping[str, int] | None = None, query: str = ""
) -> list[Subunit]:
    require_at_most(len(files), MAX_SUBUNITS, "input files", field="inputs")
    counts = {subunit: count for file in files for subunit, count in _read(file, query)}
    if query and not any(subunit.alignment and subunit.name == query for subunit in counts):
        raise InputError(f"no alignment has a row named {query!r}", field="query")
    for name, count in (copies or {}).items():
        named = [subunit for subunit in counts if name.casefold() in _names(subunit)]
        if len(named) != 1 or count < 1:
            raise InputError(
                f"--copies {name}={count} needs a count of 1 or more, and a name that fits one of "
                + ", ".join(repr(subunit.name) for subunit in counts),
                field="copies",
            )
        counts[named[0]] = count
    require_at_most(sum(counts.values()), MAX_SUBUNITS, "subunits", field="inputs")
    if sum(counts.values()) > 1:
        for subunit in counts:
            if subunit.structure:
                with subunit.file.reading():
                    _require_compact(subunit.structure)
    return list(_name_chains([replace(s, copy=k) for s, n in counts.items() for k in range(n)]))


def with_candidates(subunits: list[Subunit], files: Iterable[InputFile]) -> list[Subunit]:
    """Give each further alignment to the chains that have its query's sequence."""
    for file in files:
        alignment = read_alignment(file)
        fits = [bool(s.sequence and s.sequence.residues == alignment.rows[0]) for s in subunits]
        if not any(fits):
            with file.reading():
                raise InputError("its first row is not the sequence of any chain to fold")
        added = (file.filename or file.field, alignment)
        subunits = [
            replace(unit, candidates=(*unit.candidates, added)) if fit else unit
            for unit, fit in zip(subunits, fits, strict=True)
        ]
    return subunits


def subunit_notices(subunits: list[Subunit]) -> Iterator[str]:
    for k, subunit in enumerate(subunits):
        if subunit.copy:
            continue
        if copies := list(itertools.takewhile(lambda later: later.copy, subunits[k + 1 :])):
            names = ", ".join("+".join(c.name for c in unit.chains) for unit in [subunit, *copies])
            yield f"The copies of {subunit.name} are chains {names} in the models."
        for chain in subunit.chains:
            if chain.given_name not in ("", chain.name):
                yield (
                    f"Chain {chain.given_name} of {subunit.file.filename} is chain {chain.name} in "
                    f"the models, because an earlier input has a chain {chain.given_name}."
                )
            if len(chain.name) > 2:
                yield f"The PDB files shorten chain name {chain.name}; the mmCIF files keep it."
        if subunit.sequence and (odd := set(subunit.sequence.residues) - set(AMINO_ACIDS)):
            yield (
                f"{subunit.name} holds {', '.join(sorted(odd))}, which the network treats as "
                "unknown. Those residues keep their places and numbers, and end at Cβ."
            )
        if subunit.structure and subunit.predicted:
            yield f"The B-factors of {subunit.file.filename} are read as confidence (pLDDT)."
        for notice in subunit.source.notices if subunit.source else ():
            yield f"{subunit.file.filename}: {notice}"


def _require_compact(structure: gemmi.Structure) -> None:
    sites = list(structure[0].all())
    positions = np.array([site.atom.pos.tolist() for site in sites])
    sizes = np.ptp(positions, axis=0)
    if (sizes + _BOX_MARGIN).prod() > (MAX_SUBUNIT_BOX + _BOX_MARGIN) ** 3:
        away = np.linalg.norm(positions - np.median(positions, axis=0), axis=1)
        raise LimitError(
            f"it spans {' × '.join(f'{size:,.0f}' for size in sizes)} Å, past the limit of a "
            f"{MAX_SUBUNIT_BOX:g} Å cube for a subunit. Its farthest atom is "
            f"{sites[away.argmax()]}, {away.max():,.0f} Å from the middle"
        )


def _names(subunit: Subunit) -> set[str]:
    given = {chain.given_name for chain in subunit.chains}
    return {
        name.casefold()
        for name in (
            subunit.name,
            subunit.file.stem,
            *identifiers(subunit.record),
            subunit.record,
            *given,
        )
    }


def _read(file: InputFile, query: str) -> list[tuple[Subunit, int]]:
    """Return a file's subunits, and how many copies of each it asks for."""
    match file.kind:
        case "sequence":
            return [(_to_fold(file, sequence), 1) for sequence in read_sequences(file)]
        case "alignment":
            source = read_alignments(file, query)
            return [
                (replace(_to_fold(file, a.query), kind="alignment", alignment=a, source=source), n)
                for a, n in zip(source.chains, source.copies, strict=True)
            ]
        case "structure":
            structure = read_structure(file)
            residues: dict[str, dict[ResidueId, str]] = {chain.name: {} for chain in structure[0]}
            for site, residue in amino_acids(structure):
                residues[site.chain][site.residue] = one_letter(residue)
            subunit = Subunit(
                name=file.stem or "".join(residues),
                kind="structure",
                file=file,
                chains=tuple(Chain(name=k, given_name=k, residues=v) for k, v in residues.items()),
                structure=structure,
                predicted=holds_confidence(file, structure),
            )
            return [(subunit, 1)]


def _to_fold(file: InputFile, sequence: Sequence) -> Subunit:
    # A record such as ">B" names its chain.
    given = sequence.name if len(sequence.name) == 1 and sequence.name in _CHAIN_LETTERS else ""
    residues = {ResidueId(k): letter for k, letter in enumerate(sequence.residues, start=1)}
    chain = Chain(name=given, given_name=given, residues=residues)
    return Subunit(
        name=sequence.name, kind="sequence", file=file, chains=(chain,), sequence=sequence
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
