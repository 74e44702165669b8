"""One IHMCIF entry, from the files of a result folder."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import gemmi
import ihm
import ihm.analysis
import ihm.dataset
import ihm.dumper
import ihm.model
import ihm.protocol

from foldlink.core.errors import InputError
from foldlink.core.structure import alpha_carbons
from foldlink.formats.cif_writer import write_system
from foldlink.formats.files import InputFile
from foldlink.formats.polymers import stated_sequences
from foldlink.results.deposition.binding_sites import binding_site_restraints
from foldlink.results.deposition.em_map import em_map_notices, em_map_restraint
from foldlink.results.deposition.link_table import read_links
from foldlink.results.deposition.metadata import Metadata, to_ascii
from foldlink.results.deposition.molecules import Molecules
from foldlink.results.deposition.restraints import Crosslinks, contact_restraints
from foldlink.results.deposition.states import ModelSet, read_model_sets, state_group
from foldlink.results.methods import METHODS_FILE, engines_of
from foldlink.results.protein_names import in_words
from foldlink.results.ranking import format_probability
from foldlink.results.records import Model
from foldlink.results.result import Result
from foldlink.results.wording.em_map import map_fit
from foldlink.results.wording.states import name_state

# What each tier does, in the order of a job.
_STEPS = {
    "msa": "Homologue search",
    "inference": "Prediction of distances and orientations",
    "folding": "Folding under predicted restraints",
}


class Entry(NamedTuple):
    """An IHMCIF file.

    Attributes:
        content: Its bytes.
        notices: What a depositor should know of it, such as what it still lacks.
        atoms: The number of atoms that it should hold, in all its models.
        links: The number of distinct crosslinks that it should hold.
    """

    content: bytes
    notices: tuple[str, ...]
    atoms: int
    links: int


class _Model(ihm.model.Model):  # type: ignore[misc]
    """A model that makes its atoms as they are written, so that they are never all in memory."""

    def __init__(self, structure: gemmi.Structure, molecules: Molecules, **fields: Any):
        super().__init__(**fields)
        self._structure, self._molecules = structure, molecules
        self.not_modeled_residue_ranges += molecules.gaps(structure)

    def get_atoms(self) -> Iterator[Any]:
        return self._molecules.atoms(self._structure)


def write_ihmcif(result: Result, metadata: Metadata, models: int | None = None) -> Entry:
    """Describe a result for PDB-IHM.

    Args:
        result: A result whose folder is on this machine.
        metadata: What the depositor says of it. Whatever that leaves out stays unknown.
        models: How many of the best models to include, of each state; all by default.

    Raises:
        InputError: The folder lacks a file or was edited, the result has neither crosslinks nor a
            map, or the metadata does not fit it.
    """
    if models is not None and not 1 <= models <= len(result.models):
        raise InputError(f"--models must be from 1 to {len(result.models)}, not {models}")
    _check_data(result, metadata)
    fit = map_fit(result)
    sets, folder = read_model_sets(result, models), result.model_path().parent
    structures = [structure for one in sets for structure in one.structures]
    cas = [alpha_carbons(structure) for structure in structures]
    saved = read_links(InputFile.load(folder / "crosslinks.csv"), result, cas[0])
    linked = {site for link in saved for pair in link.candidates for site in pair}
    sequences = stated_sequences(result.structure())
    molecules = Molecules(result, [one.structures for one in sets], metadata, sequences, linked)
    assembly = ihm.Assembly(molecules.units, name=to_ascii(result.title))
    representation, protocol = molecules.representation(), ihm.protocol.Protocol("Foldlink")
    described = {"assembly": assembly, "protocol": protocol, "representation": representation}
    ensembles = [_ensemble(one, molecules, described) for one in sets]
    groups = [ensemble.model_group for ensemble in ensembles]
    links = Crosslinks(saved, result.crosslink_fates, molecules, cas, metadata.crosslinks)
    assessed = result.assessment.links if result.assessment else ()
    derived = [
        *contact_restraints(assessed, molecules),
        *binding_site_restraints(result, molecules),
    ]
    if fit:
        derived.append(em_map_restraint(result, fit, metadata.em_map, assembly, groups[0]))
    datasets = [links.dataset] if result.crosslink_fates else []
    datasets += [*molecules.starting_data.values(), *(x.dataset for x in derived)]
    has_methods = (folder / METHODS_FILE).is_file()
    methods = InputFile.load(folder / METHODS_FILE).text if has_methods else ""
    _fill_protocol(protocol, result, ensembles, assembly, list(dict.fromkeys(datasets)))

    system = ihm.System(metadata.title or ihm.unknown, model_details=to_ascii(methods) or None)
    system.authors += metadata.authors
    system.entities += dict.fromkeys(unit.entity for unit in molecules.units)
    system.asym_units += molecules.units
    system.restraints += derived
    system.orphan_chem_descriptors += links.reagents.values()
    system.state_groups.append(state_group(result, sets, groups))
    system.ensembles += ensembles
    names = [one.state.name if one.state else "" for one in sets]
    text = write_system(system, _variant(links.dumper(dict(zip(names, ensembles, strict=True)))))
    notices = (
        *_missing_metadata(result, metadata, molecules),
        *links.notices,
        *(em_map_notices(fit) if fit else ()),
        *_missing_records(result, has_methods=has_methods),
    )
    atoms = sum(structure[0].count_atom_sites() for structure in structures)
    return Entry(text.encode(), notices, atoms, len(saved))


def _check_data(result: Result, metadata: Metadata) -> None:
    """Refuse a result without experimental data, and metadata on data that it does not have."""
    if not result.crosslink_fates and not map_fit(result):
        raise InputError(
            "the result has no crosslinks or map, and PDB-IHM takes only models that rest on "
            "experimental data. Its model_1.cif is ModelCIF, which is the format of ModelArchive"
        )
    if metadata.em_map.accession and not map_fit(result):
        raise InputError("the metadata gives em_map.accession, but the job had no map")
    if metadata.crosslinks.model_fields_set and not result.crosslink_fates:
        raise InputError("the metadata describes crosslinks, but the job had none")


def _ensemble(models: ModelSet, molecules: Molecules, described: Mapping[str, Any]) -> Any:
    """Group some models, which are `described` by an assembly, a protocol and a representation."""
    result, name = models.result, "Ranked models"
    if models.state:
        name = to_ascii(f"{name} of {name_state(models.state.name)}")
    group = ihm.model.ModelGroup(
        (
            _Model(structure, molecules, name=_model_name(model), **described)
            for model, structure in zip(result.models, models.structures, strict=False)
        ),
        name=f"{name}, best first",
    )
    group.representatives.append(ihm.model.ModelRepresentative(group[0], "best scoring model"))
    verdict = to_ascii(" ".join(result.verdict))
    return ihm.model.Ensemble(group, len(result.models), name=name, details=verdict)


def _variant(crosslinks: Any) -> type:
    """Choose python-ihm's writers of tables, with another in place of that for crosslinks."""
    others = {
        ihm.dumper._CrossLinkDumper: crosslinks,
        # The IHM one repeats ihm_residues_not_modeled, in an item that IHMCIF 1.28 lacks.
        ihm.dumper._IHMPolySeqSchemeDumper: ihm.dumper._PolySeqSchemeDumper(),
    }

    class Variant(ihm.dumper.IHMVariant):  # type: ignore[misc]
        def get_dumpers(self) -> list[Any]:
            return [others.get(type(one), one) for one in super().get_dumpers()]

    return Variant


def _model_name(model: Model) -> str:
    if model.probability is None:
        return f"Model {model.rank}"
    return to_ascii(f"Model {model.rank}, probability {format_probability(model.probability)}")


def _fill_protocol(
    protocol: Any, result: Result, ensembles: Sequence[Any], assembly: Any, datasets: Sequence[Any]
) -> None:
    """Add a step for each kind of work that the result's stages record."""
    software = ihm.Software(
        name="Foldlink",
        classification="integrative model building",
        description="Protein structures and complexes from sequences and crosslinks",
        location=None,
        version=result.provenance.version,
    )
    names = {tier: name for tier, name in _STEPS.items() if engines_of(result, tier)}
    if result.is_ranking:
        names["assembly"] = "Ranking of given models"
    elif result.assessment:
        names["assembly"] = "Assembly" if result.is_complex else "Search for motions of its parts"
    data = ihm.dataset.DatasetGroup(datasets, name="Experimental data and starting models")
    settings = f"Effort {result.effort}, random seed {result.provenance.seed or 0}"
    for tier, name in names.items():
        step = ihm.protocol.Step(
            assembly,
            data if tier == "assembly" else None,
            method=to_ascii("; ".join(engines_of(result, tier))) or name,
            software=software,
            name=name,
            description=settings + (_describe_terms(result) if tier == "assembly" else ""),
        )
        protocol.steps.append(step)
    if not protocol.steps:  # The stages were not recorded.
        protocol.steps.append(ihm.protocol.Step(assembly, None, "Folding", software=software))
    count = sum(ensemble.num_models for ensemble in ensembles)
    protocol.steps[-1].num_models_end = count
    protocol.steps[-1].multi_state = len(ensembles) > 1
    analysis = ihm.analysis.Analysis()
    shared = {"num_models_end": count, "dataset_group": data, "software": software}
    if not result.assessment:
        details = "The crosslinks were measured in each model"
        last = ihm.analysis.ValidationStep("other", count, details=details, **shared)
    elif result.is_ranking:
        last = ihm.analysis.RescoreStep("energy/score", count, **shared)
    else:
        details = "Weighted poses were clustered; each model stands for one cluster"
        last = ihm.analysis.ClusterStep("RMSD", None, details=details, **shared)
        for ensemble in ensembles:
            ensemble.clustering_method, ensemble.clustering_feature = "Other", "RMSD"
    analysis.steps.append(last)
    protocol.analyses.append(analysis)
    for ensemble in ensembles:
        ensemble.post_process = last


def _describe_terms(result: Result) -> str:
    """Name each term of the score, with its value in model 1, in sentences that follow another."""
    terms = result.assessment.terms if result.assessment else ()
    evidence = result.models[0].evidence
    return to_ascii(
        "".join(
            f". Term {term.name}: {term.description}; log likelihood {evidence[term.name]:.2f} in "
            f"model 1" + f". {term.fit.removesuffix('.')}" * bool(term.fit)
            for term in terms
            if evidence
        )
    )


def _missing_metadata(result: Result, metadata: Metadata, molecules: Molecules) -> Iterator[str]:
    given: dict[str, object] = {"title": metadata.title, "authors": metadata.authors}
    if result.crosslink_fates:
        given["crosslinks.accession"] = metadata.crosslinks.accession
    if map_fit(result):
        given["em_map.accession"] = metadata.em_map.accession
    for unit in result.subunits:
        if unit.placed and unit.kind == "structure":
            given[f"subunits.{unit.name}.accession"] = molecules.starting_data[unit.name].location
    if missing := [key for key, value in given.items() if not value]:
        yield f"Left unknown, since no metadata gives them: {', '.join(missing)}."
    if gapped := [
        unit.strand_id
        for unit in molecules.polymers
        if any(component.id == "UNK" for component in unit.entity.sequence)
    ]:
        yield (
            f"Residues that the models lack are UNK in chain {in_words(gapped)}: give "
            "subunits.NAME.sequence, or chains.CHAIN.sequence."
        )


def _missing_records(result: Result, *, has_methods: bool) -> Iterator[str]:
    if not has_methods:
        yield (
            f"The folder has no {METHODS_FILE}, so the entry has the programs, effort and seed, "
            "but not the other options."
        )
    if not result.assessment:
        yield (
            "Crosslinks restrain a single chain only with --fold-with-links. Without it they only "
            "test the model, which is then not an integrative one."
        )
    elif result.is_complex and not any(unit.rigid_bodies for unit in result.subunits):
        yield "The folder records no rigid bodies, so each subunit is written as one."
    if result.copies and not result.copies.decided:
        yield "The data do not tell the number of copies. The entry has the best trial's models."
    if result.assessment and not result.assessment.confident:
        yield "Model 1 is not a confident answer. The entry carries the verdict."
