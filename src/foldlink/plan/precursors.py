"""Chains cut from one precursor, such as the α and β of complement C3, are one protein."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import gemmi
import numpy as np

from foldlink.core.crosslinks import ONE_PROTEIN, ResidueId
from foldlink.core.names import first_word, short_names
from foldlink.core.structure import amino_acids, from_model, is_amino_acid, site_of
from foldlink.crosslinks.mapping import Fate, LinkMap
from foldlink.crosslinks.match import Match
from foldlink.molecule.subunits import Chain, Conformer, PlannedSubunit
from foldlink.plan.chain_matching import correspond, protein_chains, renumbering
from foldlink.plan.predicted import ReadModel, name_some

_Numbers = dict[str, dict[ResidueId, ResidueId]]  # By each piece's name, as `renumbering` gives.


def with_pieces_joined(models: Sequence[ReadModel]) -> tuple[list[ReadModel], list[str]]:
    """Join the chains of each model that another has as one chain. Also return a notice."""
    uncut, joined = min(models, key=lambda model: len(model.chains)), []
    for model in models:
        for whole in uncut.chains:
            if len(model.chains) > len(uncut.chains) and (pieces := _pieces_of(whole, model)):
                model = _join(model, pieces)
        joined.append(model)
    changed = [new.name for new, old in zip(joined, models, strict=True) if new is not old]
    notice = (
        f"Chains of {name_some(changed)} are pieces of one chain of {uncut.name}, and are joined "
        "and numbered as it is."
    )
    return joined, [notice] * bool(changed)


def _pieces_of(whole: Chain, model: ReadModel) -> _Numbers:
    """Find two or more chains of a model that are separate stretches of another's, in its order."""
    pieces = {c.name: renumbering(c, whole) for c in model.chains if correspond(c, whole).identity}
    numbers = [number for own in pieces.values() for number in own.values()]
    if len(pieces) < 2 or len(set(numbers)) < len(numbers):
        return {}
    return dict(sorted(pieces.items(), key=lambda piece: min(piece[1].values())))


def _join(model: ReadModel, pieces: _Numbers) -> ReadModel:
    """Make one chain of some, under the name of the first, with their ligands after them all."""
    given, name = model.prediction, next(iter(pieces))
    atoms, ligands, order = gemmi.Model(1), [], []
    whole = atoms.add_chain(gemmi.Chain(name))
    for piece, numbers in pieces.items():
        chain = given.structure[0][piece]
        for residue in chain:
            if not is_amino_acid(residue):
                ligands.append(residue)
                continue
            order.append(site := site_of(chain, residue))
            number, code = numbers[site.residue]
            whole.add_residue(residue).seqid = gemmi.SeqId(number, code or " ")
    for number, residue in enumerate(ligands, start=(whole[-1].seqid.num or 0) + 1):
        whole.add_residue(residue).seqid = gemmi.SeqId(number, " ")
    for chain in given.structure[0]:
        if chain.name not in pieces:
            atoms.add_chain(chain)
    row_of = {site: row for row, (site, _) in enumerate(amino_acids(given.structure))}
    rows = [row_of[site] for site in (*order, *(s for s in row_of if s.chain not in pieces))]
    prediction = replace(
        given,
        structure=from_model(atoms),
        plddt=None if given.plddt is None else given.plddt[rows],
        pae=None if given.pae is None else given.pae[np.ix_(rows, rows)],
        chain_pair_iptm=None,
        missing={**given.missing, name: {}},
    )
    return replace(model, prediction=prediction, chains=protein_chains(prediction.structure))


def as_parts_of_proteins(
    mapped: LinkMap, subunits: Sequence[PlannedSubunit]
) -> tuple[LinkMap, list[PlannedSubunit]]:
    """Make one subunit of the chains that are separate stretches of one protein of the tables.

    If they have copies, each model may pair those in its own way. They then stay apart, and are
    named by their stretches, such as "HA 1-328".

    Args:
        mapped: The tables.
        subunits: Each is one chain of the models.
    """
    successors = {unit: unit for unit in subunits}
    copied = {unit.name for unit in subunits if unit.copy}
    for protein, parts in _cleaved(mapped):
        units = [match.subunit for match in parts]
        if any(successors[unit] is not unit for unit in units):
            continue  # Another name of the same protein.
        if copied.isdisjoint(unit.name for unit in units):
            successors |= dict.fromkeys(units, _merge(protein, sorted(units, key=subunits.index)))
            continue
        for match in parts:
            name = f"{protein} {min(_positions(match))}-{max(_positions(match))}"
            successors |= {
                u: replace(u, name=name) for u in subunits if u.name == match.subunit.name
            }
    owners = {chain.name: unit for unit in successors.values() for chain in unit.chains}
    rows = [
        replace(row, fate=Fate.WITHIN)
        if row.link and row.fate == Fate.USED and not row.link.joins(owners)
        else row
        for row in mapped.rows
    ]
    merged = list(dict.fromkeys(successors.values()))
    return replace(mapped.with_subunits(successors), rows=rows), merged


def _cleaved(mapped: LinkMap) -> Iterator[tuple[str, list[Match]]]:
    """Yield each protein that lies on several chains, none of which overlap, with its matches."""
    short = short_names(mapped.proteins)
    for name, matches in mapped.proteins.items():
        parts = [match for match in matches if not match.subunit.copy]
        pairs = list(itertools.combinations(parts, 2))
        apart = all(a.chain is not b.chain and not _positions(a) & _positions(b) for a, b in pairs)
        if pairs and apart and not name.startswith("not "):  # HADDOCK's word for the other chains.
            yield _unnamed(parts[0], mapped) if name == ONE_PROTEIN else short[name], parts


def _unnamed(match: Match, mapped: LinkMap) -> str:
    """Name the protein of a table that names none: by its record in the search, or by its file."""
    headers = [header for header, sequence in mapped.search.records if sequence == match.sequence]
    words = short_names([first_word(header) for header in headers])
    return next(iter(words.values()), match.subunit.file.stem)


def _positions(match: Match) -> set[int]:
    """Return the positions in a table's protein that a chain has."""
    if match.numbering:
        return set(match.numbering.residues)
    return {residue.number - match.offset for residue in match.chain.residues}


def _merge(name: str, units: Sequence[PlannedSubunit]) -> PlannedSubunit:
    atoms = gemmi.Model(1)
    for unit in units:
        atoms.add_chain(unit.conformers[0].structure[0][0])
    return replace(
        units[0],
        name=name,
        chains=tuple(unit.chains[0] for unit in units),
        conformers=(Conformer(name=name, structure=from_model(atoms)),),
    )
