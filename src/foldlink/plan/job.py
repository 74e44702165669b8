"""Deciding, before any computing, whether a job can run and what it needs."""

import functools
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from foldlink.core.assembly import Symmetry, SymmetryOption
from foldlink.core.crosslinks import CONTACT_BOUND, End, Link, Site, TableRow
from foldlink.core.em_map import EmMap
from foldlink.core.errors import InputError, blame
from foldlink.core.footprints import Footprints
from foldlink.core.limits import MAX_ASSEMBLY_CANDIDATES, require_at_most
from foldlink.core.names import EVERY_NAME
from foldlink.crosslinks.binding_sites import SiteMap, map_binding_sites
from foldlink.crosslinks.mapping import LinkMap, TableOptions, map_crosslinks, read_tables
from foldlink.crosslinks.notices import mapping_notices, refusal
from foldlink.crosslinks.proteins import Proteins
from foldlink.crosslinks.rows import Fate, map_row
from foldlink.crosslinks.table_names import map_keys
from foldlink.crosslinks.testability import LinkJudge, set_aside_untestable, untestable_notices
from foldlink.formats.files import InputFile
from foldlink.formats.tables.cells import parse_residue
from foldlink.molecule.predicted import PredictedComplex
from foldlink.molecule.subunits import PlannedSubunit
from foldlink.options.declarations import Options
from foldlink.plan import predicted
from foldlink.plan.domain_options import with_domains, with_rigid
from foldlink.plan.em_maps import PlannedMap, map_notices, plan_map
from foldlink.plan.homologues import with_homologues
from foldlink.plan.placement import (
    largest_joined_group,
    links_among,
    places_apart,
    rows_among,
    sites_within,
)
from foldlink.plan.ranking import ModelSet, in_every_copy, prepare_ranking
from foldlink.plan.subunits import read_subunits, subunit_notices, with_candidates
from foldlink.plan.symmetry import resolve_symmetry
from foldlink.plan.unused_options import Work, unused_options

SINGLE_SEQUENCE_UNUSED = "--single-sequence is for FASTA inputs; an alignment is always used whole"


@dataclass(frozen=True, kw_only=True)
class Request:
    """A job's files, and the options that say how to read them."""

    inputs: list[InputFile]
    candidates: Sequence[InputFile] = ()  # Further alignments to choose among.
    homologues: Sequence[InputFile] = ()  # Alignments of the structures' proteins.
    crosslinks: Sequence[InputFile] = ()  # Tables, whose rows are pooled.
    binding_sites: Sequence[InputFile] = ()
    em_map: InputFile | None = None  # Its resolution is among the options.
    table: TableOptions = field(default_factory=TableOptions)
    copies: Mapping[str, int] = field(default_factory=dict)
    b_factors: Mapping[str, str] = field(default_factory=dict)
    domains: Mapping[str, str] = field(default_factory=dict)
    rigid: Sequence[str] = ()
    contacts: Sequence[tuple[str, str]] = ()  # Each end as NAME:RESIDUE.
    symmetry: SymmetryOption = field(default_factory=SymmetryOption)
    query: str = ""
    predicted: Sequence[InputFile] = ()  # Complexes that propose interfaces.
    # The places of subunits that are assembled although no link joins them to the rest.
    unlinked: Collection[int] = ()
    rank: bool = False  # The inputs are models of one complex, to be put in order.
    options: Options = field(default_factory=Options)  # All that are set, to name the unused ones.

    @property
    def files(self) -> list[InputFile]:
        """Every file of the request."""
        return [
            *self.inputs,
            *self.predicted,
            *self.candidates,
            *self.homologues,
            *self.crosslinks,
            *self.binding_sites,
            *filter(None, [self.table.sequences, self.em_map]),
        ]


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A job's files, read and checked. It never changes, so threads may share it."""

    subunits: list[PlannedSubunit]
    # Those that the crosslinks join into one complex, and any `Request.unlinked`, in input order.
    # With a map, all.
    placed: list[PlannedSubunit]
    # The places of those outside that complex that a shape might place, or that a map must.
    unlinked: Sequence[int] = ()
    planned_map: PlannedMap | None = None
    crosslinks: LinkMap | None = None
    binding_sites: SiteMap = field(default_factory=SiteMap)
    contacts: Sequence[Link] = ()
    symmetry: Symmetry = field(default_factory=Symmetry)  # Its places are those in `placed`.
    notices: list[str]
    refusal: InputError | None = None  # Why the tables allow no job.
    # The models to rank, under the subunits' names and numbers; or those that propose interfaces.
    predictions: Sequence[PredictedComplex] = ()

    @property
    def is_complex(self) -> bool:
        """Whether there are subunits to assemble."""
        return len(self.subunits) > 1

    @property
    def is_assembled(self) -> bool:
        """Whether the assembly tier has work: a complex, or evidence that may move one subunit."""
        is_structure = any(subunit.kind == "structure" for subunit in self.subunits)
        return bool(self.is_complex or self.planned_map or (is_structure and self.crosslinks))

    @property
    def em_map(self) -> EmMap | None:
        """Any map, cropped and binned."""
        return self.planned_map.density if self.planned_map else None

    @property
    def unlinked_places(self) -> list[int]:
        """The places in `placed` of the subunits that no link joins to the rest."""
        unlinked = [self.subunits[place] for place in self.unlinked]
        return [place for place, subunit in enumerate(self.placed) if subunit in unlinked]

    def links(self, *fates: Fate) -> list[Link]:
        """Return the links of the rows with any of some fates."""
        return self.crosslinks.links(*fates) if self.crosslinks else []

    def restraints(self) -> list[Link]:
        """List each distinct link among the placed subunits with its row, and then contacts."""
        rows = self.crosslinks.rows if self.crosslinks else []
        links = [
            mapped.link._replace(file=mapped.row.file, line=mapped.row.line)
            for mapped in rows
            if mapped.link and mapped.fate in (Fate.USED, Fate.WITHIN)
        ]
        return [*links, *self.contacts]

    @functools.cached_property
    def footprints(self) -> Footprints:
        """The distinct mono-links and binding sites of the placed subunits."""
        return Footprints(
            monolinks=tuple(self.crosslinks.monolinks() if self.crosslinks else ()),
            binding_sites=tuple(self.binding_sites.used()),
        )

    def with_subunits(self, subunits: list[PlannedSubunit]) -> "Plan":
        """Return the plan with a new description of each subunit, whose chains are the same."""
        successors = dict(zip(self.subunits, subunits, strict=True))
        return replace(
            self,
            subunits=subunits,
            placed=[successors[subunit] for subunit in self.placed],
            crosslinks=self.crosslinks.with_subunits(successors) if self.crosslinks else None,
        )

    def joins(self, link: Link) -> bool:
        """Say whether any pair of a link is between two subunits."""
        return link.joins(self._owners)

    @property
    def scored_chains(self) -> list[str]:
        """The chains of the models whose B-factors are confidence."""
        return [chain.name for unit in self.placed if unit.predicted for chain in unit.chains]

    @functools.cached_property
    def _owners(self) -> dict[str, PlannedSubunit]:
        return {chain.name: subunit for subunit in self.subunits for chain in subunit.chains}


def read_plan(request: Request) -> Plan:
    """Read the files and map the crosslinks, or refuse them."""
    plan = examine(request)
    if plan.refusal:
        raise plan.refusal
    return plan


def with_unlinked(plan: Plan, request: Request, chains: Container[str] | None = None) -> Plan:
    """Plan a request again, with its unlinked subunits placed too.

    Args:
        plan: Its plan without them.
        request: The request.
        chains: If given, only the subunits with one of these chains are added.
    """
    left_out = [k for k in plan.unlinked if plan.subunits[k] not in plan.placed]
    added = [k for k in left_out if chains is None or plan.subunits[k].chains[0].name in chains]
    return read_plan(replace(request, unlinked=added)) if added else plan


def examine(request: Request) -> Plan:
    """As `read_plan`, but return a plan with a refusal when the rows' fates are the reason."""
    planned_map = plan_map(request.options)
    plan = _plan_ranking(request) if request.rank else _plan_building(request)
    if planned_map:
        known = [] if request.options.copy_ranges else plan.placed
        notices = [*plan.notices, *map_notices(planned_map, known)]
        plan = replace(plan, planned_map=planned_map, notices=notices)
    if request.binding_sites and plan.is_complex:
        plan = _with_binding_sites(plan, request)
    work = Work(
        options=request.options,
        tables=[matched.table for matched in plan.crosslinks.tables] if plan.crosslinks else [],
        subunits=plan.placed,
        inner_links=plan.links(Fate.WITHIN),
        is_assembled=plan.is_assembled,
    )
    return replace(plan, notices=[*plan.notices, *unused_options(work)])


def _with_binding_sites(plan: Plan, request: Request) -> Plan:
    in_models = functools.partial(
        in_every_copy if request.rank else sites_within, subunits=plan.placed
    )
    found = map_binding_sites(
        request.binding_sites, plan.subunits, plan.crosslinks, request.table, in_models
    )
    names, given = {one.row.protein for one in found.rows}, request.table.protein_map
    taken = {key for name in names for key in map_keys(name, given)}
    if (mapped := plan.crosslinks) and taken:
        unused = [key for key in mapped.unused_map_keys if key not in taken]
        plan = with_link_map(plan, replace(mapped, unused_map_keys=unused))
    return replace(
        plan,
        binding_sites=found,
        notices=[*plan.notices, *found.notices],
        refusal=plan.refusal or found.refusal,
    )


def with_link_map(plan: Plan, mapped: LinkMap) -> Plan:
    """Replace a plan's mapped tables, and the notices that follow from them."""
    assert plan.crosslinks
    outdated = set(mapping_notices(plan.crosslinks, plan.subunits))
    kept = [notice for notice in plan.notices if notice not in outdated]
    return replace(
        plan, crosslinks=mapped, notices=[*kept, *mapping_notices(mapped, plan.subunits)]
    )


def _plan_building(request: Request) -> Plan:
    tables = read_tables(request.crosslinks, request.table)
    models = predicted.read_models(request.predicted, request.b_factors)
    supplied, notices = dict[PlannedSubunit, int](), predicted.reading_notices(models)
    if models and not request.inputs:
        alike = ModelSet(models)
        is_open = tables and len(models[0].chains) > 1 and not alike.difference()
        named = alike.as_the_table_names(tables, request.table) if is_open else models[0]
        supplied, origins = predicted.supply_subunits(list(dict.fromkeys([named, *models])), tables)
        notices += origins
    subunits = with_candidates(
        read_subunits(request.inputs, request.copies, request.query, request.b_factors, supplied),
        request.candidates,
    )
    subunits = with_homologues(subunits, request.homologues)
    notices += dict.fromkeys(subunit_notices(subunits, at_most=bool(request.options.copy_ranges)))
    with blame("--contact", field="contacts"):
        contacts = [_map_contact(ends, subunits) for ends in request.contacts]
    subunits = with_rigid(with_domains(subunits, request.domains), request.rigid)
    mapped = map_crosslinks(tables, subunits, request.table) if tables else None
    plan = _with_bodies(
        Plan(
            subunits=subunits,
            placed=subunits,
            crosslinks=mapped,
            contacts=contacts,
            notices=notices,
        )
    )
    if not (mapped or request.em_map):
        symmetry, partial = resolve_symmetry(request.symmetry, plan.subunits)
        return replace(plan, symmetry=symmetry, notices=plan.notices + partial)
    error = None
    if mapped:
        joining = [*mapped.links(Fate.USED), *contacts]
        with blame(", ".join(table.file for table in tables), field=tables[0].request_field):
            _require_few_pairs(joining)
        # A prediction gives a flexible segment a place, which its links then test.
        plan = _with_testable_links(plan, request, flexible=not models)
        error = refusal(mapped, plan.subunits, joined=bool(joining or request.em_map))
    subunits, placed = plan.subunits, plan.placed
    if request.em_map:
        plan = replace(plan, unlinked=places_apart(subunits, [*plan.links(Fate.USED), *contacts]))
    else:
        error = error or _refusal_if_untested(plan)
    notices = [*plan.notices, *predicted.overlap_notices(subunits, request.copies)]
    predictions: list[PredictedComplex] = []
    symmetry = Symmetry()
    if not error:
        symmetry, partial = resolve_symmetry(request.symmetry, placed)
        notices += partial
        predictions, unused = predicted.proposing_complexes(models, placed)
        notices += unused
    if plan.crosslinks:
        notices += mapping_notices(plan.crosslinks, subunits)
    return replace(plan, symmetry=symmetry, notices=notices, refusal=error, predictions=predictions)


def _with_bodies(plan: Plan) -> Plan:
    """Split each structure into rigid bodies, unless the user keeps it whole."""
    if not any(subunit.structure and not subunit.rigid for subunit in plan.subunits):
        return plan
    from foldlink.plan.splits import with_splits  # Slow to import.

    subunits = with_splits(plan.subunits, plan.links(Fate.WITHIN))
    hinges = [
        f"{unit.split.hinge_links} crosslinks within {unit.name} contradict its structure, and "
        "agree on a hinge, so it is split there. --rigid keeps it whole."
        for unit in subunits
        if unit.split and unit.split.hinge_links and not unit.copy and plan.is_complex
    ]
    return replace(plan.with_subunits(subunits), notices=[*plan.notices, *hinges])


def _with_testable_links(plan: Plan, request: Request, *, flexible: bool) -> Plan:
    """Set aside the links that test nothing, and place the largest group that the rest join.

    A map places all the subunits.
    """
    assert plan.crosslinks
    mapped, contacts, placed = plan.crosslinks, plan.contacts, plan.subunits
    while True:  # With fewer subunits the complex is smaller, and a loose link says less.
        judge = LinkJudge.of_subunits(placed, flexible=flexible)
        if objection := next(filter(None, map(judge.objection, contacts)), ""):
            raise InputError(f"--contact: a contact is not testable: {objection}", field="contacts")
        mapped = set_aside_untestable(mapped, judge)
        joining = links_among([*mapped.links(Fate.USED), *contacts], placed)
        if request.em_map or not joining:
            break
        if (group := largest_joined_group(placed, joining)) == placed:
            break
        placed = group
    notices, unlinked = [*plan.notices, *untestable_notices(mapped)], []
    if others := {k: unit for k, unit in enumerate(plan.subunits) if unit not in placed}:
        # A symmetry or a prediction speaks of a given set of subunits.
        if flexible and request.symmetry.group.size == 1:
            unlinked = [place for place, unit in others.items() if unit.structure]
        testable = "testable " * (Fate.UNTESTABLE in mapped.fates())
        notices.insert(
            0,
            f"No {testable}crosslink joins {_names(others.values())} to {_names(placed)}; the "
            "models hold only the latter"
            + (", and any structure whose shape fits them outstandingly." if unlinked else "."),
        )
        placed = [
            u for k, u in enumerate(plan.subunits) if k not in others or k in request.unlinked
        ]
        mapped, contacts = rows_among(mapped, placed), links_among(contacts, placed)
    return replace(
        plan,
        placed=placed,
        unlinked=unlinked,
        crosslinks=mapped,
        contacts=contacts,
        notices=notices,
    )


def _refusal_if_untested(plan: Plan) -> InputError | None:
    """Return the error that stops a complex whose subunits no testable link joins."""
    assert plan.crosslinks
    if not plan.is_complex or plan.links(Fate.USED) or plan.contacts:
        return None
    sentences = [
        "no testable crosslink joins two subunits.",
        *untestable_notices(plan.crosslinks),
        "Give structures in which the linked residues are ordered, or more links.",
    ]
    return InputError(" ".join(sentences), field=plan.crosslinks.tables[0].table.request_field)


def _plan_ranking(request: Request) -> Plan:
    """Each protein of the models is a subunit, and all are placed, even if no link joins them."""
    if not request.inputs:
        raise InputError("there are no models to rank", field="inputs")
    if not (request.crosslinks or request.em_map):
        raise InputError("ranking needs --crosslinks or --em-map", field="crosslinks")
    if request.homologues:
        raise InputError("ranking takes no --homologues", field="homologues")
    if request.b_factors.keys() - {EVERY_NAME}:
        raise InputError(
            "--b-factors holds for all the models, and takes no name", field="b_factors"
        )
    tables = read_tables(request.crosslinks, request.table)
    read = predicted.read_models(request.inputs, request.b_factors)
    found = prepare_ranking(read, tables, request.table)
    if found.crosslinks:
        with blame(", ".join(table.file for table in tables), field=tables[0].request_field):
            _require_few_pairs(found.crosslinks.links(Fate.USED))
    return Plan(placed=found.subunits, **found._asdict())


def with_chains_as_subunits(plan: Plan, between_chains: set[Link]) -> Plan:
    """For a complex that is scored as one file, stop calling links between its chains "within"."""
    assert plan.crosslinks
    rows = [
        replace(row, fate=Fate.USED)
        if row.fate == Fate.WITHIN and row.link in between_chains
        else row
        for row in plan.crosslinks.rows
    ]
    return with_link_map(plan, replace(plan.crosslinks, rows=rows))


def with_links(plan: Plan, links: list[Link]) -> Plan:
    """Check links that were mapped elsewhere. The plan's notices were given there too."""
    chains = {chain.name: chain for subunit in plan.subunits for chain in subunit.chains}
    if any(chain.name != chain.given_name for chain in chains.values()):
        raise InputError("they name chains, so no two subunits may share a chain name")
    if not all(link.pairs for link in links):
        raise InputError("each needs at least one pair")
    resolved = [site for link in links for pair in link.anchored().pairs for site in pair]
    resolved += [a.site for link in links for tether in link.tethers for a in tether.anchors]
    require_resolved(resolved, plan)
    _require_few_pairs(filter(plan.joins, links))
    if plan.em_map:
        return replace(plan, unlinked=places_apart(plan.subunits, links), notices=[])
    linked = [unit for place, unit in enumerate(plan.subunits) if place not in plan.unlinked]
    if len(linked) < 1 + plan.is_complex or places_apart(linked, links_among(links, linked)):
        raise InputError("they do not join all the subunits")
    return replace(plan, notices=[])


def require_resolved(sites: Iterable[Site], plan: Plan) -> None:
    """Raise InputError for a residue that the subunits have no coordinates for."""
    chains = {chain.name: chain for subunit in plan.subunits for chain in subunit.chains}
    for site in sites:
        if site.chain not in chains or site.residue not in chains[site.chain].residues:
            raise InputError(f"the subunits have no residue {site}")


def needed_tiers(plan: Plan, *, database: bool, single_sequence: bool, geometry: bool) -> list[str]:
    """Return the tiers that a job must call, or refuse it for what it lacks."""
    kinds = [subunit.kind for subunit in plan.subunits]
    if not kinds:
        raise InputError("a job needs at least one input", field="inputs")
    if plan.is_complex and not (plan.crosslinks or plan.em_map):
        raise InputError(
            f"the inputs hold {len(kinds)} subunits, and a complex needs --crosslinks or --em-map",
            field="crosslinks",
        )
    for subunit in plan.subunits:
        if subunit.source and subunit.source.doubt:
            raise InputError(f"{subunit.file.filename}: {subunit.source.doubt}", field="query")
    if kinds == ["structure"] and not (plan.restraints() or plan.em_map):
        raise InputError(
            "one structure file is one subunit, so there is nothing to assemble, and nothing to "
            "move its domains by. Give --crosslinks that test it, or --em-map",
            field="inputs",
        )
    if geometry:
        if plan.is_complex or kinds == ["structure"]:
            given = len(kinds) if plan.is_complex else "a structure"
            raise InputError(f"geometry is for one sequence, not {given}", field="geometry")
        return ["folding", *["assembly"] * plan.is_assembled]
    if database and single_sequence:
        raise InputError("give --database or --single-sequence, not both", field="database")
    homologues = any(unit.alignment and len(unit.alignment.rows) > 1 for unit in plan.subunits)
    if single_sequence and homologues and "sequence" not in kinds:
        raise InputError(SINGLE_SEQUENCE_UNUSED, field="single_sequence")
    if "sequence" in kinds and not (database or single_sequence):
        raise InputError(
            f"{plan.subunits[kinds.index('sequence')].name} needs homologues. Give an alignment "
            "(.a3m) in its place, or --database to search for them, or "
            "--single-sequence to fold it without any, which gives poor models of natural proteins",
            field="database",
        )
    folds = set(kinds) != {"structure"}
    needs = {
        "msa": "sequence" in kinds and database,
        "inference": folds,
        "folding": folds,
        "assembly": plan.is_assembled,
    }
    return [tier for tier, needed in needs.items() if needed]


def _names(subunits: Iterable[PlannedSubunit]) -> str:
    return ", ".join(dict.fromkeys(subunit.name for subunit in subunits))


def _require_few_pairs(joining: Iterable[Link]) -> None:
    count = sum(len(link.pairs) for link in joining)
    require_at_most(count, MAX_ASSEMBLY_CANDIDATES, "distinct pairs between subunits")


def _map_contact(ends: tuple[str, str], subunits: list[PlannedSubunit]) -> Link:
    parts = [end.rpartition(":") for end in ends]
    first, second = (End(name, parse_residue(residue)) for name, _, residue in parts)
    row = TableRow(line=0, pairs=((first, second),), max_distance=CONTACT_BOUND)
    mapped = map_row(row, Proteins(subunits, {first.protein: (), second.protein: ()}), "")
    if not mapped.link or mapped.fate != Fate.USED:
        raise InputError(
            f"{' '.join(ends)} must be NAME:RESIDUE in each of two subunits "
            f"({mapped.remark or mapped.fate})"
        )
    return mapped.link._replace(contact=True)
