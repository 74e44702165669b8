"""Folding, refining and relaxing a chain's decoys, spread over the folding replicas."""

import copy
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from google.protobuf.message import Message

from foldlink.core.effort import CHAIN_MODELS, PEERS, Effort
from foldlink.core.structure import ca_trace
from foldlink.plan.decoys import (
    CONVERGENCE_DECOYS,
    HYBRIDS_PER_ROUND,
    POOL_SIZE,
    REFINEMENT_ROUNDS,
    UNREFINED_IN_MEAN,
    choose_for_relaxation,
    choose_pool,
    have_converged,
    next_round_size,
)
from foldlink.runtime.artifacts import ArtifactStore
from foldlink.v1 import folding_pb2
from foldlink.v1.common_pb2 import Input
from foldlink.wire.records import Json, Record, message_to_json
from foldlink_gateway.context import RunningJob
from foldlink_gateway.workflows import calls
from foldlink_gateway.workflows.steps import fallible_step, step

_DECOYS_PER_CALL = 30
_MODELS_PER_CALL = 10


class _Convergence(Record, frozen=True):
    agree: bool


class _Pool(Record, frozen=True):
    members: list[int]  # Indices into the candidates.


@dataclass(frozen=True, kw_only=True)
class DecoySampler:
    """Makes one chain's calls to the folding tier.

    All the calls of a round are queued before any is awaited, in a fixed order. Gathering them
    instead would let a replay swap their results.

    Attributes:
        job: The chain's job.
        title: What the titles of the stages begin with.
        effort: How many decoys to fold and to relax.
        models: How many relaxed models are wanted.
        memory: The bytes that a replica needs for this chain.
    """

    job: RunningJob
    title: str
    effort: Effort
    models: int
    memory: int

    async def sample(
        self, request: folding_pb2.FoldDecoysRequest
    ) -> tuple[list[folding_pb2.Decoy], folding_pb2.DecoysResult]:
        """Fold rounds of decoys until the best agree or the effort is spent.

        Args:
            request: Complete but for which decoys to fold, which is set here.

        Returns:
            All the decoys, lowest energy first, and the result of the last call.
        """
        decoys: list[folding_pb2.Decoy] = []
        count = next_round_size(self.effort, 0, self.models)
        while True:
            started = []
            request.first_index, request.count = len(decoys), count
            for start, stop in await self._split(request, len(decoys), count, _DECOYS_PER_CALL):
                request.first_index, request.count = start, stop - start
                started.append(await self._start(f"decoys {_span(start, stop)}", request))
            results = [await call.result(folding_pb2.DecoysResult) for call in started]
            decoys += [decoy for result in results for decoy in result.decoys]
            decoys.sort(key=lambda decoy: (decoy.energy, decoy.index))
            count = next_round_size(self.effort, len(decoys), self.models)
            if not count or await self._have_converged(decoys[:CONVERGENCE_DECOYS]):
                return decoys, results[-1]

    async def refine(
        self,
        request: folding_pb2.RefineDecoysRequest,
        relaxed: list[folding_pb2.RelaxedModel],
        decoys: list[folding_pb2.Decoy],
    ) -> tuple[list[folding_pb2.Decoy], int]:
        """Improve a pool of the best models and decoys by rounds of hybridization.

        Args:
            request: Complete but for the pool and which hybrids to make, which are set here.
            relaxed: Lowest energy first.
            decoys: Lowest energy first.

        Returns:
            The last pool, lowest energy first, and the number of hybrids that were made.
        """
        names = [m.structure.name for m in relaxed] + [d.structure.name for d in decoys]
        parents = [names[k] for k in await self._choose_pool(names, 0)]
        pool: list[folding_pb2.Decoy] = []
        made = 0
        for rounds_done in range(1, REFINEMENT_ROUNDS + 1):
            # The first round also minimizes the parents, whose energies are on other scales.
            count, started = HYBRIDS_PER_ROUND + (0 if made else len(parents)), []
            del request.pool[:]
            request.pool.extend(Input(artifact=name) for name in parents)
            request.first_index, request.count = made, count
            for start, stop in await self._split(request, made, count, _DECOYS_PER_CALL):
                request.first_index, request.count = start, stop - start
                started.append(await self._start(f"hybrids {_span(start, stop)}", request))
            for call in started:
                pool += (await call.result(folding_pb2.HybridsResult)).hybrids
            made += count
            pool.sort(key=lambda decoy: (decoy.energy, decoy.index))
            kept = await self._choose_pool([decoy.structure.name for decoy in pool], rounds_done)
            pool = [pool[k] for k in kept]
            parents = [decoy.structure.name for decoy in pool]
        return pool, made

    async def relax(
        self,
        request: folding_pb2.RelaxStructureRequest,
        decoys: list[folding_pb2.Decoy],
        pool: Sequence[folding_pb2.Decoy] = (),
        unrefined: Sequence[folding_pb2.RelaxedModel] = (),
    ) -> list[folding_pb2.RelaxedModel]:
        """Relax the best decoys, or the best of a refined pool.

        Args:
            request: Complete but for the structures, their peers and the pool.
            decoys: Lowest energy first.
            pool: What `refine` made of them, if it ran.
            unrefined: The models that it began with, lowest energy first.

        Returns:
            The relaxed models, lowest energy first.
        """
        request = copy.deepcopy(request)
        if pool:
            activity, best = "relax hybrids", pool[: max(CHAIN_MODELS, self.models)]
            averaged = [decoy.structure for decoy in pool[:POOL_SIZE]]
            averaged += [model.structure for model in unrefined[:UNREFINED_IN_MEAN]]
            request.pool.extend(Input(artifact=structure.name) for structure in averaged)
        else:
            activity, best = "relax", choose_for_relaxation(decoys, self.effort, self.models)
        chosen = [Input(artifact=decoy.structure.name) for decoy in best]
        peers = sorted(decoys, key=lambda decoy: decoy.index)[:PEERS]
        request.peers.extend(Input(artifact=decoy.structure.name) for decoy in peers)
        request.structures.extend(chosen)
        started = []
        for start, stop in await self._split(request, 0, len(chosen), _MODELS_PER_CALL):
            del request.structures[:]
            request.structures.extend(chosen[start:stop])
            started.append(await self._start(f"{activity} {_span(start, stop)}", request))
        results = [await call.result(folding_pb2.RelaxResult) for call in started]
        models = (model for result in results for model in result.models)
        return sorted(models, key=lambda model: model.energy)

    async def _start(self, activity: str, request: Message) -> calls.StartedCall:
        return await calls.start(self.job, f"{self.title}: {activity}", request, self.memory)

    async def _split(
        self, whole: Message, first: int, count: int, largest: int
    ) -> Iterator[tuple[int, int]]:
        """Cut `count` items, from index `first`, into ranges of at most `largest` for each call.

        Work is spread over the replicas that are idle. If an equal request has been split before,
        it is split the same way, so that its parts are found in the cache.
        """
        request = message_to_json(whole)

        async def count_parts() -> int:
            idle = await self.job.gateway.pools["folding"].count_idle()
            proposal = max(math.ceil(count / largest), min(count, idle))
            return await calls.agree_on_parts(self.job, request, proposal)

        parts = await step("count_parts", count_parts) if count > 1 else 1
        return itertools.pairwise(first + count * k // parts for k in range(parts + 1))

    async def _choose_pool(self, ranked: list[str], rounds_done: int) -> list[int]:
        def choose(store: ArtifactStore) -> Json:
            traces = [ca_trace(store.structure(name)) for name in ranked]
            size = max(POOL_SIZE, self.models)
            return _Pool(members=choose_pool(traces, size, rounds_done)).to_json()

        stored = await fallible_step("choose_pool", lambda: self.job.with_artifacts(choose))
        return _Pool.from_json(stored).members

    async def _have_converged(self, best: list[folding_pb2.Decoy]) -> bool:
        def compare(store: ArtifactStore) -> Json:
            structures = [store.structure(decoy.structure.name) for decoy in best]
            return _Convergence(agree=have_converged(structures)).to_json()

        stored = await fallible_step("agree", lambda: self.job.with_artifacts(compare))
        return _Convergence.from_json(stored).agree


def _span(start: int, stop: int) -> str:
    """Write a range of indices as users count it, such as "1-15"."""
    return f"{start + 1}-{stop}" if stop > start + 1 else str(stop)
