"""The five alignments of Yang et al. 2020, with a search of their own for parts left uncovered."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from foldlink.core.limits import MAX_FOUND_ROWS
from foldlink.core.progress import Progress
from foldlink.core.sequence import GAP, Alignment
from foldlink_msa.backends.base import Backend, under_query
from foldlink_msa.diversity import coverage, most_diverse, non_redundant, take

CUTOFFS = (1e-3, 1e-40, 1e-10, 1.0)  # The first is the usual choice, and wins a tie.
LADDER = (1e-80, 1e-70, 1e-60, 1e-50, 1e-40, 1e-30, 1e-20, 1e-10, 1e-8, 1e-6, 1e-4)
ENOUGH = ((0.75, 2000), (0.5, 5000))  # Coverage, and as many rows as end the ladder.
IDENTITY = 0.9
METAGENOMIC_CUTOFF = 1e-3  # The paper gives none.

# A part is searched by itself if it is this long, and has under this share of the deepest column.
_SHORTEST_PART, _THIN_SHARE, _LEAST_DEPTH, _MOST_PARTS = 40, 0.1, 10, 3


@dataclass(frozen=True)
class Search:
    candidates: dict[str, Alignment]  # Distinct, by label. The first is for use without selection.
    notices: list[str]


def search(
    query: Alignment, main: Backend, metagenomic: Backend | None, progress: Progress
) -> Search:
    found = {f"E={cutoff:g}": main.search(query, cutoff, "plain") for cutoff in CUTOFFS}
    usual = next(iter(found.values()))
    rung, is_enough = _climb(query, main, progress)
    found["ladder"] = rung
    if metagenomic and not is_enough:
        more = metagenomic.search(rung, METAGENOMIC_CUTOFF, "profile")
        if len(more.rows) > 1:
            joined = {"ladder and metagenomes": _filter(_join(found.pop("ladder"), more))[0]}
            # Its filter drops rows that cover less than half, which may be all that there are.
            is_deeper = len(joined["ladder and metagenomes"].rows) >= len(usual.rows)
            found = joined | found if is_deeper else found | joined
    notices = []
    for start, stop in thin_parts(usual):
        own = main.search(Alignment(query.names, (query.rows[0][start:stop],)), CUTOFFS[0], "plain")
        merged = {label: _merge(whole, own, start, stop) for label, whole in found.items()}
        gained = max(len(merged[label].rows) - len(found[label].rows) for label in found)
        notices.append(
            f"Few homologues cover residues {start + 1}-{stop}. A search for that part alone "
            + (f"added up to {gained:,} rows." if gained else "found no more.")
        )
        found = merged
    labels = defaultdict(list)
    for label, alignment in found.items():
        labels[frozenset(alignment.rows[1:])].append(label)
    candidates = {", ".join(alike): found[alike[0]] for alike in labels.values()}
    for label, alignment in candidates.items():
        if (rows := len(alignment.rows)) > MAX_FOUND_ROWS:
            progress.report("thinning the alignment")
            candidates[label] = take(alignment, most_diverse(alignment.encode(), MAX_FOUND_ROWS))
            notices.append(
                f"The alignment ({label}) had {rows:,} rows; "
                f"the {MAX_FOUND_ROWS:,} most diverse are kept."
            )
    if all(len(alignment.rows) == 1 for alignment in candidates.values()):
        notices.insert(0, "The search found no homologue, so the alignment has one row.")
    return Search(candidates, notices)


def thin_parts(alignment: Alignment) -> list[tuple[int, int]]:
    depths = (alignment.encode()[1:] != GAP).sum(axis=0)
    if depths.max() < _LEAST_DEPTH:
        return []
    thin = (depths < _THIN_SHARE * depths.max()).astype(np.uint8).tobytes()
    parts = [run.span() for run in re.finditer(b"\x01{%d,}" % _SHORTEST_PART, thin)]
    return sorted(sorted(parts, key=lambda part: part[0] - part[1])[:_MOST_PARTS])


def _climb(query: Alignment, backend: Backend, progress: Progress) -> tuple[Alignment, bool]:
    """Relax the cut-off, each step from the last one's rows, until there are enough of them."""
    seed, last = query, None
    for step, cutoff in enumerate(LADDER):
        progress.report("climbing the ladder of cut-offs", step / len(LADDER))
        if (found := backend.search(seed, cutoff, "rung")) != last:
            last = found
            seed, is_enough = _filter(found)
            if is_enough:
                return seed, True
    return seed, False


def _filter(alignment: Alignment) -> tuple[Alignment, bool]:
    """Keep the rows at the highest coverage that has enough of them, or else at the lowest."""
    codes = alignment.encode()
    shares = coverage(codes)
    shares[0] = 1
    order = np.argsort(-shares, kind="stable")
    distinct = np.sort(non_redundant(codes, order[shares[order] >= ENOUGH[-1][0]], IDENTITY))
    for share, count in ENOUGH:
        if len(rows := distinct[shares[distinct] >= share]) >= count:
            return take(alignment, rows), True
    return take(alignment, distinct), False


def _join(first: Alignment, second: Alignment) -> Alignment:
    names, rows = first.names[1:] + second.names[1:], first.rows[1:] + second.rows[1:]
    return under_query(first, zip(names, rows, strict=True))


def _merge(whole: Alignment, part: Alignment, start: int, stop: int) -> Alignment:
    """Add a part's rows, padded with gaps, but for sequences that cover it already."""
    covers = coverage(whole.encode()[:, start:stop]) >= 0.5
    present = {
        name.partition("/")[0] for name, ok in zip(whole.names[1:], covers[1:], strict=True) if ok
    }
    before, after = "-" * start, "-" * (len(whole.rows[0]) - stop)
    hits = zip(part.names[1:], part.rows[1:], strict=True)
    new = (
        (name, before + row + after) for name, row in hits if name.partition("/")[0] not in present
    )
    return _join(whole, under_query(whole, new))
