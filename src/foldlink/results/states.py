"""Comparing the results of a job's states, and making of them the result of the whole job."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from foldlink.core.crosslinks import Link
from foldlink.core.states import State, StateComparison, StateLink, StateOrigin, StateTrial
from foldlink.crosslinks.rows import Fate
from foldlink.plan.variants import Variant
from foldlink.results.outcome import Outcome
from foldlink.results.state_differences import compare_shapes

_Row = tuple[str, int]  # A table's name, and a line.


def compare_states(
    origin: StateOrigin,
    variants: Sequence[Variant],
    outcomes: Sequence[Outcome],
    shares: Sequence[float] = (),
    trials: Sequence[StateTrial] = (),
) -> StateComparison:
    """Set the first models of some states side by side.

    Args:
        origin: What tells the states apart.
        variants: Their names and folders.
        outcomes: Their results.
        shares: For a mixture, each state's share of the true links.
        trials: For a mixture, the further states that were tried.
    """
    named = {variant.name: one for variant, one in zip(variants, outcomes, strict=True)}
    built_from = {name: _crosslinks(outcome) for name, outcome in named.items()}
    uses = Counter(row for links in built_from.values() for row in links)
    every_link = {row: link for links in built_from.values() for row, link in links.items()}
    order = [(mapped.row.file, mapped.row.line) for mapped in outcomes[0].rows]
    differences = (
        compare_shapes((a, b), named[a].models[0], named[b].models[0])
        for a, b in itertools.combinations(named, 2)
    )
    return StateComparison(
        origin=origin,
        states=tuple(
            _describe_state(variant, named[variant.name], uses, share)
            for variant, share in itertools.zip_longest(variants, shares)
        ),
        differences=tuple(filter(None, differences)),
        links=tuple(_measure(every_link[row], named, built_from) for row in order if row in uses),
        trials=tuple(trials),
    )


def with_all_rows(leading: Outcome, outcomes: Sequence[Outcome]) -> Outcome:
    """Give the first state's result all the states, and each row its fate in its own state."""
    assert leading.plan.crosslinks
    rows = [
        next((row for row in alike if row.fate != Fate.OTHER_STATE), alike[0])
        for alike in zip(*(outcome.rows for outcome in outcomes), strict=True)
    ]
    mapped = replace(leading.plan.crosslinks, rows=rows)
    return replace(
        leading,
        plan=replace(leading.plan, crosslinks=mapped),
        result=replace(leading.result, crosslink_fates=mapped.fates()),
        states=outcomes,
    )


def _crosslinks(outcome: Outcome) -> dict[_Row, Link]:
    return {(link.file, link.line): link for link in outcome.plan.restraints() if not link.contact}


def _describe_state(
    variant: Variant, outcome: Outcome, uses: Mapping[_Row, int], share: float | None
) -> State:
    links, best, result = _crosslinks(outcome), outcome.result.models[0], outcome.result
    return State(
        name=variant.name,
        folder=variant.folder,
        links=len(links),
        own_links=sum(uses[row] == 1 for row in links),
        met_links=best.met_links + best.met_inner_links,
        probability=best.probability or 0.0,
        confident=bool(result.assessment and result.assessment.confident),
        share=share,
        source=best.source if result.is_ranking else None,
    )


def _measure(
    link: Link, outcomes: Mapping[str, Outcome], built_from: Mapping[str, Mapping[_Row, Link]]
) -> StateLink:
    spans = {
        name: span for name, one in outcomes.items() if (span := link.measure(one.alpha_carbons[0]))
    }
    shortest_first = sorted(spans, key=lambda name: round(spans[name].distance, 1))
    return StateLink(
        file=link.file,
        line=link.line,
        states=tuple(name for name, own in built_from.items() if (link.file, link.line) in own),
        distances={name: round(span.distance, 2) for name, span in spans.items()},
        explained_by=tuple(name for name in shortest_first if spans[name].satisfied),
    )
