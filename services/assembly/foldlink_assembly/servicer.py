"""AssemblyService."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import gemmi
import grpc

from foldlink.core.crosslinks import Link
from foldlink.core.effort import COMPLEX_MODELS
from foldlink.core.engines import installed_engines, require_engine
from foldlink.core.errors import InputError, blame
from foldlink.core.limits import MAX_MODELS, require_at_most
from foldlink.core.machine import memory_bytes
from foldlink.core.progress import Progress
from foldlink.core.structure import alpha_carbons
from foldlink.crosslinks.mapping import Fate
from foldlink.formats.files import InputFile
from foldlink.formats.modelcif import write_modelcif
from foldlink.plan.estimate import require_memory, tier_needs
from foldlink.plan.job import Plan, Request, read_plan, with_links
from foldlink.runtime.artifacts import ArtifactStore
from foldlink.runtime.host import Host
from foldlink.runtime.slots import Slots
from foldlink.v1 import assembly_pb2, assembly_pb2_grpc, common_pb2
from foldlink.v1.crosslinks_pb2 import ScoredCrosslink
from foldlink.wire.enums import from_enum
from foldlink.wire.links import (
    decode_link,
    encode_pair,
    encode_site,
    load_request,
    load_sequences,
)
from foldlink.wire.messages import decode_effort, decode_engine, list_engines, provenance
from foldlink.wire.specs import improvised_settings, to_table_options
from foldlink_assembly.assembly import SUSPECT_FROM, Assembly, assemble
from foldlink_assembly.improvised import Improvised
from foldlink_assembly.search import Search
from foldlink_assembly.solvent import Solvent

_ALL_PRUNED = (
    "Every run clashed badly or violated too many crosslinks; these are the least bad. Check the "
    "table's residue numbers, and whether the links can all come from one arrangement."
)


def register(host: Host) -> str:
    assembly_pb2_grpc.add_AssemblyServiceServicer_to_server(AssemblyServicer(host), host.server)
    return "foldlink.v1.AssemblyService"


class AssemblyServicer(assembly_pb2_grpc.AssemblyServiceServicer):
    def __init__(self, host: Host) -> None:
        self._host = host
        self._slots = Slots(host, "assembly")
        self._cores = ThreadPoolExecutor(host.settings.threads)  # The kernel releases the GIL.

    def AssembleComplex(
        self, request: assembly_pb2.AssembleComplexRequest, context: grpc.ServicerContext
    ) -> Iterator[assembly_pb2.AssembleComplexResponse]:
        def work(store: ArtifactStore, progress: Progress) -> assembly_pb2.AssemblyResult:
            require_at_most(request.models, MAX_MODELS, "models", field="models")
            settings, wanted = _decode_search(request), request.models or COMPLEX_MODELS
            require_engine(decode_engine(request.engine), installed_engines())
            files = load_request(request, "subunits", store)
            plan, links = _plan(request, files)
            for _, needed in tier_needs(plan, "assembly"):
                require_memory("assembly", needed, memory_bytes(self._host.settings))
            joining = [link for _, link in links if plan.joins(link)]
            found = assemble(
                [subunit.structure for subunit in plan.placed if subunit.structure],
                [subunit.predicted for subunit in plan.placed],
                joining,
                settings,
                models=wanted,
                minimize=from_enum(assembly_pb2.Minimize, request.assembly.minimize or 1),
                rosetta=request.engine == common_pb2.ENGINE_ROSETTA,
                progress=progress,
                cores=self._cores,
            )
            notices = plan.notices + [_ALL_PRUNED] * found.all_pruned
            if len(found.solutions) < wanted:
                notices.append(f"{len(found.solutions)} distinct poses were found, not {wanted}.")
            return assembly_pb2.AssemblyResult(
                complexes=self._encode_complexes(store, plan, found, joining),
                assessment=self._assess(plan, found, links, progress),
                notices=notices,
                unplaced=[subunit.name for subunit in plan.subunits if subunit not in plan.placed],
                provenance=provenance(found.engine, files.files, seed=request.seed),
            )

        return self._slots.stream(context, assembly_pb2.AssembleComplexResponse, work)

    def ScoreCrosslinks(
        self, request: assembly_pb2.ScoreCrosslinksRequest, context: grpc.ServicerContext
    ) -> assembly_pb2.ScoreCrosslinksResponse:
        store = self._host.store(context)
        files = Request(
            inputs=[_require_structure(store.read(request.structure, "structure"))],
            crosslinks=store.read(request.crosslinks, "crosslinks"),
            table=to_table_options(request, load_sequences(request.table_options, store)),
        )
        plan, progress = read_plan(files), Progress()
        context.add_callback(progress.cancel)
        assert plan.crosslinks
        assert plan.subunits[0].structure
        rows = plan.crosslinks.rows
        measured = self._measure(
            plan.subunits[0].structure, [r.link for r in rows if r.link], progress
        )
        scored = [ScoredCrosslink(line=row.row.line, fate=row.fate) for row in rows]
        for entry, row in zip(scored, rows, strict=True):
            if row.link:
                entry.MergeFrom(measured[row.link])
        return assembly_pb2.ScoreCrosslinksResponse(
            crosslinks=scored, notices=plan.notices, provenance=provenance("foldlink", files.files)
        )

    def ListEngines(
        self, request: common_pb2.ListEnginesRequest, context: grpc.ServicerContext
    ) -> common_pb2.ListEnginesResponse:
        return list_engines()

    def _encode_complexes(
        self, store: ArtifactStore, plan: Plan, found: Assembly, links: list[Link]
    ) -> Iterator[assembly_pb2.Complex]:
        for model, score, probability, rmsd_to_best in found.solutions:
            ca = alpha_carbons(model.structure)
            yield assembly_pb2.Complex(
                structure=store.put(write_modelcif(model.structure, plan.scored_chains, None)),
                score=score,
                probability=probability,
                violated_links=sum(not link.chosen and not link.is_met(ca) for link in links),
                clashes=model.clashes,
                rmsd_to_best=rmsd_to_best,
                interface=map(encode_site, model.interface),
            )

    def _assess(
        self, plan: Plan, found: Assembly, links: list[tuple[int, Link]], progress: Progress
    ) -> assembly_pb2.Assessment:
        assessment = assembly_pb2.Assessment(
            confident=not found.doubts,
            doubts=found.doubts,
            rivals=found.rivals.number,
            farthest_rival=round(found.rivals.farthest, 1),
        )
        for k, subunit in enumerate(plan.placed):
            assessment.placements.add(
                chains=[chain.name for chain in subunit.chains],
                precision=None if found.precision is None else round(found.precision[k], 1),
                spread=round(found.spread[k], 1),
            )
        for first, second, distances in found.suggestions:
            assessment.suggestions.add(
                pair=encode_pair(first, second), distances=distances.round(1)
            )
        best = found.solutions[0].complex.structure
        measured = self._measure(best, [link for _, link in links], progress)
        for line, link in links:
            entry = assessment.links.add(
                line=line, fate=Fate.USED if plan.joins(link) else Fate.WITHIN
            )
            entry.MergeFrom(measured[link])
            if influence := found.links.get(link):
                entry.false_probability = round(influence.false_chance, 3)
                entry.suspect = influence.false_chance >= SUSPECT_FROM
                if influence.dropped is None:
                    entry.essential = True
                else:
                    entry.shift_if_dropped = round(influence.dropped, 1)
                entry.shift_if_perturbed = round(influence.perturbed, 1)
        return assessment

    def _measure(
        self, structure: gemmi.Structure, links: list[Link], progress: Progress
    ) -> dict[Link, ScoredCrosslink]:
        ca, solvent = alpha_carbons(structure), Solvent(structure)

        def measure(link: Link) -> ScoredCrosslink:
            progress.report("measuring the links")
            shortest = link.shortest(ca)
            assert shortest
            path = solvent.path_length(*shortest[1])
            return ScoredCrosslink(
                max_distance=link.max_distance,
                distance=shortest[0],
                pair=encode_pair(*shortest[1]),
                path_length=path and round(path, 1),
            )

        distinct = list(dict.fromkeys(links))
        return dict(zip(distinct, self._cores.map(measure, distinct), strict=True))


def _plan(
    request: assembly_pb2.AssembleComplexRequest, files: Request
) -> tuple[Plan, list[tuple[int, Link]]]:
    """Return the plan, and its links with their lines."""
    for file in files.inputs:
        _require_structure(file)
    if bool(request.links) == bool(files.crosslinks):
        raise InputError("give either a table or links", field="crosslinks")
    plan = read_plan(files)
    if not plan.is_complex:
        raise InputError("a complex needs at least two subunits", field="subunits")
    if files.crosslinks:
        return plan, plan.numbered_links()
    with blame("links", field="links"):
        links = list(map(decode_link, request.links))
        return with_links(plan, [link for _, link in links]), links


def _decode_search(request: assembly_pb2.AssembleComplexRequest) -> Search:
    effort, given = decode_effort(request.effort), improvised_settings(request.assembly)
    settings = Search(
        starts=effort.docking_starts, symmetry=request.assembly.symmetry or 1, seed=request.seed
    )
    if given is None:
        return settings
    if "subset_size" in given:
        given["subset_sizes"] = (given.pop("subset_size"),)
    improvised = replace(Improvised(iterations=effort.improvised_runs), **given)
    return replace(settings, starts=0, improvised=improvised)


def _require_structure(file: InputFile) -> InputFile:
    if file.kind != "structure":
        with file.reading():
            raise InputError("expected a PDB or mmCIF file")
    return file
