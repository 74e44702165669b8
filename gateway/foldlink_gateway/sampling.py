"""How many decoys a chain gets, and which of them are relaxed."""

import asyncio
import itertools
import math
from collections import defaultdict

from dbos import DBOS

from foldlink.core.effort import PEERS, Effort
from foldlink.core.structure import ca_trace
from foldlink.core.superposition import tm_score
from foldlink.v1 import folding_pb2
from foldlink.v1.common_pb2 import Input
from foldlink_gateway import calls, environment

_DECOYS_PER_CALL = 30
_MODELS_PER_CALL = 10
# Sampling has converged when this many of the best decoys have this TM-score to the very best.
_AGREEING, _AGREEMENT = 3, 0.85


async def sample(
    job_id: str, title: str, request: folding_pb2.FoldDecoysRequest, effort: Effort, models: int
) -> tuple[list[folding_pb2.Decoy], folding_pb2.DecoysResult]:
    """Fold in rounds. Return the decoys, lowest energy first, and the last result."""
    decoys: list[folding_pb2.Decoy] = []
    count = max(effort.decoys, models)
    while True:
        # All calls are queued before any is awaited, in a fixed order. Gathering them instead
        # would let a replay swap their results.
        started = []
        for part in await _split(len(decoys), count, _DECOYS_PER_CALL):
            request.first_index, request.count = part[0], part[1] - part[0]
            started.append(await calls.start(job_id, f"{title}: decoys {_span(*part)}", request))
        results = [await call.result(folding_pb2.DecoysResult) for call in started]
        decoys += [decoy for result in results for decoy in result.decoys]
        decoys.sort(key=lambda decoy: (decoy.energy, decoy.index))
        best = [decoy.structure.name for decoy in decoys[:_AGREEING]]
        count = min(effort.decoys, effort.most_decoys - len(decoys))
        if count <= 0 or await _agree(best):
            return decoys, results[-1]


async def relax(
    job_id: str,
    title: str,
    request: folding_pb2.RelaxStructureRequest,
    decoys: list[folding_pb2.Decoy],
    effort: Effort,
    models: int,
) -> list[folding_pb2.RelaxedModel]:
    """Relax the best decoys, and return the models, lowest energy first."""
    chosen = choose(decoys, effort, models)
    first = sorted(decoys, key=lambda decoy: decoy.index)[:PEERS]
    request.peers.extend(Input(artifact=decoy.structure.name) for decoy in first)
    started = []
    for start, stop in await _split(0, len(chosen), _MODELS_PER_CALL):
        del request.structures[:]
        request.structures.extend(Input(artifact=d.structure.name) for d in chosen[start:stop])
        started.append(await calls.start(job_id, f"{title}: relax {_span(start, stop)}", request))
    results = [await call.result(folding_pb2.RelaxResult) for call in started]
    return sorted((model for done in results for model in done.models), key=lambda m: m.energy)


def choose(ranked: list[folding_pb2.Decoy], effort: Effort, models: int) -> list[folding_pb2.Decoy]:
    if effort.relaxed_by_cutoff:
        by_cutoff = defaultdict(list)
        for decoy in ranked:
            by_cutoff[decoy.cutoff].append(decoy)
        ranked = [d for turn in itertools.zip_longest(*by_cutoff.values()) for d in turn if d]
    return ranked[: max(effort.relaxed, models)]


# A step, so that a replay splits alike even if the number of replicas has changed.
@DBOS.step(name="split")
async def _split(first: int, count: int, largest: int) -> list[list[int]]:
    replicas = len(environment.host().tier_addresses["folding"])
    parts = max(math.ceil(count / largest), min(count, replicas))
    edges = [first + count * k // parts for k in range(parts + 1)]
    return [list(pair) for pair in itertools.pairwise(edges)]


@DBOS.step(name="agree")
async def _agree(artifacts: list[str]) -> bool:
    def compare() -> bool:
        best, *others = (ca_trace(environment.host().store.structure(name)) for name in artifacts)
        return all(tm_score(other, best) >= _AGREEMENT for other in others)

    return await asyncio.to_thread(compare)


def _span(start: int, stop: int) -> str:
    return f"{start + 1}-{stop}" if stop > start + 1 else str(stop)
