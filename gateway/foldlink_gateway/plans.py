"""The plans of live jobs, kept in memory so that a job's files are parsed once."""

import threading
from collections import OrderedDict
from dataclasses import dataclass, field
from functools import cached_property

from foldlink.core.limits import MIB
from foldlink.plan.copy_numbers import variants_of
from foldlink.plan.job import Plan, Request, read_plan
from foldlink.plan.states import notices_of_job
from foldlink.plan.variants import Variant, Variants
from foldlink.runtime.artifacts import ArtifactStore
from foldlink.v1 import job_pb2
from foldlink.wire.links import load_request

_BUDGET_BYTES = 128 * MIB
# Roughly what a plan takes for itself, for each residue of a subunit, and for each row of a table.
_PLAN_BYTES = 16_384
_RESIDUE_BYTES = 2048
_ROW_BYTES = 1024
_ATOM_BYTES = 128  # Of a predicted complex.


@dataclass(frozen=True, kw_only=True)
class ParsedJob:
    """A job's plan, the request that it was read from, and its several results if it has them."""

    plan: Plan
    request: Request
    variants: Variants = field(default_factory=Variants)

    @cached_property
    def whole(self) -> Variant:
        """The job as one result."""
        return Variant(request=self.request, plan=self.plan)

    @property
    def notices(self) -> list[str]:
        """What a person should know when it is submitted."""
        return notices_of_job(self.plan, self.variants)

    def variant(self, name: str) -> Variant:
        """Return one of its variants, or for "" the whole."""
        return {one.name: one for one in (self.whole, *self.variants.each)}[name]

    @cached_property
    def size_bytes(self) -> int:
        """An estimate of the memory that keeping it takes."""
        subunits, table = self.plan.subunits, self.plan.crosslinks
        alignments = [unit.alignment for unit in subunits if unit.alignment and not unit.copy]
        alignments += [msa for unit in subunits if not unit.copy for _, msa in unit.candidates]
        # A file keeps its bytes and its text, and an MSA its rows and the text that they came from.
        return (1 + len(self.variants.each)) * (
            _PLAN_BYTES
            + 2 * sum(len(file.data) for file in self.request.files)
            + 2 * sum(len(msa.rows) * len(msa.rows[0]) for msa in alignments)
            + _RESIDUE_BYTES * sum(unit.residues for unit in subunits)
            + _ATOM_BYTES * sum(p.structure[0].count_atom_sites() for p in self.plan.predictions)
            + (self.plan.em_map.values.nbytes if self.plan.em_map else 0)
            + _ROW_BYTES * (len(table.rows) if table else 0)
        )


def parse_job(spec: job_pb2.JobSpec, store: ArtifactStore) -> ParsedJob:
    """Fetch and read a job's files, and map its crosslinks.

    Raises:
        InputError: A file cannot be read, or the crosslinks allow no job.
    """
    request = load_request(spec, "inputs", store)
    plan = read_plan(request)
    return ParsedJob(plan=plan, request=request, variants=variants_of(plan, request))


class PlanCache:
    """The most recently used plans, by job ID. Safe to share between threads.

    A plan is not part of the stored format. A job whose plan is not here, as after a restart, on
    another gateway, or deep in a queue, has its files parsed again.
    """

    def __init__(self, budget_bytes: int = _BUDGET_BYTES) -> None:
        self._budget_bytes, self._used_bytes = budget_bytes, 0
        self._plans: OrderedDict[str, ParsedJob] = OrderedDict()
        self._lock = threading.RLock()

    def get(self, job_id: str, spec: job_pb2.JobSpec, store: ArtifactStore) -> ParsedJob:
        """Return a job's plan, and parse its files only if it is not kept."""
        parsed = self._plans.get(job_id) or parse_job(spec, store)
        self.put(job_id, parsed)
        return parsed

    def put(self, job_id: str, parsed: ParsedJob) -> None:
        """Keep a plan, however large, and drop older ones to stay within the budget."""
        with self._lock:
            self.discard(job_id)
            while self._plans and self._used_bytes + parsed.size_bytes > self._budget_bytes:
                self.discard(next(iter(self._plans)))
            self._plans[job_id] = parsed
            self._used_bytes += parsed.size_bytes

    def discard(self, job_id: str) -> None:
        with self._lock:
            if parsed := self._plans.pop(job_id, None):
                self._used_bytes -= parsed.size_bytes
