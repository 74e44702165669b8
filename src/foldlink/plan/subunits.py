"""The subunits in a job's input files, and the chain names they will have in its models."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import gemmi
import numpy as np

from foldlink.core.atom_table import AtomTable
from foldlink.core.crosslinks import ResidueId
from foldlink.core.errors import InputError, LimitError
from foldlink.core.limits import (
    MAX_ARCHIVE_ATOMS,
    MAX_COMPLEX_RESIDUES,
    MAX_PAE_VALUES,
    MAX_SUBUNIT_BOX,
    MAX_SUBUNITS,
    require_at_most,
)
from foldlink.core.names import EVERY_NAME
from foldlink.core.sequence import AMINO_ACIDS, Sequence
from foldlink.core.structure import with_chain_names
from foldlink.crosslinks.identity import subunits_named
from foldlink.formats.alignments import read_alignment, read_alignments
from foldlink.formats.chains import CHAIN_LETTERS, free_chain_names
from foldlink.formats.fasta import read_sequences
from foldlink.formats.files import InputFile
from foldlink.formats.plddt import BFactors
from foldlink.molecule.subunits import Chain, PlannedSubunit
from foldlink.plan.conformers import read_structure_subunit

_BOX_MARGIN = 25.0  # Å that grids add, so that a flat box is not free.


def read_subunits(
    files: list[InputFile],
    copies: Mapping[str, int] | None = None,
    query: str = "",
    b_factors: Mapping[str, str] | None = None,
    supplied: Mapping[PlannedSubunit, int] | None = None,
) -> list[PlannedSubunit]:
    """Read a job's inputs, and give each chain a name of its own.

    Args:
        files: Sequences, alignments, structures, and archives of predicted structures.
        copies: How many there are of a subunit, by any of its names.
        query: The row to fold, where that is not an alignment's first.
        b_factors: What a subunit's B-factors hold, by any of its names, or by "*" for all others.
        supplied: Subunits that come from predicted complexes, each with its number of copies.

    Returns:
        The subunits in the order of the files, each followed by its copies.

    Raises:
        InputError: A file is faulty, or a name does not fit exactly one subunit.
    """
    require_at_most(len(files), MAX_SUBUNITS, "input files", field="inputs")
    counts = dict(supplied or {})
    for file in files:
        counts.update(_read(file, query))
        _require_room_for_conformers(counts)
    if query and not any(subunit.alignment and subunit.name == query for subunit in counts):
        raise InputError(f"no alignment has a row named {query!r}", field="query")
    asked: dict[PlannedSubunit, str] = {}
    for name, count in (copies or {}).items():
        named = subunits_named(name, counts)
        if len(named) != 1 or count < 1:
            raise InputError(
                f"--copies {name}={count} needs a count of 1 or more, and a name that fits one of "
                + ", ".join(repr(subunit.name) for subunit in counts),
                field="copies",
            )
        earlier = asked.setdefault(named[0], f"{name}={count}")
        if earlier != f"{name}={count}" and counts[named[0]] != count:
            raise InputError(
                f"--copies {earlier} and {name}={count} name one subunit; keep one", field="copies"
            )
        counts[named[0]] = count
    require_at_most(sum(counts.values()), MAX_SUBUNITS, "subunits", field="inputs")
    if sum(counts.values()) > 1:
        n_residues = sum(n * subunit.residues for subunit, n in counts.items())
        require_at_most(n_residues, MAX_COMPLEX_RESIDUES, "residues in a complex", field="inputs")
    _require_room_for_conformers(counts)
    in_files = [s for s in counts if s.structure and s not in (supplied or {})]
    stated = _stated_b_factors(in_files, b_factors or {})
    counts = {
        read_structure_subunit(subunit.file, stated[subunit]) if subunit in stated else subunit: n
        for subunit, n in counts.items()
    }
    if sum(counts.values()) > 1:
        for subunit in counts:
            with subunit.file.reading():
                for conformer in subunit.conformers:
                    require_compact(conformer.structure)
    return list(name_chains([replace(s, copy=k) for s, n in counts.items() for k in range(n)]))


def _require_room_for_conformers(counts: Mapping[PlannedSubunit, int]) -> None:
    """Hold a job's archives together to the limits of one. Copies share a PAE, but not atoms."""
    n_atoms = sum(
        n * c.structure[0].count_atom_sites() for s, n in counts.items() for c in s.conformers
    )
    n_values = sum(c.pae.size for s in counts for c in s.conformers if c.pae is not None)
    require_at_most(n_atoms, MAX_ARCHIVE_ATOMS, "or more atoms in all conformers", field="inputs")
    require_at_most(n_values, MAX_PAE_VALUES, "or more values of PAE", field="inputs")


def _stated_b_factors(
    structures: list[PlannedSubunit], b_factors: Mapping[str, str]
) -> dict[PlannedSubunit, BFactors]:
    """Find the subunits whose B-factors the user has spoken for."""
    stated: dict[PlannedSubunit, str] = {}
    for name, meaning in b_factors.items():
        named = subunits_named(name, structures)
        if name != EVERY_NAME and len(named) != 1:
            names = ", ".join(repr(subunit.name) for subunit in structures) or "there is none"
            raise InputError(
                f"--b-factors {name}={meaning} needs a name that fits one structure: {names}",
                field="b_factors",
            )
        if named and stated.setdefault(named[0], meaning) != meaning:
            raise InputError(
                f"--b-factors calls those of {named[0].name} both {stated[named[0]]} and {meaning}",
                field="b_factors",
            )
    stated = dict.fromkeys(structures, b_factors.get(EVERY_NAME, BFactors.AUTO)) | stated
    return {subunit: BFactors(word) for subunit, word in stated.items() if word != BFactors.AUTO}


def with_candidates(
    subunits: list[PlannedSubunit], files: Iterable[InputFile]
) -> list[PlannedSubunit]:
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


def subunit_notices(subunits: list[PlannedSubunit], *, at_most: bool = False) -> Iterator[str]:
    """Yield what the user should know of how the inputs were read and their chains named.

    With `at_most`, the subunits are the most of several numbers of copies.
    """
    for k, subunit in enumerate(subunits):
        if subunit.copy:
            continue
        if copies := list(itertools.takewhile(lambda later: later.copy, subunits[k + 1 :])):
            names = ", ".join("+".join(c.name for c in unit.chains) for unit in [subunit, *copies])
            chains = f"{'at most ' * at_most}chains {names}"
            yield f"The copies of {subunit.name} are {chains} in the models."
        for chain in subunit.chains:
            if chain.given_name not in ("", chain.name):
                yield _renaming_notice(subunit, chain)
            if len(chain.name) > 2:
                yield f"The PDB files shorten chain name {chain.name}; the mmCIF files keep it."
        if subunit.sequence and (odd := set(subunit.sequence.residues) - set(AMINO_ACIDS)):
            yield (
                f"{subunit.name} holds {', '.join(sorted(odd))}, which the network treats as "
                "unknown. Those residues keep their places and numbers, and end at Cβ."
            )
        if subunit.structure and subunit.predicted:
            yield f"The B-factors of {subunit.file.filename} are read as confidence (pLDDT)."
        for notice in subunit.source.notices if subunit.source else subunit.notices:
            yield f"{subunit.file.filename}: {notice}"


def _renaming_notice(subunit: PlannedSubunit, chain: Chain) -> str:
    given, filename = chain.given_name, subunit.file.filename
    if next(other for other in subunit.chains if other.given_name == given) is not chain:
        return f"Another chain {given} of {filename} is chain {chain.name} in the models."
    return (
        f"Chain {given} of {filename} is chain {chain.name} in the models, because an earlier "
        f"input has a chain {given}."
    )


def require_compact(structure: gemmi.Structure) -> None:
    """Raise LimitError if a structure is spread too wide to be docked."""
    positions = AtomTable.of(structure[0]).positions
    sizes = np.ptp(positions, axis=0)
    if (sizes + _BOX_MARGIN).prod() > (MAX_SUBUNIT_BOX + _BOX_MARGIN) ** 3:
        sites = list(structure[0].all())
        away = np.linalg.norm(positions - np.median(positions, axis=0), axis=1)
        raise LimitError(
            f"it spans {' × '.join(f'{size:,.0f}' for size in sizes)} Å, past the limit of a "
            f"{MAX_SUBUNIT_BOX:g} Å cube for a subunit. Its farthest atom is "
            f"{sites[away.argmax()]}, {away.max():,.0f} Å from the middle"
        )


def _read(file: InputFile, query: str) -> list[tuple[PlannedSubunit, int]]:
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
            return [(read_structure_subunit(file, BFactors.AUTO), 1)]


def _to_fold(file: InputFile, sequence: Sequence) -> PlannedSubunit:
    # A record such as ">B" names its chain.
    given = sequence.name if len(sequence.name) == 1 and sequence.name in CHAIN_LETTERS else ""
    residues = {ResidueId(k): letter for k, letter in enumerate(sequence.residues, start=1)}
    chain = Chain(name=given, given_name=given, residues=residues)
    return PlannedSubunit(
        name=sequence.name, kind="sequence", file=file, chains=(chain,), sequence=sequence
    )


def name_chains(subunits: list[PlannedSubunit]) -> Iterator[PlannedSubunit]:
    """Keep each given name at its first use; other chains take names that no input has."""
    free = free_chain_names(chain.given_name for subunit in subunits for chain in subunit.chains)
    taken = {""}
    for subunit in subunits:
        names = []
        for chain in subunit.chains:
            names.append(next(free) if chain.given_name in taken else chain.given_name)
            taken.add(names[-1])
        yield replace(
            subunit,
            chains=tuple(replace(c, name=n) for c, n in zip(subunit.chains, names, strict=True)),
            conformers=tuple(
                replace(conformer, structure=with_chain_names(conformer.structure, names))
                for conformer in subunit.conformers
            ),
        )
