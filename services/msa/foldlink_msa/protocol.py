"""The five MSAs of Yang et al. 2020, with a search of their own for regions left uncovered."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from foldlink.core.coverage import shallow_regions
from foldlink.core.limits import MAX_FOUND_ROWS
from foldlink.core.progress import Progress
from foldlink.core.sequence import Alignment
from foldlink_msa.backends.base import Backend, under_query
from foldlink_msa.diversity import coverage, most_diverse, non_redundant


class DepthGoal(NamedTuple):
    """The ladder ends when `depth` sequences each cover this share of the query."""

    coverage: float
    depth: int


class Candidates(NamedTuple):
    """As the fields of SearchResult."""

    alignments: dict[str, Alignment]
    notices: list[str]


CUTOFFS = (1e-3, 1e-40, 1e-10, 1.0)  # E-values. The first is the usual choice, and wins a tie.
LADDER = (1e-80, 1e-70, 1e-60, 1e-50, 1e-40, 1e-30, 1e-20, 1e-10, 1e-8, 1e-6, 1e-4)
DEPTH_GOALS = (DepthGoal(coverage=0.75, depth=2000), DepthGoal(coverage=0.5, depth=5000))
MAX_IDENTITY = 0.9  # Between two sequences of the ladder's MSA.
METAGENOMIC_CUTOFF = 1e-3  # The paper gives none.
_METAGENOMIC = "ladder and metagenomes"  # The label of the ladder's MSA, once it has such hits.


def build_alignments(
    query: Alignment, main: Backend, metagenomic: Backend | None, progress: Progress
) -> Candidates:
    """Search at four cut-offs and up the ladder, and then for each shallow region by itself.

    Args:
        query: The query alone.
        main: Searches the main database.
        metagenomic: Searches a second one, if the ladder falls short of its depth, and for each
            shallow region.
        progress: Takes reports, and can cancel the work.
    """
    found = {f"E={cutoff:g}": main.search(query, cutoff, "plain") for cutoff in CUTOFFS}
    usual = next(iter(found.values()))
    ladder, is_deep = _climb_ladder(query, main, progress)
    found["ladder"] = ladder
    if metagenomic and not is_deep:
        more = metagenomic.search(ladder, METAGENOMIC_CUTOFF, "profile")
        if more.depth > 1:
            joined, _ = _filter(_join(found.pop("ladder"), more))
            fifth = {_METAGENOMIC: joined}
            # The filter drops hits that cover less than half, which may be all that there are.
            found = fifth | found if joined.depth >= usual.depth else found | fifth
    notices = []
    for start, stop in shallow_regions(usual.encode()):
        region = Alignment(query.names, (query.rows[0][start:stop],))
        own = main.search(region, CUTOFFS[0], "plain")
        merged = {label: _merge(whole, own, start, stop) for label, whole in found.items()}
        if metagenomic:
            more = metagenomic.search(own, METAGENOMIC_CUTOFF, "profile")
            if more.depth > 1:
                found, merged = _with_metagenomes(found), _with_metagenomes(merged)
                merged[_METAGENOMIC] = _merge(merged[_METAGENOMIC], more, start, stop)
        gained = max(merged[label].depth - found[label].depth for label in found)
        notices.append(
            f"Few homologues cover residues {start + 1}-{stop}. A search for that part alone "
            + (f"added up to {gained:,} sequences." if gained else "found no more.")
        )
        found = merged
    candidates = _distinct(found)
    for label, msa in candidates.items():
        if msa.depth > MAX_FOUND_ROWS:
            progress.report("thinning the alignment")
            candidates[label] = msa.take(most_diverse(msa.encode(), MAX_FOUND_ROWS))
            notices.append(
                f"The alignment ({label}) had {msa.depth:,} sequences; "
                f"the {MAX_FOUND_ROWS:,} most diverse are kept."
            )
    if all(msa.depth == 1 for msa in candidates.values()):
        notices.insert(0, "The search found no homologue, so the alignment is the query alone.")
    return Candidates(candidates, notices)


def _with_metagenomes(found: dict[str, Alignment]) -> dict[str, Alignment]:
    return {_METAGENOMIC if label == "ladder" else label: msa for label, msa in found.items()}


def _distinct(found: dict[str, Alignment]) -> dict[str, Alignment]:
    """Keep one of the MSAs that have the same homologues, under all their labels."""
    labels = defaultdict(list)
    for label, msa in found.items():
        labels[frozenset(msa.rows[1:])].append(label)
    return {", ".join(alike): found[alike[0]] for alike in labels.values()}


def _climb_ladder(query: Alignment, backend: Backend, progress: Progress) -> tuple[Alignment, bool]:
    """Relax the cut-off, each step from the last one's MSA. Say too if a depth goal was reached."""
    seed, last = query, None
    for step, cutoff in enumerate(LADDER):
        progress.report("climbing the ladder of cut-offs", step / len(LADDER))
        if (found := backend.search(seed, cutoff, "rung")) != last:
            last = found
            seed, is_deep = _filter(found)
            if is_deep:
                return seed, True
    return seed, False


def _filter(msa: Alignment) -> tuple[Alignment, bool]:
    """Drop redundant sequences, and filter by the first depth goal that is reached.

    If none is, the last goal's coverage applies, and False is returned beside the MSA.
    """
    encoded = msa.encode()
    coverages = coverage(encoded)
    coverages[0] = 1  # The query, even if it has unknown residues.
    order = np.argsort(-coverages, kind="stable")
    order = order[coverages[order] >= DEPTH_GOALS[-1].coverage]
    distinct = np.sort(non_redundant(encoded, order, MAX_IDENTITY))
    for goal in DEPTH_GOALS:
        if len(kept := distinct[coverages[distinct] >= goal.coverage]) >= goal.depth:
            return msa.take(kept), True
    return msa.take(distinct), False


def _join(first: Alignment, second: Alignment) -> Alignment:
    names, rows = first.names[1:] + second.names[1:], first.rows[1:] + second.rows[1:]
    return under_query(first, zip(names, rows, strict=True))


def _merge(whole: Alignment, region: Alignment, start: int, stop: int) -> Alignment:
    """Add a region's hits, padded with gaps, but for proteins that cover it already."""
    covers = coverage(whole.encode()[:, start:stop]) >= 0.5
    present = {
        name.partition("/")[0] for name, ok in zip(whole.names[1:], covers[1:], strict=True) if ok
    }
    before, after = "-" * start, "-" * (len(whole.rows[0]) - stop)
    hits = zip(region.names[1:], region.rows[1:], strict=True)
    new = (
        (name, before + row + after) for name, row in hits if name.partition("/")[0] not in present
    )
    return _join(whole, under_query(whole, new))
