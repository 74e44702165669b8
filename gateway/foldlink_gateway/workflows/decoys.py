"""How many decoys a chain gets, and which of them are relaxed."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from dbos import DBOS
from google.protobuf.message import Message

from foldlink.core.effort import PEERS, Effort
from foldlink.core.structure import ca_trace
from foldlink.core.superposition import tm_score
from foldlink.runtime.artifacts import ArtifactStore
from foldlink.v1 import folding_pb2
from foldlink.v1.common_pb2 import Input
from foldlink_gateway import environment
from foldlink_gateway.scheduling.queues import Ticket
from foldlink_gateway.store import stages
from foldlink_gateway.store.records import Record, encode, outcome_of, unwrap
from foldlink_gateway.workflows import calls
from foldlink_gateway.workflows.steps import with_artifacts

_DECOYS_PER_CALL = 30
_MODELS_PER_CALL = 10
# Sampling has converged when this many of the best decoys have this TM-score to the very best.
_AGREEING, _AGREEMENT = 3, 0.85


@dataclass(frozen=True, kw_only=True)
class Sampler:
    job: Ticket
    title: str
    effort: Effort
    models: int
    memory: int

    async def sample(
        self, request: folding_pb2.FoldDecoysRequest
    ) -> tuple[list[folding_pb2.Decoy], folding_pb2.DecoysResult]:
        """Fold in rounds. Return the decoys, lowest energy first, and the last result."""
        decoys: list[folding_pb2.Decoy] = []
        count = max(self.effort.decoys, self.models)
        while True:
            # All calls are queued before any is awaited, in a fixed order. Gathering them instead
            # would let a replay swap their results.
            started = []
            request.first_index, request.count = len(decoys), count
            for start, stop in await self._split(request, len(decoys), count, _DECOYS_PER_CALL):
                request.first_index, request.count = start, stop - start
                started.append(await self._start(f"decoys {_span(start, stop)}", request))
            results = [await call.result(folding_pb2.DecoysResult) for call in started]
            decoys += [decoy for result in results for decoy in result.decoys]
            decoys.sort(key=lambda decoy: (decoy.energy, decoy.index))
            best = [decoy.structure.name for decoy in decoys[:_AGREEING]]
            count = min(self.effort.decoys, self.effort.most_decoys - len(decoys))
            if count <= 0 or unwrap(await _agree(self.job, best))["agree"]:
                return decoys, results[-1]

    async def relax(
        self, request: folding_pb2.RelaxStructureRequest, decoys: list[folding_pb2.Decoy]
    ) -> list[folding_pb2.RelaxedModel]:
        """Relax the best decoys, and return the models, lowest energy first."""
        chosen = [
            Input(artifact=d.structure.name) for d in choose(decoys, self.effort, self.models)
        ]
        first = sorted(decoys, key=lambda decoy: decoy.index)[:PEERS]
        request.peers.extend(Input(artifact=decoy.structure.name) for decoy in first)
        request.structures.extend(chosen)
        started = []
        for start, stop in await self._split(request, 0, len(chosen), _MODELS_PER_CALL):
            del request.structures[:]
            request.structures.extend(chosen[start:stop])
            started.append(await self._start(f"relax {_span(start, stop)}", request))
        results = [await call.result(folding_pb2.RelaxResult) for call in started]
        return sorted((model for done in results for model in done.models), key=lambda m: m.energy)

    async def _start(self, activity: str, request: Message) -> calls.Call:
        return await calls.start(self.job, f"{self.title}: {activity}", request, self.memory)

    async def _split(
        self, whole: Message, first: int, count: int, largest: int
    ) -> Iterator[tuple[int, int]]:
        key = calls.digest(self.job["owner"], encode(whole))
        parts = await _count_parts(self.job, key, count, largest) if count > 1 else 1
        return itertools.pairwise(first + count * k // parts for k in range(parts + 1))


def choose(ranked: list[folding_pb2.Decoy], effort: Effort, models: int) -> list[folding_pb2.Decoy]:
    if effort.relaxed_by_cutoff:
        by_cutoff = defaultdict(list)
        for decoy in ranked:
            by_cutoff[decoy.cutoff].append(decoy)
        ranked = [d for turn in itertools.zip_longest(*by_cutoff.values()) for d in turn if d]
    return ranked[: max(effort.relaxed, models)]


@DBOS.step(name="count_parts")
async def _count_parts(job: Ticket, key: str, count: int, largest: int) -> int:
    """Spread work over the replicas that are idle, but as before if it has been done before."""
    gateway = environment.current()
    parts = max(math.ceil(count / largest), min(count, gateway.pools["folding"].idle_replicas))
    return await gateway.database.run(stages.settle, job["id"], key, parts)


@DBOS.step(name="agree")
async def _agree(job: Ticket, artifacts: list[str]) -> Record:
    def compare(store: ArtifactStore) -> Record:
        best, *others = (ca_trace(store.structure(name)) for name in artifacts)
        return {"agree": all(tm_score(other, best) >= _AGREEMENT for other in others)}

    return await outcome_of(with_artifacts(job, compare))


def _span(start: int, stop: int) -> str:
    return f"{start + 1}-{stop}" if stop > start + 1 else str(stop)
