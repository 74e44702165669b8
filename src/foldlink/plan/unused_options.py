"""Naming each option that is set, but can have no effect on its job.

`NEEDS` lists what every option needs in order to take effect. An option whose need is not met gets
a notice, which travels with the plan to the terminal and to result.json.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from foldlink.core.crosslinks import Link, RowKind, Table
from foldlink.formats.database import SERVER_NAME
from foldlink.molecule.antibodies import binding_loops
from foldlink.molecule.subunits import PlannedSubunit
from foldlink.options.declarations import OPTIONS, Options

_NOT_USED = " is not used: "


@dataclass(frozen=True, kw_only=True)
class Work:
    """What a job has to work on.

    Attributes:
        options: Its options.
        tables: Its crosslink tables.
        subunits: Those that its models will hold. A screen has only those that it folds.
        inner_links: The links within one subunit.
        is_assembled: Whether it calls the assembly tier, for a complex or to move one subunit.
        is_screen: Whether it is a screen, which assembles structures whatever `subunits` has.
    """

    options: Options
    tables: Sequence[Table] = ()
    subunits: Sequence[PlannedSubunit] = ()
    inner_links: Sequence[Link] = ()
    is_assembled: bool = False
    is_screen: bool = False

    @property
    def to_fold(self) -> list[PlannedSubunit]:
        """The subunits that have no structure yet."""
        return [subunit for subunit in self.subunits if subunit.kind != "structure"]


class Need(NamedTuple):
    """A condition for an option to take effect.

    Attributes:
        is_met: Tests a job.
        otherwise: What the notice says of a job that fails the test.
    """

    is_met: Callable[[Work], object]
    otherwise: str


def _has_row_without_reagent(work: Work) -> bool:
    return any(not row.linker for table in work.tables for row in table.rows)


def _has_link_in_chain_to_fold(work: Work) -> bool:
    chains = {subunit.chains[0].name for subunit in work.to_fold}
    return any(first.chain in chains for link in work.inner_links for first, _ in link.pairs)


def _is_antibody_and_antigen(work: Work) -> bool:
    """Two subunits that both have CDRs may well be the chains of one antibody."""
    has_loops = [
        any(binding_loops(chain.sequence).any() for chain in subunit.chains)
        for subunit in work.subunits
    ]
    return sum(has_loops) == 1


_TABLE = Need(lambda work: work.tables, "there is no crosslink table")
_CONDITIONS = Need(
    lambda work: any(row.states for table in work.tables for row in table.rows),
    "the tables name no conditions",
)
_MIXTURE = Need(
    lambda work: work.options.states == 1 or not work.options.rank,
    "a ranking judges each model alone",
)
_BLANK_REAGENT = Need(_has_row_without_reagent, "every row names its own reagent")
_ANY_TABLE = Need(
    lambda work: work.tables or work.options.binding_sites, "there is no crosslink table"
)
_INPUTS = Need(lambda work: work.subunits or work.is_screen, "no sequence or structure is given")
_BUILDING = Need(lambda work: not work.options.rank, "the models are only ranked")
_FOLDING = Need(lambda work: work.to_fold, "there is no chain to fold")
_NETWORK = Need(lambda work: not work.options.geometry, "the geometry is given")
_SEQUENCE = Need(
    lambda work: any(subunit.kind == "sequence" for subunit in work.subunits),
    "every chain to fold has its alignment",
)
_INNER_LINK = Need(_has_link_in_chain_to_fold, "no crosslink lies within a chain to fold")
_STRUCTURE = Need(
    lambda work: work.is_screen or work.options.predicted or work.to_fold != list(work.subunits),
    "no input is a structure",
)
_COMPLEX = Need(lambda work: len(work.subunits) > 1, "there is no complex to assemble")
_ASSEMBLED = Need(lambda work: work.is_assembled, _COMPLEX.otherwise)
_MAP = Need(lambda work: work.options.em_map, "there is no --em-map")
_PHYSICS = Need(
    lambda work: work.to_fold or (work.options.minimize == "anneal" and len(work.subunits) != 1),
    "it is for folding and for --minimize anneal",
)
_PAIR = Need(
    lambda work: len(work.subunits) == 2 and work.options.symmetry == 1,
    "it is for two subunits without --symmetry",
)
_DENSE = Need(
    lambda work: work.options.method == "dense", "--method improvised does not score conservation"
)
_COEVOLVED = Need(
    lambda work: not _is_antibody_and_antigen(work),
    "an antibody and its antigen have not evolved together",
)

_MAPPING = (_TABLE, _INPUTS)
_PREDICTION = (_FOLDING, _NETWORK)
_SEARCH = (*_PREDICTION, _SEQUENCE)
_ASSEMBLY = (_BUILDING, _COMPLEX)
# Every option has a line. The first of its needs that is not met gives the reason.
NEEDS: dict[str, tuple[Need, ...]] = {
    "crosslinks": (),
    "binding_sites": (_INPUTS, _COMPLEX),
    "em_map": (),
    "resolution": (_MAP,),
    "linker": (*_MAPPING, _BLANK_REAGENT),
    "sequences": (_ANY_TABLE,),
    "protein_map": (_ANY_TABLE, _INPUTS),
    "columns": (_TABLE,),
    "min_score": _MAPPING,
    "max_score": _MAPPING,
    "max_fdr": _MAPPING,
    "condition": (*_MAPPING, _CONDITIONS),
    "database": _SEARCH,
    "metagenomic": _SEARCH,
    "single_sequence": _SEARCH,
    "candidates": _PREDICTION,
    "query": (_FOLDING,),
    "crop": _PREDICTION,
    "geometry": (_FOLDING,),
    "restraints": (_FOLDING,),
    "fold_with_links": (_FOLDING, _INNER_LINK),
    "refine": (_FOLDING,),
    "b_factors": (_STRUCTURE,),
    "predicted": _ASSEMBLY,
    "homologues": (*_ASSEMBLY, _PAIR, _DENSE, _COEVOLVED),
    "rank": (),
    "domains": (_BUILDING, _ASSEMBLED),
    "rigid": (_BUILDING, _ASSEMBLED),
    "copies": (_BUILDING, _INPUTS),
    "symmetry": _ASSEMBLY,
    "states": (_TABLE, _ASSEMBLED, _MIXTURE),
    "contacts": _ASSEMBLY,
    "minimize": _ASSEMBLY,
    "method": _ASSEMBLY,
    "iterations": _ASSEMBLY,
    "subset_size": _ASSEMBLY,
    "noise": _ASSEMBLY,
    "max_violated": _ASSEMBLY,
    "max_clashes": _ASSEMBLY,
    "models": (_BUILDING,),
    "effort": (_BUILDING, _INPUTS),
    "engine": (_BUILDING, _PHYSICS),
    "seed": (_BUILDING,),
}


def unused_options(work: Work) -> list[str]:
    """Return a notice for each option that is not at its default, and whose needs are not met."""
    notices = []
    for name in work.options.changed():
        # A chain stays rigid anyway, and a batch gives that value to each of its single chains.
        if name == "minimize" and work.options.minimize == "rigid" and not work.options.rank:
            continue
        if reason := _why_unused(name, work):
            notices.append(not_used(name, work.options, reason))
        elif any(name in table.own_options for table in work.tables):
            notices += _unused_for_tables(name, work)
    return notices + _unused_monolinks(work)


def _why_unused(name: str, work: Work) -> str:
    return next((need.otherwise for need in NEEDS[name] if not need.is_met(work)), "")


def _unused_for_tables(name: str, work: Work) -> Iterator[str]:
    """Judge each value of an option by the tables that it holds for."""
    label = OPTIONS[name].label
    for table in (table for table in work.tables if name in table.own_options):
        if reason := _why_unused(name, replace(work, tables=[table])):
            yield f"{label}{_NOT_USED}in {table.file}, {reason}."
    others = [table for table in work.tables if name not in table.own_options]
    if work.options.for_all_tables(name) == OPTIONS[name].default or name == "columns":
        return  # A table's own columns add to those for all.
    if not others:
        yield f"{label}{_NOT_USED}its value for all tables is replaced in every one."
    elif reason := _why_unused(name, replace(work, tables=others)):
        yield f"{label}{_NOT_USED}in the tables without a value of their own, {reason}."


def _unused_monolinks(work: Work) -> list[str]:
    """Name the mono-links of a job that has no pose for them to weigh."""
    rows = (row for table in work.tables for row in table.rows)
    count = sum(row.kind is RowKind.MONOLINK and not row.decoy for row in rows)
    if not (count and (work.is_screen or len(work.subunits) == 1)):
        return []
    return [
        f"Mono-links ({count:,} of the rows) are not used here: they only weigh the models of a "
        "complex, in assemble, predict and rank."
    ]


def not_used(name: str, options: Options, reason: str) -> str:
    """Word the notice for one option."""
    is_server = name == "database" and options.database == SERVER_NAME
    return f"{'--msa-server' if is_server else OPTIONS[name].label}{_NOT_USED}{reason}."


def names_unused_option(notice: str) -> bool:
    """Say whether a notice is one that `not_used` words."""
    label, found, _ = notice.partition(_NOT_USED)
    return bool(found) and " " not in label
