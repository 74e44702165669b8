"""Everything that a result folder is written from."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import gemmi

from foldlink.core.arrays import Floats
from foldlink.core.assembly import Density, MeasuredLink
from foldlink.core.crosslinks import Naming, Site
from foldlink.core.em_map import EmMapFiles
from foldlink.core.sequence import Alignment
from foldlink.crosslinks.mapping import MappedRow
from foldlink.formats.coordinates import fits_pdb
from foldlink.formats.modelcif import write_modelcif
from foldlink.formats.polymers import Sequences
from foldlink.options.declarations import Options
from foldlink.plan.job import Plan
from foldlink.results.links import ModelLink
from foldlink.results.records import AlignmentSummary, Provenance
from foldlink.results.result_data import ResultData
from foldlink.results.sequences import job_sequences


@dataclass(frozen=True, kw_only=True)
class Prediction:
    """How a chain's geometry was predicted.

    Attributes:
        provenance: The network's model and weights, and the device.
        alignments: The alignments that were chosen among.
        uncalibrated: The weights are not the authors' release.
        cropped: The chain was predicted in overlapping crops.
    """

    provenance: Provenance = field(default_factory=Provenance)
    alignments: tuple[AlignmentSummary, ...] = ()
    uncalibrated: bool = False
    cropped: bool = False


@dataclass(frozen=True, kw_only=True)
class FoldedSubunit:
    """A subunit that Foldlink folded.

    Attributes:
        name: The subunit's name.
        sequence: Its one-letter codes.
        structure: Its best model, with confidence from 0 to 100 as B-factors.
        alignment: The alignment that it was folded from; None if the job brought its own geometry.
        maps: (n_residues, n_residues) contact probabilities above the diagonal, and predicted
            Cβ distances in Å below it.
        prediction: How its geometry was predicted; None if the job brought its own.
        contact_probability: The mean probability of its likeliest contacts.
        decoys: How many decoys were folded.
        hybrids: How many hybrids its refinement made; 0 if it was not refined.
        agreement: How well the best model agrees with other decoys, from 0 to 1.
        estimated_tm_score: That of the best model.
    """

    name: str
    sequence: str
    structure: gemmi.Structure
    alignment: Alignment | None
    maps: Floats
    prediction: Prediction | None
    contact_probability: float
    decoys: int
    hybrids: int = 0
    agreement: float
    estimated_tm_score: float


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """A result, together with the atoms and the rows that its files hold.

    Attributes:
        plan: The job's subunits and mapped crosslinks.
        result: The content of result.json.
        models: The structure of each model, best first.
        alpha_carbons: For each model, the (3,) position of each residue's Cα atom, Å.
        links: For each model, each distinct crosslink and then each contact.
        interfaces: For each model, the residues of its interfaces.
        folded: The subunits that were folded, without their copies.
        density_files: The MRC file of each of the assessment's densities.
        em_map_files: Any map, and the density that model 1 leaves unexplained.
        input_names: The name of each input's file, by its role in the provenance's digests.
        options: The job's options, without their files. None for one pair of a screen.
        states: The result of each of the job's states, if they have folders of their own.
    """

    plan: Plan
    result: ResultData
    models: Sequence[gemmi.Structure]
    alpha_carbons: Sequence[dict[Site, Floats]]
    links: Sequence[list[ModelLink]]
    interfaces: Sequence[Sequence[Site]]
    folded: Sequence[FoldedSubunit]
    density_files: Sequence[bytes] = ()
    em_map_files: EmMapFiles | None = None
    input_names: Mapping[str, str] = field(default_factory=dict)
    options: Options | None = None
    states: Sequence["Outcome"] = ()

    @property
    def rows(self) -> list[MappedRow]:
        """Every row of every crosslink table."""
        return self.plan.crosslinks.rows if self.plan.crosslinks else []

    @property
    def densities(self) -> list[tuple[Density, bytes]]:
        """Each localization density, with its file."""
        described = self.result.assessment.densities if self.result.assessment else ()
        return list(zip(described, self.density_files, strict=True))

    @property
    def best_links(self) -> list[ModelLink]:
        """The links as measured in model 1."""
        return self.links[0]

    @functools.cached_property
    def has_pdb_files(self) -> bool:
        """Whether the PDB format can hold the models. If not, they are written as mmCIF only."""
        return all(map(fits_pdb, self.models))

    @functools.cached_property
    def naming(self) -> dict[str, Naming]:
        """How each table names its proteins, by the table's name."""
        tables = self.plan.crosslinks.tables if self.plan.crosslinks else []
        return {matched.table.file: matched.table.naming for matched in tables}

    def modelcif(self, rank: int) -> bytes:
        """Write the model of a rank, from 1, with the job's sequences."""
        tm_score = self.result.models[rank - 1].estimated_tm_score
        return write_modelcif(
            self.models[rank - 1], self.plan.scored_chains, tm_score, self._sequences
        )

    def measured(self, mapped: MappedRow) -> ModelLink | None:
        """Return a row's link in model 1, or None if the row is not counted."""
        return self._measured.get((mapped.row.file, mapped.row.line))

    def assessed(self, mapped: MappedRow) -> MeasuredLink | None:
        """Return what assembly found of a row's link, if anything."""
        return self._assessed.get((mapped.row.file, mapped.row.line))

    @functools.cached_property
    def _sequences(self) -> Sequences:
        return job_sequences(self.plan)

    @functools.cached_property
    def _measured(self) -> dict[tuple[str, int], ModelLink]:
        return {(found.link.file, found.link.line): found for found in self.best_links}

    @functools.cached_property
    def _assessed(self) -> dict[tuple[str, int], MeasuredLink]:
        links = self.result.assessment.links if self.result.assessment else ()
        return {(link.file, link.line): link for link in links}


def table_names(plan: Plan) -> list[str]:
    """Return the names of a job's crosslink tables, in order."""
    rows = plan.crosslinks.rows if plan.crosslinks else []
    return list(dict.fromkeys(mapped.row.file for mapped in rows))
