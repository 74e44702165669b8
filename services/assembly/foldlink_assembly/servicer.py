"""AssemblyService: it decodes a request, calls `api`, and encodes the answer."""

import functools
import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc

from foldlink.core.assembly import AssemblySettings
from foldlink.core.engines import installed_engines, require_engine
from foldlink.core.machine import memory_bytes
from foldlink.core.progress import Progress
from foldlink.plan.estimate import require_memory, tier_needs
from foldlink.runtime.artifacts import ArtifactStore
from foldlink.runtime.host import Host
from foldlink.runtime.slots import Slots
from foldlink.v1 import assembly_pb2, assembly_pb2_grpc, common_pb2, screen_pb2
from foldlink.wire import assembly as wire
from foldlink.wire import docked_pairs
from foldlink.wire.messages import list_engines
from foldlink.wire.mixtures import encode_mixture
from foldlink.wire.predicted import decode_ranking_call
from foldlink.wire.scoring import decode_scoring_call, encode_scored
from foldlink.wire.screen import decode_screen_call, encode_screened
from foldlink_assembly import api
from foldlink_assembly.compiling import Compiler, kinds_of
from foldlink_assembly.mixtures.api import assemble_states
from foldlink_assembly.rough_search import roughly
from foldlink_assembly.screening import Screener


def register(host: Host) -> str:
    """Add the service to a server, and return its name."""
    assembly_pb2_grpc.add_AssemblyServiceServicer_to_server(AssemblyServicer(host), host.server)
    return "foldlink.v1.AssemblyService"


class AssemblyServicer(assembly_pb2_grpc.AssemblyServiceServicer):
    """The calls are described in assembly.proto."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._slots = Slots(host, "assembly")
        self._cores = ThreadPoolExecutor(host.settings.threads)  # The kernel releases the GIL.
        self._compiler = Compiler(host.settings.threads)
        # Half of a pair's time is in Python, so more than a few at once only wait for each other.
        at_once = min(math.ceil(host.settings.threads / host.settings.slots_of("assembly")), 2)
        self._screener = Screener(self._cores, at_once, memory_bytes(host.settings))

    def AssembleComplex(
        self, request: assembly_pb2.AssembleComplexRequest, context: grpc.ServicerContext
    ) -> Iterator[assembly_pb2.AssembleComplexResponse]:
        def work(store: ArtifactStore, progress: Progress) -> assembly_pb2.AssemblyResult:
            call, settings = self._accept(request, store, progress)
            subunits = [api.Subunit.of(subunit) for subunit in call.plan.placed]
            docked = docked_pairs.decode_docked(request.docked, store)
            given: dict[str, Any] = {
                "footprints": call.footprints,
                "unlinked": call.plan.unlinked_places,
                "em_map": call.plan.em_map,
                "predictions": call.plan.predictions,
                "progress": progress,
                "cores": self._cores,
                "docked": {name: api.Minima(*minima) for name, minima in docked.items()},
            }
            if request.rough and call.plan.em_map and subunits[1:]:
                settings, given["parameters"] = roughly(settings, api.Parameters())
            if (most := request.assembly.states) > 1:
                states = assemble_states(subunits, call.links, most, settings, **given)
                return encode_mixture(states, call, settings, store)
            found = api.assemble(subunits, call.links, settings, **given)
            return wire.encode_assembly(found, call, settings, store)

        return self._slots.stream(context, assembly_pb2.AssembleComplexResponse, work)

    def DockPairs(
        self, request: assembly_pb2.DockPairsRequest, context: grpc.ServicerContext
    ) -> Iterator[assembly_pb2.DockPairsResponse]:
        def work(store: ArtifactStore, progress: Progress) -> assembly_pb2.DockPairsResult:
            part, parts = docked_pairs.decode_share(request)
            call, settings = self._accept(request.complex, store, progress)
            found = api.dock_pairs(
                [api.Subunit.of(subunit) for subunit in call.plan.placed],
                call.links,
                settings,
                part,
                parts,
                footprints=call.footprints,
                unlinked=call.plan.unlinked_places,
                em_map=call.plan.em_map,
                predictions=call.plan.predictions,
                progress=progress,
                cores=self._cores,
            )
            return docked_pairs.encode_docked(found, store)

        return self._slots.stream(context, assembly_pb2.DockPairsResponse, work)

    def RankModels(
        self, request: assembly_pb2.RankModelsRequest, context: grpc.ServicerContext
    ) -> Iterator[assembly_pb2.RankModelsResponse]:
        def work(store: ArtifactStore, progress: Progress) -> assembly_pb2.AssemblyResult:
            call = decode_ranking_call(request, store)
            found = api.rank(
                call.models,
                call.links,
                call.copies,
                cleaved=call.cleaved,
                em_map=call.em_map,
                footprints=call.footprints,
                progress=progress,
                cores=self._cores,
            )
            return wire.encode_ranking(found, call, store)

        return self._slots.stream(context, assembly_pb2.RankModelsResponse, work)

    def ScreenProteins(
        self, request: screen_pb2.ScreenProteinsRequest, context: grpc.ServicerContext
    ) -> Iterator[screen_pb2.ScreenProteinsResponse]:
        open_store = functools.partial(
            self._host.storage.of, self._host.gate.identify(context).owner
        )

        def work(store: ArtifactStore, progress: Progress) -> screen_pb2.ScreenProteinsResult:
            call = decode_screen_call(request, open_store)
            self._compiler.prepare(["pair"], progress)
            return encode_screened(self._screener.run(call, progress), call, store)

        return self._slots.stream(context, screen_pb2.ScreenProteinsResponse, work)

    def ScoreCrosslinks(
        self, request: assembly_pb2.ScoreCrosslinksRequest, context: grpc.ServicerContext
    ) -> assembly_pb2.ScoreCrosslinksResponse:
        progress = Progress()
        context.add_callback(progress.cancel)
        call = decode_scoring_call(request, self._host.store(context))
        found = api.score_model(call.model, call.links, call.plan.em_map, progress, self._cores)
        return encode_scored(found, call)

    def ListEngines(
        self, request: common_pb2.ListEnginesRequest, context: grpc.ServicerContext
    ) -> common_pb2.ListEnginesResponse:
        return list_engines()

    def _accept(
        self, request: assembly_pb2.AssembleComplexRequest, store: ArtifactStore, progress: Progress
    ) -> tuple[wire.AssemblyCall, AssemblySettings]:
        """Read a complex, and refuse it if this server lacks the engine or the memory for it."""
        call = wire.decode_assembly_call(request, store)
        settings = wire.decode_settings(request, call.plan)
        require_engine("rosetta" if settings.rosetta else "built-in", installed_engines())
        for _, needed in tier_needs(call.plan, "assembly"):
            require_memory("assembly", needed, memory_bytes(self._host.settings))
        self._compiler.prepare(kinds_of(call.plan), progress)
        return call, settings
