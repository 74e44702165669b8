"""The column `candidates` of crosslinks.csv: the residues of the models that a link may join."""

import re
from collections.abc import Collection, Iterable

from foldlink.core.crosslinks import Link, ResidueId, Site
from foldlink.core.splits import range_ends
from foldlink.plan.job import Plan

_SITE = re.compile(r"(.+?):(-?\d+)([^ ;]*);?(?: |$)")


def write_candidates(link: Link | None, plan: Plan) -> str:
    """Return a cell such as "A:11 B:17; A:139 B:17", in which one copy stands for all.

    It is empty for a link that has one pair of residues.
    """
    if link is None or len(link.pairs) == 1:
        return ""
    kinds = {c.name: (unit.name, k) for unit in plan.placed for k, c in enumerate(unit.chains)}
    distinct: dict[object, tuple[Site, Site]] = {}
    for pair in link.pairs:
        if all(site.chain in kinds for site in pair):
            distinct.setdefault(frozenset((kinds[s.chain], s.residue) for s in pair), pair)
    return "; ".join(f"{a} {b}" for a, b in distinct.values()) if len(distinct) > 1 else ""


def read_sites(cell: str) -> list[Site]:
    """Read the residues of such a cell, in order. Each two are a pair."""
    return [Site(chain, ResidueId(int(k), code)) for chain, k, code in _SITE.findall(cell)]


def sites_in(ranges: Iterable[str], sites: Collection[Site]) -> list[Site]:
    """Choose the sites that lie in ranges such as "A:5-120"."""
    ends = [sorted(read_sites(" ".join(range_ends(written)))) for written in ranges]
    return [site for site in sites if any(first <= site <= last for first, last in ends)]


def place_of(residue: ResidueId) -> tuple[int, int]:
    """Split a name such as 54+3 into a number and the count from it, which is 0 for most."""
    is_counted = residue.insertion_code.startswith(("+", "-"))
    return residue.number, int(residue.insertion_code) if is_counted else 0
