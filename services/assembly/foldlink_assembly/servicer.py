"""AssemblyService."""

from collections.abc import Iterator

import grpc

from foldlink.core.effort import COMPLEX_MODELS
from foldlink.core.errors import InputError
from foldlink.core.limits import MAX_MODELS, MAX_SUBUNITS, require_at_most
from foldlink.core.progress import Progress
from foldlink.core.structure import alpha_carbons, join
from foldlink.formats.coordinates import write_mmcif
from foldlink.formats.files import InputFile
from foldlink.plan.job import read_plan
from foldlink.runtime.messages import decode_effort, provenance
from foldlink.runtime.server import Host
from foldlink.runtime.slots import Slots
from foldlink.v1 import assembly_pb2, assembly_pb2_grpc, common_pb2
from foldlink_assembly.problem import build_problem
from foldlink_assembly.search import ENGINE, assemble

_ALL_PRUNED = (
    "Every pose clashed badly or violated most crosslinks; these are the least bad. Check the "
    "table's residue numbers, and whether the links can all come from one arrangement."
)


def register(host: Host) -> str:
    assembly_pb2_grpc.add_AssemblyServiceServicer_to_server(AssemblyServicer(host), host.server)
    return "foldlink.v1.AssemblyService"


class AssemblyServicer(assembly_pb2_grpc.AssemblyServiceServicer):
    def __init__(self, host: Host) -> None:
        self._store = host.store
        self._slots = Slots("assembly")

    def AssembleComplex(
        self, request: assembly_pb2.AssembleComplexRequest, context: grpc.ServicerContext
    ) -> Iterator[assembly_pb2.AssembleComplexResponse]:
        def work(progress: Progress) -> assembly_pb2.AssemblyResult:
            effort = decode_effort(request.effort)
            require_at_most(request.models, MAX_MODELS, "models", field="models")
            require_at_most(len(request.subunits), MAX_SUBUNITS, "subunits", field="subunits")
            if len(request.subunits) < 2:
                raise InputError("a complex needs at least two subunits", field="subunits")
            files = [self._structure(x, f"subunits[{k}]") for k, x in enumerate(request.subunits)]
            table = self._store.read(request.crosslinks, "crosslinks")
            plan = read_plan(files, table, request.linker)
            assert plan.crosslinks
            structures = [subunit.structure for subunit in plan.placed if subunit.structure]
            wanted = request.models or COMPLEX_MODELS
            ranking = assemble(
                *build_problem(structures, plan.crosslinks.links()),
                runs=effort.assembly_runs,
                models=wanted,
                seed=request.seed,
                progress=progress,
            )
            complexes = [
                assembly_pb2.Complex(
                    structure=self._store.put(write_mmcif(join(structures, solution.poses))),
                    score=solution.score,
                    violated_links=solution.violated_links,
                    clashes=solution.clashes,
                    rmsd_to_best=solution.rmsd_to_best,
                )
                for solution in ranking.solutions
            ]
            notices = plan.notices + [_ALL_PRUNED] * ranking.all_pruned
            if len(complexes) < wanted:
                notices.append(f"{len(complexes)} distinct poses were found, not {wanted}.")
            return assembly_pb2.AssemblyResult(
                complexes=complexes,
                notices=notices,
                unplaced=[subunit.name for subunit in plan.subunits if subunit not in plan.placed],
                provenance=provenance(ENGINE, [*files, table], seed=request.seed),
            )

        return self._slots.stream(context, assembly_pb2.AssembleComplexResponse, work)

    def ScoreCrosslinks(
        self, request: assembly_pb2.ScoreCrosslinksRequest, context: grpc.ServicerContext
    ) -> assembly_pb2.ScoreCrosslinksResponse:
        file = self._structure(request.structure, "structure")
        table = self._store.read(request.crosslinks, "crosslinks")
        plan = read_plan([file], table, request.linker)
        assert plan.crosslinks
        assert plan.subunits[0].structure
        ca = alpha_carbons(plan.subunits[0].structure)
        scored = [
            assembly_pb2.ScoredCrosslink(
                line=row.row.line,
                fate=row.fate,
                max_distance=row.link.max_distance if row.link else None,
                distance=row.link.length(ca) if row.link else None,
            )
            for row in plan.crosslinks.rows
        ]
        return assembly_pb2.ScoreCrosslinksResponse(
            crosslinks=scored, provenance=provenance("straight-line distance", [file, table])
        )

    def _structure(self, given: common_pb2.Input, field: str) -> InputFile:
        file = self._store.read(given, field)
        if file.kind != "structure":
            with file.reading():
                raise InputError("expected a PDB or mmCIF file")
        return file
