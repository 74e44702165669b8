"""Jobs that give several results, each from the job's own request with a few options changed."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from foldlink.plan.job import Plan, Request, with_unlinked


@dataclass(frozen=True, kw_only=True)
class Variant:
    """One of a job's results, which is assembled on its own.

    Attributes:
        name: What tells it from the others.
        folder: Its own result folder within the job's; empty if it is the job's only result.
        changed: The names of the options in which it differs from the job.
        request: The job's request with those changes.
        plan: What was read from that.
    """

    name: str = ""
    folder: str = ""
    changed: tuple[str, ...] = ()
    request: Request
    plan: Plan

    @functools.cached_property
    def offered(self) -> Plan:
        """The plan of what assembly is given, which includes the subunits that have no link."""
        return with_unlinked(self.plan, self.request)


class Variants(NamedTuple):
    """The several results of a job, and what a person should know of them. A plain job has none."""

    each: Sequence[Variant] = ()
    notices: Sequence[str] = ()
