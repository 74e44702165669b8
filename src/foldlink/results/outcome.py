"""Everything that a result folder is written from."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import gemmi

from foldlink.core.arrays import Floats
from foldlink.core.crosslinks import Link, Site
from foldlink.core.sequence import Alignment
from foldlink.core.structure import alpha_carbons
from foldlink.crosslinks.mapping import MappedRow
from foldlink.plan.job import Plan


class Folded(NamedTuple):
    name: str
    letters: str
    structure: gemmi.Structure  # Its best model.
    alignment: Alignment | None
    maps: Floats  # As Geometry.maps returns them.


class Measured(NamedTuple):
    """A distinct link in one model."""

    line: int  # 0 for a contact.
    link: Link
    first: Site
    second: Site
    distance: float

    @property
    def met(self) -> bool:
        return self.distance <= self.link.max_distance


@dataclass(frozen=True, kw_only=True)
class Outcome:
    plan: Plan
    summary: Mapping[str, Any]  # The content of result.json.
    models: list[gemmi.Structure]
    interfaces: list[list[Site]]  # For each model of a complex.
    folded: list[Folded]

    @property
    def rows(self) -> list[MappedRow]:
        return self.plan.crosslinks.rows if self.plan.crosslinks else []

    @functools.cached_property
    def alpha_carbons(self) -> list[dict[Site, Floats]]:
        return list(map(alpha_carbons, self.models))

    @functools.cached_property
    def assessed(self) -> dict[int, Mapping[str, Any]]:
        """By line, what assembly found of each link."""
        return {link["line"]: link for link in self.summary.get("assessment", {}).get("links", [])}

    @functools.cached_property
    def best_links(self) -> list[Measured]:
        """The links as measured in model 1."""
        return self.measure(0)

    def measure(self, model: int) -> list[Measured]:
        ca = self.alpha_carbons[model]
        found = ((line, link, link.shortest(ca)) for line, link in self.plan.numbered_links())
        return [Measured(line, link, *best[1], best[0]) for line, link, best in found if best]
