"""Planning the trials of `--copies NAME=2-6`: each number, with each symmetry that it allows."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

from foldlink.core.assembly import Symmetry, SymmetryKind, SymmetryOption
from foldlink.core.copy_numbers import COPIES_FOLDER
from foldlink.core.errors import InputError, LimitError
from foldlink.core.limits import MAX_COPY_TRIALS
from foldlink.core.names import safe_stems
from foldlink.crosslinks.notices import name_some
from foldlink.options.declarations import Options
from foldlink.options.kinds import Counts, PointGroup
from foldlink.plan.job import Plan, Request, read_plan
from foldlink.plan.states import state_variants
from foldlink.plan.variants import Variant, Variants

Trial = tuple[dict[str, int], SymmetryOption]  # The numbers of the subunits that have ranges.


def variants_of(plan: Plan, request: Request) -> Variants:
    """Plan a job's several results: its numbers of copies, or else its conditions, or none.

    Raises:
        InputError: They are too many, none of them is a job, or both kinds are asked for.
    """
    conditions = state_variants(plan, request)
    if not request.options.copy_ranges:
        return conditions
    if conditions.each or (request.options.states or 1) > 1:
        raise InputError(
            "a range in --copies is tried for one state. Choose one with --condition NAME, or pool "
            "them with --states 1",
            field="copies",
        )
    return _copy_variants(request)


def _copy_variants(request: Request) -> Variants:
    options = request.options
    trials = list(itertools.islice(_trials(options), MAX_COPY_TRIALS + 1))
    if len(trials) > MAX_COPY_TRIALS:
        raise LimitError(
            f"--copies asks for more trials than the limit of {MAX_COPY_TRIALS}, with their "
            "symmetries. Narrow the ranges, or give --symmetry to try only that one",
            field="copies",
        )
    variants: list[Variant] = []
    skipped: dict[str, InputError] = {}
    for (numbers, symmetry), folder in zip(trials, _folders(trials), strict=True):
        name = " ".join(f"{subunit}={count}" for subunit, count in numbers.items())
        name += f" {symmetry.group}" * (symmetry.group.size > 1)
        changes = {"copies": {**options.copies, **numbers}, "symmetry": str(symmetry)}
        own = replace(
            request,
            copies={**request.copies, **numbers},
            symmetry=symmetry,
            options=options.with_values(changes),
        )
        try:
            if not (plan := read_plan(own)).is_assembled:
                raise InputError("one chain to fold is not assembled")
        except InputError as error:
            skipped[name] = error
        else:
            variants.append(
                Variant(name=name, folder=folder, changed=tuple(changes), request=own, plan=plan)
            )
    if not variants:
        raise next(iter(skipped.values()))
    notices = [
        f"Each trial of --copies has its own result in {COPIES_FOLDER}/: "
        f"{name_some([variant.name for variant in variants])}."
    ]
    for cause in dict.fromkeys(error.message.removesuffix(".") for error in skipped.values()):
        names = [name for name, error in skipped.items() if error.message.startswith(cause)]
        notices.append(f"{', '.join(names)}: not tried, since {cause}.")
    return Variants(variants, notices)


def _trials(options: Options) -> Iterator[Trial]:
    """A symmetry that the user gives is the only one that is tried."""
    ranges, given = options.copy_ranges, PointGroup.read(options.symmetry)
    fixed = [Counts.read(value)[0] for name, value in options.copies.items() if name not in ranges]
    for counts in itertools.product(*ranges.values()):
        numbers = dict(zip(ranges, counts, strict=True))
        yield numbers, given
        if given.group.size == 1 and options.method == "dense":
            yield from ((numbers, SymmetryOption(one)) for one in _point_groups(numbers, fixed))


def _point_groups(numbers: Mapping[str, int], fixed: list[int]) -> Iterator[Symmetry]:
    """Yield the largest groups that the varied subunits share, alone and with the others.

    A subunit that is there once lies outside any symmetry.
    """
    varied = [count for count in numbers.values() if count > 1]
    shared = math.gcd(*varied), math.gcd(*varied, *(count for count in fixed if count > 1))
    for size in sorted(size for size in set(shared) if size > 1):
        yield Symmetry(order=size)
        if size % 2 == 0 and size > 2:
            yield Symmetry(kind=SymmetryKind.DIHEDRAL, order=size // 2)


def _folders(trials: list[Trial]) -> Iterator[str]:
    stems = safe_stems([name[:20] for name in trials[0][0]])
    for numbers, symmetry in trials:
        parts = [f"{stem}-{n}" for stem, n in zip(stems, numbers.values(), strict=True)]
        parts += [str(symmetry.group)] * (symmetry.group.size > 1)
        yield f"{COPIES_FOLDER}/{'_'.join(parts)}"
