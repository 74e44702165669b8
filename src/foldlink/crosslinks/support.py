"""Rows that repeat each other, and how well all of them together support their link."""

import bisect
import functools
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from foldlink.core.crosslinks import Link, RowKind, Support, Table, TableRow
from foldlink.core.footprints import Monolink
from foldlink.crosslinks.conditions import pooled_conditions
from foldlink.crosslinks.rows import Fate, MappedRow


def score_ranks(table: Table, fates: Sequence[Fate | None]) -> list[float | None]:
    """Give each row the share of its table's distinct links that score worse than its own.

    A link scores as its best row, and ties count as half, so the ranks average 0.5. Rows that
    already have a fate take no part. A result's own table keeps the ranks that it was written with.
    """
    if any(row.score_rank is not None for row in table.rows):
        return [None if r.score_rank is None else min(max(r.score_rank, 0), 1) for r in table.rows]
    sign, best = -1 if table.lower_is_better else 1, dict[object, float]()
    keys: list[object] = []
    for row, fate in zip(table.rows, fates, strict=True):
        if fate or row.score is None or row.kind is RowKind.MONOLINK:
            keys.append(None)
            continue
        keys.append(key := row.candidates)
        best[key] = max(sign * row.score, best.get(key, sign * row.score))
    scores = sorted(best.values())
    ranks = {
        key: (bisect.bisect_left(scores, x) + bisect.bisect_right(scores, x)) / (2 * len(scores))
        for key, x in best.items()
    }
    return [ranks.get(key) for key in keys]


def find_repeats(tables: Sequence[Table]) -> dict[str, str]:
    """Name the earlier table that each repeated one is, in whatever order or file format."""
    lengths, firsts, repeats = Counter(len(t.rows) for t in tables), dict[object, str](), {}
    for table in (table for table in tables if lengths[len(table.rows)] > 1):
        rows = Counter((r.candidates, r.linker, r.score, r.fdr, r.spectra) for r in table.rows)
        content = frozenset(rows.items()), table.own_options.get("linker")
        if (first := firsts.setdefault(content, table.file)) != table.file:
            repeats[table.file] = first
    return repeats


def pool_rows(rows: Sequence[MappedRow], without_fdr: Collection[str]) -> list[MappedRow]:
    """Make one link of the rows on the same residues, and one mono-link for each reagent.

    The first row with the tightest bound stands for it, and the others are duplicates.

    Args:
        rows: Those of all a job's tables.
        without_fdr: The names of the tables whose FDRs say nothing of single rows.
    """
    key_of = functools.cache(lambda link: frozenset(map(frozenset, link.pairs)))
    groups: dict[object, list[tuple[int, Link]]] = defaultdict(list)
    monolinks: dict[Monolink, list[int]] = defaultdict(list)
    for index, row in enumerate(rows):
        if row.link:
            groups[key_of(row.link)].append((index, row.link))
        elif row.monolink:
            monolinks[row.monolink].append(index)
    pooled = list(rows)
    for indices in monolinks.values():
        states = pooled_conditions(rows[index].row for index in indices)
        for index in indices:
            fate = rows[index].fate if index == indices[0] else Fate.DUPLICATE
            pooled[index] = replace(rows[index], fate=fate, states=states)
    for group in groups.values():
        states = pooled_conditions(rows[index].row for index, _ in group)
        support = _support([rows[index].row for index, _ in group], without_fdr)
        # Assembly weighs a link with the others of its table, so their order must not choose it.
        kept, _ = min(group, key=lambda one: (one[1].max_distance, rows[one[0]].row.file))
        # Of reagents with one bound, as DSS and BS3, the order of the rows must not choose.
        known = sorted({(link.reagent, link.max_distance) for _, link in group if link.reagent})
        reagents = {bound: name for name, bound in known}
        for index, link in group:
            pooled[index] = replace(
                rows[index],
                fate=rows[index].fate if index == kept else Fate.DUPLICATE,
                link=link._replace(reagent=reagents.get(link.max_distance, ""), support=support),
                states=states,
            )
    return pooled


def _support(rows: Sequence[TableRow], without_fdr: Collection[str]) -> Support:
    rates = (row.fdr for row in rows if row.file not in without_fdr)
    return Support(
        score_rank=max((r.score_rank for r in rows if r.score_rank is not None), default=None),
        fdr=min((rate for rate in rates if rate is not None and 0 <= rate <= 1), default=None),
        spectra=max(sum(row.spectra for row in rows), 1),
    )
