"""Planning a job's states: one for each condition of its tables, or those of a mixture."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from foldlink.core.errors import InputError, LimitError
from foldlink.core.names import safe_stems
from foldlink.core.states import MAX_STATES, STATES_FOLDER
from foldlink.crosslinks.conditions import COUNTED, conditions_of, in_state
from foldlink.crosslinks.notices import name_some, pooling_notices
from foldlink.plan.job import Plan, Request, examine, with_link_map
from foldlink.plan.variants import Variant, Variants

_INSTEAD = "Choose one with --condition NAME, or pool them with --states 1"


def state_variants(plan: Plan, request: Request) -> Variants:
    """Plan a result for each condition, from its own links and the shared ones.

    There are none if the tables have no conditions that differ, or the options say how to use them.

    Raises:
        InputError: The job's states are too many, or it has a map that cannot hold them.
    """
    if not (plan.crosslinks and plan.is_assembled):
        return Variants()
    rows, asked = plan.crosslinks.rows, request.options.states
    if asked == 1 or (asked and not request.rank):
        _require_mixture(plan, asked)
        return Variants()
    names = [] if request.table.condition else list(conditions_of(rows))
    counted = (row.states for row in rows if row.fate in COUNTED)
    if all(len(states) in (0, len(names)) for states in counted) or not names:
        return Variants()
    listed = f"the tables have {len(names):,} conditions ({name_some(list(map(repr, names)))})"
    if len(names) > MAX_STATES:
        raise LimitError(
            f"{listed}, past the limit of {MAX_STATES}. {_INSTEAD}", field="crosslinks"
        )
    if plan.em_map:
        raise InputError(f"{listed}, and a map shows only one. {_INSTEAD}", field="em_map")
    variants, notices = [], []
    for name, folder in zip(names, _folders(names), strict=True):
        own = replace(
            request,
            table=replace(request.table, condition=name),
            options=replace(request.options, condition=name),
        )
        if refusal := (planned := examine(own)).refusal:
            notices.append(f"The condition {name!r} gets no models: {refusal.message}")
        else:
            variants.append(
                Variant(name=name, folder=folder, changed=("condition",), request=own, plan=planned)
            )
    each = name_some([repr(variant.name) for variant in variants])
    notices.insert(
        0,
        f"Each condition ({each}) has its own result in {STATES_FOLDER}/, from its links and the "
        "shared ones. --states 1 pools them.",
    )
    return Variants(variants, notices)


def notices_of_job(plan: Plan, variants: Variants) -> list[str]:
    """Return a plan's notices, and those of its conditions in place of the one that pools them."""
    rows = plan.crosslinks.rows if plan.crosslinks and variants.each else []
    pooling = pooling_notices(conditions_of(rows))
    return [*(notice for notice in plan.notices if notice not in pooling), *variants.notices]


def searches_for(request: Request) -> int:
    """Count a mixture's assemblies at most: each further state is found, and all are rebuilt."""
    most = 1 if request.rank else request.options.states or 1
    return 1 + sum(1 + states for states in range(2, most + 1))


def mixed_variants(whole: Variant, lines: Sequence[Collection[tuple[str, int]]]) -> list[Variant]:
    """Describe the states of a mixture, given the file and line of the links that each has."""
    names = [str(number) for number in range(1, len(lines) + 1)]
    if len(names) == 1:
        return [replace(whole, name=names[0])]
    without_map = replace(whole.plan, planned_map=None)  # It holds only the first state.
    plans = map(_with_only, [whole.plan, *[without_map] * len(names[1:])], lines)
    return [
        replace(whole, name=name, folder=folder, plan=plan)
        for name, folder, plan in zip(names, _folders(names), plans, strict=True)
    ]


def _folders(names: list[str]) -> list[str]:
    return [f"{STATES_FOLDER}/{stem}" for stem in safe_stems(names, "state")]


def _with_only(plan: Plan, lines: Collection[tuple[str, int]]) -> Plan:
    assert plan.crosslinks
    rows = in_state(
        plan.crosslinks.rows,
        lambda one: one.fate not in COUNTED or (one.row.file, one.row.line) in lines,
    )
    return with_link_map(plan, replace(plan.crosslinks, rows=rows))


def _require_mixture(plan: Plan, count: int) -> None:
    if count > 1 and plan.em_map and plan.unlinked:
        raise InputError(
            "a map holds only state 1, so --states needs links that join all the subunits",
            field="assembly.states",
        )
