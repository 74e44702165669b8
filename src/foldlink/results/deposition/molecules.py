"""The entities of a result's models, their atoms, and how each part was represented."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import gemmi
import ihm
import ihm.dataset
import ihm.location
import ihm.model
import ihm.reference
import ihm.source
import ihm.startmodel
from ihm.representation import AtomicSegment, Representation

from foldlink.core.crosslinks import ResidueId, Site
from foldlink.core.errors import InputError
from foldlink.core.splits import range_ends
from foldlink.core.states import STATES_FOLDER
from foldlink.core.structure import from_model, site_of
from foldlink.formats.modelcif import STANDARD_COMPONENTS, asym_units, label_molecules, runs
from foldlink.formats.polymers import Sequences
from foldlink.results.candidates import place_of, read_sites
from foldlink.results.deposition.metadata import (
    Metadata,
    ProteinMetadata,
    SubunitMetadata,
    to_ascii,
)
from foldlink.results.protein_names import ProteinNames
from foldlink.results.records import SubunitSummary
from foldlink.results.result import Result

_LOCATIONS = {
    "PDB": ihm.location.PDBLocation,
    "AlphaFoldDB": ihm.location.AlphaFoldDBLocation,
    "ModelArchive": ihm.location.ModelArchiveLocation,
}
_NUCLEIC_ACIDS = {ihm.DNAChemComp: "DNA", ihm.RNAChemComp: "RNA"}


class Molecules:
    """The chains and ligands that any of the models has, as python-ihm describes them.

    Attributes:
        units: Each polymer and ligand.
        residues: The polymer and sequence position of each residue that is modelled or linked.
        starting_data: The dataset of each subunit's starting model, by the subunit's name.
    """

    def __init__(
        self,
        result: Result,
        states: Sequence[Sequence[gemmi.Structure]],
        metadata: Metadata,
        sequences: Sequences,
        linked: Iterable[Site],
    ):
        """Describe the models of all `states`, with their `sequences` and the `linked` residues."""
        self._result = result
        self._subunit_of = {c: unit for unit in result.subunits for c in unit.chains if unit.placed}
        self._given = {
            unit.name: metadata.subunits.get(unit.name, SubunitMetadata())
            for unit in self._subunit_of.values()
        }
        if unknown := metadata.subunits.keys() - self._given.keys():
            raise InputError(
                f"the metadata describes {min(unknown)!r}, but the models' subunits are "
                f"{', '.join(self._given)}"
            )
        gathered = _union(states)
        self._modelled = {site_of(chain, residue) for chain in gathered for residue in chain}
        absent = {
            site._replace(chain=copy) for site in linked for copy in self.copies(site.chain)
        } - self._modelled
        for site in sorted(absent):
            if not site.residue.insertion_code and (chain := gathered.find_chain(site.chain)):
                _add_missing(chain, site.residue.number)
        whole = from_model(gathered)
        described = self._chain_metadata(metadata.chains, [chain.name for chain in whole[0]])
        # The depositor's sequence takes the place of one that it contradicts.
        agreeing = {
            name: [x for x in sequences.get(name, ()) if x.letters in (own.sequence or x.letters)]
            for name, own in described.items()
        }
        by_label = asym_units(label_molecules(whole, agreeing))
        self.units = list(by_label.values())
        self._places, counts = {}, Counter[str]()
        for chain in whole[0]:
            for residue in chain:
                unit = by_label[residue.subchain]
                counts[residue.subchain] += 1  # The sugars of a glycan count from 1.
                position = residue.label_seq if unit.entity.is_polymeric() else None
                self._places[_key(chain, residue)] = unit, position or counts[residue.subchain]
        self.residues = {site: place for (site, name), place in self._places.items() if not name}
        for site in absent:  # Those that the numbers have no room for, such as 54+3.
            number, count = place_of(site.residue)
            unit, position = self.residues.get(Site(site.chain, ResidueId(number)), (None, 0))
            if unit and unit.auth_seq_id_map.get(position + count) == (ihm.unknown, None):
                self.residues[site] = unit, position + count
        self._describe_entities(described, metadata.chains)
        self.starting_data = {
            unit.name: _starting_dataset(unit, self._given[unit.name])
            for unit in self._subunit_of.values()
            if result.assessment
        }

    @property
    def polymers(self) -> list[Any]:
        """The units that are chains."""
        return [unit for unit in self.units if unit.entity.is_polymeric()]

    def copies(self, chain: str) -> list[str]:
        """Name the chains that a table cannot tell from this one: itself, and its copies."""
        if not (own := self._subunit_of.get(chain)):
            return [chain]
        index = own.chains.index(chain)
        return [u.chains[index] for u in self._result.subunits if u.placed and u.name == own.name]

    def atoms(self, model: gemmi.Structure) -> Iterator[Any]:
        """Yield a model's atoms."""
        for chain in model[0]:
            for residue in chain:
                unit, position = self._places[_key(chain, residue)]
                seq_id = None if unit.entity.type == "non-polymer" else position
                for atom in residue:
                    yield ihm.model.Atom(
                        unit,
                        seq_id,
                        atom.name,
                        atom.element.name.upper(),
                        *atom.pos.tolist(),
                        het=residue.het_flag == "H",
                        biso=atom.b_iso,
                        occupancy=atom.occ,
                    )

    def gaps(self, model: gemmi.Structure) -> Iterator[Any]:
        """Yield the ranges of residues that a model has no atoms for."""
        present: dict[Any, set[int]] = {unit: set() for unit in self.units}
        for chain in model[0]:
            for residue in chain:
                unit, position = self._places[_key(chain, residue)]
                present[unit].add(position)
        for unit in self.polymers:
            labels = [k in present[unit] for k in range(1, len(unit.entity.sequence) + 1)]
            for is_present, first, last in runs(labels):
                if not is_present:
                    yield ihm.model.NotModeledResidueRange(unit, first, last)

    def representation(self) -> Any:
        """Divide each chain into its rigid and flexible segments, each with its starting model."""
        # For each residue: whether it is rigid, and its part's name. None stands for a gap.
        parts: dict[Any, list[tuple[bool, str] | None]] = {
            unit: [None] * len(unit.entity.sequence) for unit in self.polymers
        }
        for unit, position in (self.residues[s] for s in self.residues.keys() & self._modelled):
            rigid = bool(self._result.assessment)  # Or a chain was folded, every residue free.
            parts[unit][position - 1] = rigid, self._name(unit)
        for subunit in self._subunit_of.values():
            named = [(subunit.flexible_segments, (False, "Flexible segment"))]
            for number, body in enumerate(subunit.rigid_bodies, start=1):
                name = f"Rigid body {number} of {to_ascii(subunit.name)} ({subunit.chains[0]})"
                named.append((body, (True, name)))
            for ranges, part in named:
                for ends in (read_sites(" ".join(range_ends(one))) for one in ranges):
                    if all(end in self.residues for end in ends):
                        (unit, first), (_, last) = (self.residues[end] for end in ends)
                        for k in range(first - 1, last):
                            parts[unit][k] = parts[unit][k] and part  # A gap stays one.
        segments = []
        for unit in self.units:
            if unit not in parts:
                segments.append(AtomicSegment(unit, rigid=True))
                continue
            start = self._starting_model(unit)
            for found, first, last in runs(parts[unit]):
                if found:
                    rigid, name = found
                    segments.append(AtomicSegment(unit(first, last), rigid, start, name))
        return Representation(segments)

    def _name(self, unit: Any) -> str:
        subunit = self._subunit_of.get(unit.strand_id)
        return to_ascii(subunit.name if subunit else f"Chain {unit.strand_id}")

    def _starting_model(self, polymer: Any) -> Any:
        subunit = self._subunit_of.get(polymer.strand_id)
        if not subunit or subunit.name not in self.starting_data:
            return None
        given = self._given[subunit.name]
        if given.chains and len(given.chains) != len(subunit.chains):
            raise InputError(
                f"subunits.{subunit.name}.chains needs a name for each of its chains, "
                f"{', '.join(subunit.chains)}"
            )
        chain = "A" if given.database == "AlphaFoldDB" else self.copies(polymer.strand_id)[0]
        if given.chains:
            chain = given.chains[subunit.chains.index(polymer.strand_id)]
        numbers = polymer.auth_seq_id_map.items()
        offset = next(k - number for k, (number, _) in numbers if number is not ihm.unknown)
        dataset = self.starting_data[subunit.name]
        return ihm.startmodel.StartingModel(polymer, dataset, chain, offset=offset)

    def _chain_metadata(
        self, chains: Mapping[str, ProteinMetadata], names: Sequence[str]
    ) -> dict[str, ProteinMetadata]:
        """Return what is said of each chain: of itself or a copy, or else of its subunit."""
        if unknown := chains.keys() - set(names):
            raise InputError(f"the metadata describes chain {min(unknown)!r}, which no model has")
        return (
            dict.fromkeys(names, ProteinMetadata())
            | {name: self._given[unit.name] for name, unit in self._subunit_of.items()}
            | {copy: given for name, given in chains.items() for copy in self.copies(name)}
        )

    def _describe_entities(
        self, of_chain: Mapping[str, ProteinMetadata], chains: Mapping[str, ProteinMetadata]
    ) -> None:
        """Name each entity, and complete it from its sequence if the metadata has that."""
        names, completed = ProteinNames(self._result.subunits), set()
        for unit in reversed(self.units):  # An entity of several subunits is named for the first.
            entity, chain = unit.entity, unit.strand_id
            entity.source = ihm.source.Source()  # Or the library calls it recombinant.
            if not entity.is_polymeric():
                entity.description = "-".join(one.id for one in entity.sequence)
                continue
            subunit, given = self._subunit_of.get(chain), of_chain[chain]
            kind = _NUCLEIC_ACIDS.get(type(entity.sequence[0]))
            if given.sequence and not kind and _complete(entity, given.sequence, given.uniprot):
                completed.add(given)
            if given.description and not isinstance(given, SubunitMetadata):
                entity.description = given.description
            elif kind or not subunit:  # A ranked model may have chains of no subunit.
                entity.description = to_ascii(f"{kind or 'Protein'}, chain {chain}")
            else:
                name = given.description or to_ascii(names.protein(chain))
                is_own = len(subunit.chains) == 1 or (
                    chain in subunit.proteins and not given.description
                )
                entity.description = name if is_own else f"{name}, chain {to_ascii(chain)}"
        for table, described in (("subunits", self._given), ("chains", chains)):
            for name, one in described.items():
                if one.sequence and one not in completed:
                    raise InputError(
                        f"{table}.{name}.sequence does not contain the residues that the models "
                        "have; give the sequence of the construct that was modelled"
                    )
        # Chains that differed only in their gaps are now one entity.
        distinct: dict[Any, Any] = {}
        for unit in self.units:
            unit.entity = distinct.setdefault(unit.entity, unit.entity)


def _key(chain: gemmi.Chain, residue: gemmi.Residue) -> tuple[Site, str]:
    """Identify a residue in every model. A ligand may have the number of an amino acid."""
    is_polymer = residue.entity_type == gemmi.EntityType.Polymer
    return site_of(chain, residue), "" if is_polymer else residue.name


def _union(states: Sequence[Sequence[gemmi.Structure]]) -> gemmi.Model:
    """Gather the residues of all models: conformers and given models can differ in theirs."""
    # The best of every state come first, since no choice of --models leaves those out.
    ranked = [pair for models in states for pair in enumerate(models, start=1)]
    (_, first), *others = sorted(ranked, key=lambda pair: pair[0])
    whole = first[0].clone()
    for rank, model in others:
        for chain in model[0]:
            gathered = whole.find_chain(chain.name) or whole.add_chain(gemmi.Chain(chain.name))
            known = {_key(chain, one): (k, one.name) for k, one in enumerate(gathered)}
            after, added = -1, 0
            for residue in chain:
                if (key := _key(chain, residue)) not in known:
                    added += 1
                    gathered.add_residue(residue, after + added)
                    continue
                after, name = known[key]
                if name != residue.name and rank == 1:
                    raise InputError(
                        f"{key[0]} is {name} in one state and {residue.name} in another, and an "
                        f"entry has one sequence; deposit each folder in {STATES_FOLDER}/ alone"
                    )
                if name != residue.name:
                    raise InputError(
                        f"{key[0]} is {residue.name} in model {rank} and {name} in a better one, "
                        f"and an entry has one sequence; give --models {rank - 1}"
                    )
    return whole


def _add_missing(chain: gemmi.Chain, number: int) -> None:
    """Give a chain an unknown residue without atoms, unless it has one of that number."""
    polymer = [k for k, one in enumerate(chain) if one.entity_type == gemmi.EntityType.Polymer]
    numbers = {k: chain[k].seqid.num or 0 for k in polymer}
    if number not in numbers.values():
        residue = gemmi.Residue()
        residue.name, residue.seqid = "UNK", gemmi.SeqId(number, " ")
        residue.entity_type = gemmi.EntityType.Polymer
        chain.add_residue(residue, max((k + 1 for k in polymer if numbers[k] < number), default=0))


def _complete(entity: Any, sequence: str, uniprot: str | None) -> bool:
    """Name an entity's unknown residues, if the others lie in `sequence`, and say if they do."""
    known = [(k, one.code_canonical) for k, one in enumerate(entity.sequence) if one.id != "UNK"]
    starts = range(len(sequence) - len(entity.sequence) + 1)
    fitting = (s for s in starts if all(code in (sequence[s + k], "X") for k, code in known))
    if (start := next(fitting, None)) is None:
        return False
    alphabet = ihm.LPeptideAlphabet()
    entity.sequence = tuple(
        STANDARD_COMPONENTS[alphabet[sequence[start + k]].id] if one.id == "UNK" else one
        for k, one in enumerate(entity.sequence)
    )
    if uniprot:
        reference = ihm.reference.UniProtSequence(uniprot, uniprot, sequence)
        last = start + len(entity.sequence)
        reference.alignments.append(ihm.reference.Alignment(db_begin=start + 1, db_end=last))
        entity.references = [reference]
    return True


def _starting_dataset(subunit: SubunitSummary, given: SubunitMetadata) -> Any:
    location = _LOCATIONS[given.database](given.accession) if given.database else None
    name = to_ascii(subunit.name)
    if subunit.kind != "structure":
        return ihm.dataset.DeNovoModelDataset(location, f"{name}, folded by Foldlink")
    if given.database == "PDB":
        return ihm.dataset.PDBDataset(location, f"Structure of {name}")
    if given.database or subunit.mean_confidence is not None:
        return ihm.dataset.DeNovoModelDataset(location, f"Predicted model of {name}")
    # B-factors that are not confidence do not prove that a structure was measured.
    return ihm.dataset.Dataset(None, f"Structure of {name}, of unstated origin")
