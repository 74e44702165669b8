"""Which hot loops each kind of job needs, so that a first job compiles them on all cores."""

import threading
from collections.abc import Iterable, Iterator

from foldlink.core.progress import Progress
from foldlink.core.signatures import compile_ahead, signatures_of
from foldlink.molecule.subunits import PlannedSubunit
from foldlink.plan.job import Plan


def kinds_of(plan: Plan) -> Iterator[str]:
    """Name the tiny jobs of scripts/compile_kernels.py whose loops a job is sure to need."""
    if plan.em_map:
        yield "map" if plan.is_complex else "motion in a map"
    elif plan.is_complex:
        yield "pair" if len(plan.placed) == 2 else "complex"
    else:
        yield "motion"
    if plan.is_complex and any(map(_has_segments, plan.placed)):
        yield "segments"


def _has_segments(unit: PlannedSubunit) -> bool:
    return unit.split is not None and sum(map(len, unit.split.bodies)) < unit.residues


class Compiler:
    """Sees to it once that the loops of each kind of job are compiled. Threads may share it."""

    def __init__(self, cores: int) -> None:
        self._cores, self._lock = cores, threading.Lock()
        self._ready: set[str] = set()

    def prepare(self, kinds: Iterable[str], progress: Progress) -> None:
        """Return when they are, or else when the job may as well compile them as it goes."""
        with self._lock:
            if self._cores > 1 and (new := set(kinds) - self._ready):
                compile_ahead(signatures_of("assembly", new), self._cores, progress)
                self._ready |= new
