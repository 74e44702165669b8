"""The residues that a structure file's full sequence has and its coordinates lack."""

import itertools
import re
import string
from collections.abc import Iterator, Mapping, Sequence

import gemmi

from foldlink.core.crosslinks import ResidueId
from foldlink.core.structure import code_of, is_amino_acid, site_of
from foldlink.formats.atom_records import Records

_REMARK_465 = re.compile(r"REMARK 465 [ \d]{3} (.{3})(.{2}) ([ \d-]{4}\d)([A-Za-z]?)\s*")
_MIN_IDENTITY = 0.9  # A full sequence that fits worse than this was left over from another file.


def unresolved_residues(records: Records, chain: gemmi.Chain, given: str) -> dict[ResidueId, str]:
    """List the residues of a protein chain that have no Cα atom.

    Args:
        records: The parsed file, whose SEQRES records or _entity_poly_seq table say what is there.
        chain: One of its chains, with the labels that the file gave its residues.
        given: The chain's name in the file.

    Returns:
        One-letter codes in the order of the sequence. The numbers are the file's own (REMARK 465,
        _pdbx_poly_seq_scheme), or else count on from the resolved neighbours. Empty if the file
        states no sequence.
    """
    resolved = list(filter(is_amino_acid, chain))
    names = _full_sequence(records, resolved[0], given) if resolved else []
    if len(names) <= len(resolved):
        return {}
    places = _places(names, resolved)
    same = sum(code_of(names[k]) == code_of(residue.name) for k, residue in places.items())
    if same < _MIN_IDENTITY * len(resolved):
        return {}
    known = {k: site_of(chain, residue).residue for k, residue in places.items()}
    absent = [k for k in range(len(names)) if k not in known]
    numbers = _stated_numbers(records, resolved[0].subchain, given, absent)
    if len(set(numbers) - set(known.values())) != len(absent):
        numbers = list(_counted_numbers(known, len(names)))
    return {number: code_of(names[k]) for k, number in zip(absent, numbers, strict=True)}


def _full_sequence(records: Records, residue: gemmi.Residue, given: str) -> list[str]:
    for entity in records.structure.entities:
        if residue.subchain in entity.subchains if records.block else entity.name == given:
            return [gemmi.Entity.first_mon(name) for name in entity.full_sequence]
    return []


def _places(names: list[str], resolved: Sequence[gemmi.Residue]) -> dict[int, gemmi.Residue]:
    """Find each resolved residue's index in the full sequence."""
    labelled = {(residue.label_seq or 0) - 1: residue for residue in resolved}
    if len(labelled) == len(resolved) and all(0 <= k < len(names) for k in labelled):
        return labelled
    polymer = gemmi.Chain("")
    polymer.append_residues(list(resolved))
    # gemmi opens gaps where the backbone is broken, which settles repeats at a gap's edges.
    alignment = gemmi.align_sequence_to_polymer(
        names, polymer.whole(), gemmi.PolymerType.PeptideL, gemmi.AlignmentScoring("p")
    )
    indices, residues = itertools.count(), iter(resolved)
    steps = "".join(op * int(n) for n, op in re.findall(r"(\d+)(\D)", alignment.cigar_str()))
    pairs = [(next(indices) if s != "D" else -1, s != "I" and next(residues)) for s in steps]
    return {index: residue for index, residue in pairs if index >= 0 and residue is not False}


def _stated_numbers(
    records: Records, subchain: str, given: str, absent: Sequence[int]
) -> list[ResidueId]:
    if not records.block:
        remarks = filter(None, map(_REMARK_465.fullmatch, records.structure.raw_remarks))
        listed = (found for found in remarks if found[2].strip() == given)
        return list(dict.fromkeys(ResidueId(int(x[3].split()[-1]), x[4].upper()) for x in listed))
    columns = ["asym_id", "seq_id", "pdb_seq_num", "pdb_ins_code"]
    scheme = {
        row.str(1): ResidueId(int(row.str(2)), row.str(3).upper())
        for row in records.block.find("_pdbx_poly_seq_scheme.", columns)
        if row.str(0) == subchain and re.fullmatch(r"-?\d{1,9}", row.str(2))
    }
    return [scheme[str(k + 1)] for k in absent if str(k + 1) in scheme]


def _counted_numbers(known: Mapping[int, ResidueId], length: int) -> Iterator[ResidueId]:
    """Number the indices that `known` lacks. A gap without free numbers gets insertion codes."""
    taken = set(known.values())
    indices = sorted(known)
    for before, after in itertools.pairwise([-1, *indices, length]):
        count = after - before - 1
        anchor = known[before].number if before >= 0 else known[after].number - count - 1
        numbers = [ResidueId(anchor + k) for k in range(1, count + 1)]
        if not taken.isdisjoint(numbers):
            codes = (
                "".join(letters)
                for size in itertools.count(1)
                for letters in itertools.product(string.ascii_uppercase, repeat=size)
            )
            inserted = (ResidueId(anchor, code) for code in codes)
            numbers = list(itertools.islice((r for r in inserted if r not in taken), count))
        taken.update(numbers)
        yield from numbers
