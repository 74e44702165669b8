"""The assembly tier's requests and answers, to and from messages."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from google.protobuf import json_format

from foldlink.core.assembly import (
    Assembly,
    AssemblySettings,
    ImprovisedSettings,
    Method,
    Minimize,
    SymmetryOption,
)
from foldlink.core.crosslinks import Link, Site
from foldlink.core.effort import COMPLEX_MODELS, EFFORTS
from foldlink.core.errors import InputError, blame
from foldlink.core.footprints import Footprints
from foldlink.core.json_records import to_json
from foldlink.core.names import EVERY_NAME
from foldlink.core.splits import format_ranges
from foldlink.core.structure import amino_acids
from foldlink.formats.coordinates import write_mmcif
from foldlink.formats.files import InputFile
from foldlink.formats.modelcif import write_modelcif
from foldlink.molecule.subunits import PlannedSubunit
from foldlink.plan.conformers import with_distinct_conformers
from foldlink.plan.job import (
    Plan,
    read_plan,
    require_resolved,
    with_links,
    with_unlinked,
)
from foldlink.plan.splits import with_splits
from foldlink.v1 import assembly_pb2
from foldlink.wire.chains import Artifacts
from foldlink.wire.em_maps import encode_map_files
from foldlink.wire.footprints import decode_footprints
from foldlink.wire.links import decode_link, encode_site, load_structures
from foldlink.wire.messages import provenance
from foldlink.wire.predicted import RankingCall, decode_predictions
from foldlink.wire.results import encode_evidence
from foldlink.wire.specs import FileSource, decode_options
from foldlink.wire.subunit_details import decode_subunit


@dataclass(frozen=True)
class AssemblyCall:
    """A request's files, read and checked, and the links between their residues."""

    plan: Plan
    links: list[Link]
    files: list[InputFile]
    footprints: Footprints


def decode_settings(request: assembly_pb2.AssembleComplexRequest, plan: Plan) -> AssemblySettings:
    """Read and check how a request, whose subunits are the plan's, wants the search done."""
    options = decode_options(request)
    return options.fill(
        AssemblySettings,
        method=Method(options.method),
        effort=EFFORTS[options.effort],
        improvised=options.fill(ImprovisedSettings),
        symmetry=plan.symmetry,
        minimize=Minimize(options.minimize),
        rosetta=options.engine == "rosetta",
        models=options.models or COMPLEX_MODELS,
    )


def decode_assembly_call(
    request: assembly_pb2.AssembleComplexRequest, store: FileSource
) -> AssemblyCall:
    """Read a request's subunits, and its links, which are given as a table or already mapped."""
    given = load_structures(request, "subunits", store)
    if request.links and given.crosslinks:
        raise InputError("give either a table or links", field="crosslinks")
    if not (request.links or given.crosslinks or given.em_map):
        raise InputError("give either a table or links, or a map", field="crosslinks")
    is_mapped = bool(request.links or request.details)  # With a map, there may be no link.
    if is_mapped and given.binding_sites:
        raise InputError("with links, give binding sites as footprints", field="binding_sites")
    if not is_mapped and request.HasField("footprints"):
        raise InputError("footprints go with links, and not with a table", field="footprints")
    if request.details and (given.crosslinks or given.copies or given.domains or given.rigid):
        raise InputError(
            "details go with links, and not with copies, domains or rigid", field="details"
        )
    group = given.symmetry.group
    if is_mapped:  # Each copy then comes as a file of its own, and not through `copies`.
        given = replace(given, symmetry=SymmetryOption())
    plan = read_plan(replace(given, rigid=[EVERY_NAME]) if request.details else given)
    if not plan.subunits:
        raise InputError("there are no subunits", field="subunits")
    plan = with_unlinked(plan, given)
    links, footprints = plan.restraints(), plan.footprints
    if is_mapped:
        plan = replace(plan, unlinked=_places(request, "unlinked_places"))
        if plan.unlinked and group.size > 1 and not plan.em_map:
            raise InputError("a symmetry takes no unlinked subunits", field="unlinked_places")
        with blame("links", field="links"):
            links = list(map(decode_link, request.links))
            plan = with_links(plan, links)
        footprints = decode_footprints(
            request.footprints, lambda sites: require_resolved(sites, plan)
        )
        places = _places(request, "symmetric_places")
        plan = replace(plan, symmetry=replace(group, subunits=places))
    subunits = plan.subunits
    if request.details:
        subunits = _with_details(subunits, request.details, store)
    else:
        if request.links and (within := [link for link in links if not plan.joins(link)]):
            subunits = with_splits(subunits, within)
        subunits = list(map(with_distinct_conformers, subunits))
    predictions, files = decode_predictions(request.predictions, "predictions", store)
    plan = replace(plan.with_subunits(subunits), predictions=predictions)
    return AssemblyCall(plan, links, [*given.files, *files], footprints)


def _places(request: assembly_pb2.AssembleComplexRequest, field: str) -> tuple[int, ...]:
    """Read a field that lists places among a request's subunits."""
    places = tuple(sorted(set(getattr(request, field))))
    if places and places[-1] >= len(request.subunits):
        raise InputError(f"no subunit has the place {places[-1]}", field=field)
    return places


def _with_details(
    subunits: Sequence[PlannedSubunit],
    details: Sequence[assembly_pb2.SubunitDetails],
    store: FileSource,
) -> list[PlannedSubunit]:
    if len(details) != len(subunits):
        raise InputError(f"{len(subunits)} subunits have {len(details)} details", field="details")
    detailed = []
    for place, subunit in enumerate(subunits):
        field = f"details[{place}]"
        with blame(field, field=field):
            detailed.append(decode_subunit(subunit, details[place], field, store))
    return detailed


def encode_assembly(
    found: Assembly, call: AssemblyCall, settings: AssemblySettings, store: Artifacts
) -> assembly_pb2.AssemblyResult:
    """Store each model as ModelCIF, and describe them."""
    plan = call.plan
    files = [write_modelcif(model.structure, plan.scored_chains, None) for model in found.models]
    answer = _encode_models(found, files, store)
    answer.notices[:0] = plan.notices
    answer.density_files.extend(map(store.put, found.density_files))
    residues = [site for site, _ in amino_acids(found.models[0].structure)]
    chains = {chain.name for chain in found.models[0].structure[0]}
    placed = [unit for unit in plan.placed if unit.chains[0].name in chains]
    answer.divisions.extend(_division(unit, residues) for unit in placed)
    answer.unplaced.extend(subunit.name for subunit in plan.subunits if subunit not in placed)
    answer.provenance.CopyFrom(provenance(found.engine, call.files, seed=settings.seed))
    return answer


def encode_ranking(
    found: Assembly, call: RankingCall, store: Artifacts
) -> assembly_pb2.AssemblyResult:
    """Describe each ranked model. Its file is the one that came, unless a map has moved it."""
    file_of = {id(m.structure): file.data for m, file in zip(call.models, call.files, strict=True)}
    files = [file_of.get(id(m.structure)) or write_mmcif(m.structure) for m in found.models]
    answer = _encode_models(found, files, store)
    answer.provenance.CopyFrom(provenance(found.engine, call.files))
    return answer


def _encode_models(
    found: Assembly, files: Sequence[bytes], store: Artifacts
) -> assembly_pb2.AssemblyResult:
    return assembly_pb2.AssemblyResult(
        complexes=[
            assembly_pb2.Complex(
                structure=store.put(content),
                score=model.score,
                probability=model.probability,
                violated_links=model.violated_links,
                clashes=model.clashes,
                rmsd_to_best=model.rmsd_to_best,
                interface=map(encode_site, model.interface),
                source=model.source,
                conformers=model.conformers,
                evidence=encode_evidence(model.evidence) if model.evidence else None,
            )
            for model, content in zip(found.models, files, strict=True)
        ],
        assessment=json_format.Parse(to_json(found.assessment), assembly_pb2.Assessment()),
        em_map_files=encode_map_files(found.em_map_files, store),
        notices=found.notices,
    )


def _division(subunit: PlannedSubunit, residues: Sequence[Site]) -> assembly_pb2.Division:
    """Write a subunit's split as ranges of a model's `residues`, some of which it may lack."""
    chains = {chain.name for chain in subunit.chains}
    sites = [site for site in residues if site.chain in chains]
    bodies = subunit.split.bodies if subunit.split else (subunit.sites,)
    division = assembly_pb2.Division(
        flexible_segments=format_ranges(set(sites).difference(*bodies), sites)
    )
    for body in bodies:
        division.rigid_bodies.add().extend(format_ranges(body, sites))
    return division
