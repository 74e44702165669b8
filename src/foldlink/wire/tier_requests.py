"""The requests that a job sends to the tiers, from its JobSpec and its plan.

Equal requests are computed once, so none holds a name or a title that does not change its answer.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from foldlink.core.conservation import conservation
from foldlink.core.sequence import Sequence as ProteinSequence
from foldlink.crosslinks.mapping import Fate
from foldlink.formats.alignments import read_alignment, write_a3m
from foldlink.formats.fasta import write_fasta
from foldlink.formats.files import InputFile
from foldlink.molecule.subunits import Conformer, PlannedSubunit
from foldlink.plan.conformers import with_distinct_conformers
from foldlink.plan.decoys import refinement_threshold
from foldlink.plan.folding import distinct_chains
from foldlink.plan.homologues import with_conservation
from foldlink.plan.job import Plan
from foldlink.plan.splits import split_subunit
from foldlink.v1 import assembly_pb2, crosslinks_pb2, folding_pb2, inference_pb2, job_pb2, msa_pb2
from foldlink.v1.common_pb2 import EFFORT_STANDARD, Input
from foldlink.wire.chains import (
    Artifacts,
    ChainTask,
    FoldedChain,
    StoredAlignment,
    rename_query,
    subunit_structure,
)
from foldlink.wire.em_maps import add_em_map
from foldlink.wire.folding import encode_chain_link
from foldlink.wire.footprints import encode_footprints
from foldlink.wire.links import encode_link
from foldlink.wire.messages import decode_effort
from foldlink.wire.predicted import encode_predictions
from foldlink.wire.results import decode_maps
from foldlink.wire.subunit_details import encode_subunit

_QUERY = "query"  # What the tiers know every chain as.


def chain_tasks(spec: job_pb2.JobSpec, plan: Plan, store: Artifacts) -> list[ChainTask]:
    """List a job's distinct chains to fold, and store the sequence and the MSAs of each."""
    tasks = []
    for chain in distinct_chains(
        plan, single_sequence=spec.single_sequence, with_links=spec.fold_with_links
    ):
        subunit, alignments = chain.subunit, []
        for label, msa in (*filter(None, [chain.own_alignment]), *subunit.candidates):
            a3m = store.put(rename_query(write_a3m(msa), _QUERY))
            alignments.append(StoredAlignment(label, a3m.name, len(msa.rows)))
        task = ChainTask(
            title=f"{subunit.name} [{subunit.chains[0].name}]",
            residues=subunit.residues,
            subunits=chain.indices,
            fasta=store.put(write_fasta(ProteinSequence(_QUERY, chain.sequence))).name,
            alignments=alignments,
            search=chain.own_alignment is None,
            refine_above=refinement_threshold(
                decode_effort(spec.effort), subunit.residues, requested=spec.refine
            ),
            links=list(map(encode_chain_link, chain.links)),
        )
        tasks.append(task)
    return tasks


def search_request(spec: job_pb2.JobSpec, task: ChainTask) -> msa_pb2.BuildAlignmentRequest:
    return msa_pb2.BuildAlignmentRequest(
        query=Input(artifact=task.fasta),
        database=spec.database,
        metagenomic_database=spec.metagenomic_database,
    )


def geometry_request(
    spec: job_pb2.JobSpec, alignments: Sequence[StoredAlignment]
) -> inference_pb2.PredictGeometryRequest:
    """Ask for a chain's geometry, from the best of one or more MSAs."""
    first, *others = (Input(filename=msa.label, artifact=msa.artifact) for msa in alignments)
    if not others:
        first.filename = "the only one"
    return inference_pb2.PredictGeometryRequest(
        alignment=first, candidates=others, effort=spec.effort or EFFORT_STANDARD, crop=spec.crop
    )


def decoys_request(
    spec: job_pb2.JobSpec, task: ChainTask, geometry: Input
) -> folding_pb2.FoldDecoysRequest:
    """Leave out which decoys to fold."""
    return folding_pb2.FoldDecoysRequest(
        sequence=Input(artifact=task.fasta),
        geometry=geometry,
        seed=spec.seed,
        engine=spec.engine,
        restraints=spec.restraints,
        links=task.links,
    )


def refine_request(
    spec: job_pb2.JobSpec, task: ChainTask, geometry: Input
) -> folding_pb2.RefineDecoysRequest:
    """Leave out the pool, and which hybrids to make."""
    return folding_pb2.RefineDecoysRequest(
        geometry=geometry,
        seed=spec.seed,
        engine=spec.engine,
        restraints=spec.restraints,
        links=task.links,
    )


def relax_request(
    spec: job_pb2.JobSpec, task: ChainTask, geometry: Input
) -> folding_pb2.RelaxStructureRequest:
    """Leave out the structures to relax, and their peers."""
    return folding_pb2.RelaxStructureRequest(
        geometry=geometry,
        seed=spec.seed,
        engine=spec.engine,
        restraints=spec.restraints,
        links=task.links,
    )


def assembly_request(
    spec: job_pb2.JobSpec, plan: Plan, chains: Sequence[FoldedChain], store: Artifacts
) -> assembly_pb2.AssembleComplexRequest:
    """Give the assembly tier the placed subunits and their links, under the models' chain names.

    The links are already mapped, so the tier reads no table. Each conformer is stored as ModelCIF.
    The subunits are already split into rigid bodies, so no PAE travels.
    """
    request = assembly_pb2.AssembleComplexRequest(
        links=_encode_restraints(plan),
        footprints=encode_footprints(plan.footprints),
        predictions=encode_predictions(plan.predictions, store),
        unlinked_places=plan.unlinked_places,
        assembly=spec.assembly,
        engine=spec.engine,
        models=spec.models,
        effort=spec.effort,
        seed=spec.seed,
    )
    add_em_map(request, plan.planned_map, store)
    if spec.assembly.symmetric_subunits:  # The tier knows the subunits by place, not by name.
        request.assembly.ClearField("symmetric_subunits")
    if len(plan.symmetry.subunits) < len(plan.placed):
        request.symmetric_places.extend(plan.symmetry.subunits)
    for subunit in plan.placed:
        index = plan.subunits.index(subunit)
        modelled = subunit if subunit.structure else _as_folded(plan, index, chains, store)
        file, details = encode_subunit(
            with_distinct_conformers(modelled), f"subunit {index + 1}.cif", store
        )
        request.subunits.append(file)
        request.details.append(details)
    return request


def _as_folded(
    plan: Plan, index: int, chains: Sequence[FoldedChain], store: Artifacts
) -> PlannedSubunit:
    """Give a folded chain its models as conformers, and split it by its predicted distances."""
    chain = next(chain for chain in chains if index in chain.subunits)
    conformers = tuple(
        Conformer(name=f"model {k + 1}", structure=subunit_structure(plan, index, chains, store, k))
        for k in range(len(chain.models))
    )
    subunit = replace(plan.subunits[index], conformers=conformers)
    if chain.chosen_alignment and len(plan.placed) - len(plan.unlinked_places) == 2:
        msa = read_alignment(InputFile("chosen.a3m", store.get(chain.chosen_alignment.artifact)))
        subunit = with_conservation(subunit, msa.rows[0], conservation(msa.encode()))
    if subunit.rigid:
        return subunit
    maps = decode_maps(store.get(chain.maps))
    return replace(subunit, split=split_subunit(subunit, plan.links(Fate.WITHIN), maps))


def has_restraints_of(
    request: assembly_pb2.AssembleComplexRequest | assembly_pb2.RankModelsRequest, plan: Plan
) -> bool:
    """Say whether a request has the plan's footprints, and its links' lines, sites and bounds."""
    footprints = encode_footprints(plan.footprints) or crosslinks_pb2.Footprints()
    has_links = _comparable(request.links) == _comparable(_encode_restraints(plan))
    return has_links and request.footprints == footprints


def _encode_restraints(plan: Plan) -> list[crosslinks_pb2.Link]:
    return [encode_link(link) for link in plan.restraints()]


def _comparable(links: Iterable[crosslinks_pb2.Link]) -> set[tuple[object, ...]]:
    def sites(pair: crosslinks_pb2.SitePair) -> frozenset[tuple[str, str]]:
        return frozenset((site.chain, site.residue) for site in (pair.first, pair.second))

    return {(link.line, link.max_distance, frozenset(map(sites, link.pairs))) for link in links}
