"""What `foldlink check` and CheckJob say of a job's files."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from foldlink.core.crosslinks import RowKind, Table
from foldlink.core.effort import Effort
from foldlink.core.em_map import VOLUME_PER_DALTON
from foldlink.core.errors import InputError
from foldlink.core.footprints import BindingSiteRow
from foldlink.core.settings import load_settings
from foldlink.core.splits import format_ranges
from foldlink.crosslinks.conditions import conditions_of, conditions_of_rows
from foldlink.crosslinks.mapping import Fate, LinkMap, MappedRow, read_tables
from foldlink.crosslinks.match import Match
from foldlink.crosslinks.notices import unmatched_names
from foldlink.molecule.subunits import PlannedSubunit
from foldlink.plan.copy_numbers import variants_of
from foldlink.plan.em_maps import PlannedMap, map_notices, plan_map
from foldlink.plan.estimate import Estimate, estimate
from foldlink.plan.job import Request, examine, needed_tiers
from foldlink.plan.states import notices_of_job, searches_for
from foldlink.plan.unused_options import Work, unused_options
from foldlink.plan.variants import Variants


@dataclass(frozen=True, kw_only=True)
class CheckedSubunit:
    """One subunit.

    Attributes:
        name: Its name in results.
        chains: Its chains' names in the models.
        residues: Its amino acids.
        rows: The depth of its own alignment, if it has one.
        rigid_bodies: The ranges of each, such as ("A:5-120", "A:300-340"). A chain to fold has
            none yet, unless `domains` sets them.
        flexible_segments: The ranges of the residues that are then in no body.
    """

    name: str
    chains: tuple[str, ...]
    residues: int
    rows: int | None = None
    rigid_bodies: tuple[tuple[str, ...], ...] = ()
    flexible_segments: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class CheckedConfidence:
    """What a predicted structure came with.

    Attributes:
        plddt: Whether each residue has a confidence.
        pae: Whether its first model has a predicted aligned error.
        source: The predictor, such as "AlphaFold 3", or "unknown".
    """

    plddt: bool
    pae: bool
    source: str


@dataclass(frozen=True, kw_only=True)
class CheckedInput:
    """One input file.

    Attributes:
        file: Its name.
        kind: "sequence", "alignment" or "structure".
        residues: Its amino acids, without copies.
        subunits: Its subunits, with copies.
        rows: For an alignment, its depth.
        columns: For an alignment, the columns that its query fills.
        confidence: For a predicted structure, what it came with.
        conformers: For a structure of several models, their names, best first.
    """

    file: str
    kind: str
    residues: int
    subunits: tuple[CheckedSubunit, ...]
    rows: int | None = None
    columns: int | None = None
    confidence: CheckedConfidence | None = None
    conformers: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class CheckedProtein:
    """A protein of the tables.

    Attributes:
        name: Its name there.
        chains: The chains that it stands for; none if it is not among the inputs.
        matched_by: "name", "order", "sequence", "peptides" or "--map".
        identity: If its sequence is known, its identity to the first chain, from 0 to 1.
        offset: What is most often added to a position in the table to give the residue's number.
            It is set if the sequence is known, or the two are numbered differently.
        shift: The part of that which corrects the table's numbering, if residue types prove one.
    """

    name: str
    chains: tuple[str, ...] = ()
    matched_by: str | None = None
    identity: float | None = None
    offset: int | None = None
    shift: int | None = None


@dataclass(frozen=True, kw_only=True)
class CheckedRow:
    """A row of a table.

    Attributes:
        file: The table's name.
        line: Its line there, from 1.
        fate: What became of it.
        sites: Its candidate pairs in the models, such as "A:12 B:65A"; or a mono-link's residues.
        remark: What is wrong with its positions or its residues' types, or why it tests nothing.
        tethered: True if a site has no coordinates, and is held by resolved residues.
        states: The conditions that it was seen in; none if it is shared by all.
    """

    file: str
    line: int
    fate: str
    sites: tuple[str, ...] = ()
    remark: str | None = None
    tethered: bool | None = None
    states: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class CheckedTable:
    """A job's crosslink tables, pooled. The fields from `fates` on need inputs to map them to.

    Attributes:
        format: What they were recognized as.
        rows: Their records.
        links: Their distinct crosslinks, without decoys and looplinks, and before any filter.
        looplinks: Their distinct looplinks.
        monolinks: Their rows that are monolinks.
        decoys: Their rows that are decoys.
        states: For each condition, its distinct links with the shared ones.
        fates: How many rows have each fate. They add up to the rows.
        links_between: The distinct links that can join two subunits.
        links_within: Those that lie within one.
        proteins: How each protein was matched.
        lines: Every row.
    """

    format: str
    rows: int
    links: int
    looplinks: int
    monolinks: int
    decoys: int
    states: Mapping[str, int] = field(default_factory=dict)
    fates: Mapping[str, int] = field(default_factory=dict)
    links_between: int | None = None
    links_within: int | None = None
    proteins: tuple[CheckedProtein, ...] = field(default=(), repr=False)
    lines: tuple[CheckedRow, ...] = field(default=(), repr=False)


@dataclass(frozen=True, kw_only=True)
class CheckedMap:
    """An EM map. The last two fields need subunits.

    Attributes:
        file: Its name.
        resolution: As it was stated, Å.
        shape: Its file's voxels along x, y and z.
        voxel: Their edges, Å.
        used_shape: The voxels that are left after cropping and binning.
        used_voxel: Their edge, Å.
        holds_kda: Roughly the mass of protein that its density would hold, kDa.
        filled: Roughly the share of its density that the subunits could fill. It may be above 1.
        contour: The level that encloses the subunits' volume, in the file's units.
    """

    file: str
    resolution: float
    shape: tuple[int, ...]
    voxel: tuple[float, ...]
    used_shape: tuple[int, ...]
    used_voxel: float
    holds_kda: float
    filled: float | None = None
    contour: float | None = None


@dataclass(frozen=True, kw_only=True)
class CheckedScreen:
    """What a screen would do.

    Attributes:
        proteins: The proteins that the tables link.
        with_structure: Those that have a structure.
        to_download: With `alphafold_db`, those that would be asked for. The counts below and the
            estimate assume that the database has them all.
        to_fold: Those that would be folded.
        missing: The names of the others.
        pairs: The linked pairs, with the homodimers.
        homodimers: The homodimers that links prove.
        pairs_to_model: The pairs that would be modelled.
        groups: The groups that would be assembled.
        decoy_pairs: The pairs with a decoy protein.
    """

    proteins: int
    with_structure: int
    to_download: int | None = None
    to_fold: int
    missing: tuple[str, ...] = field(default=(), repr=False)
    pairs: int
    homodimers: int
    pairs_to_model: int
    groups: int
    decoy_pairs: int


@dataclass(frozen=True, kw_only=True)
class Check:
    """What a job would make of its files.

    Attributes:
        inputs: One entry for each input file.
        crosslinks: Set if there is a table.
        binding_sites: Every row of the tables of binding sites.
        em_map: Set if there is a map.
        screen: Set for a screen.
        notices: What a person should know.
        refusal: Why the tables allow no job, if they do not.
        estimate: The job's time and memory on this machine. A server gives none.
    """

    inputs: tuple[CheckedInput, ...] = ()
    crosslinks: CheckedTable | None = None
    binding_sites: tuple[BindingSiteRow, ...] = ()
    em_map: CheckedMap | None = None
    screen: CheckedScreen | None = None
    notices: tuple[str, ...] = ()
    refusal: str | None = None
    estimate: Estimate | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return what `foldlink check --json` prints, where most blank fields are left out."""
        always: dict[str, Any] = {"inputs": [], "crosslinks": None, "notices": []}
        return always | asdict(self, dict_factory=_without_blanks)


def check_files(request: Request, effort: Effort | None = None) -> Check:
    """Read a job's files and map its crosslinks, without computing anything.

    Args:
        request: The files and how to read them. It may hold tables or a map alone.
        effort: If given, the job's cost at this effort is estimated too.

    Raises:
        InputError: A file cannot be read. Tables that read but allow no job give a `refusal`.
    """
    if not (request.inputs or request.predicted):
        if not (request.crosslinks or request.em_map):
            raise InputError("give input files, --crosslinks or --em-map", field="inputs")
        tables = read_tables(request.crosslinks, request.table)
        notices = [notice for table in tables for notice in table.notices]
        if request.table.sequences:
            notices += unmatched_names(tables, request.table.sequences)
        notices += unused_options(Work(options=request.options, tables=tables))
        if planned := plan_map(request.options):
            notices += map_notices(planned, [])
        return Check(
            crosslinks=describe_tables(tables) if tables else None,
            em_map=_describe_map(planned, []) if planned else None,
            notices=tuple(notices),
        )
    plan = examine(request)
    variants, refusal = Variants(), plan.refusal
    try:
        variants = variants if refusal else variants_of(plan, request)
    except InputError as error:
        refusal = error
    notices = notices_of_job(plan, variants)
    try:
        alone = request.options.single_sequence
        database = bool(request.options.database) or not alone
        needed_tiers(plan, database=database, single_sequence=alone, geometry=False)
    except InputError as error:
        notices.append(f"These files are not yet a job: {error}.")
    if request.options.copy_ranges:
        notices.append("The subunits, rows and any map are described for the most copies.")
    runs = [variant.plan for variant in variants.each] or [plan] * searches_for(request)
    return Check(
        inputs=tuple(
            _describe_file([unit for unit in plan.subunits if unit.file is file])
            for file in request.inputs or dict.fromkeys(unit.file for unit in plan.subunits)
        ),
        crosslinks=_describe_mapping(plan.crosslinks) if plan.crosslinks else None,
        binding_sites=plan.binding_sites.describe(plan.subunits),
        em_map=_describe_map(plan.planned_map, plan.placed) if plan.planned_map else None,
        notices=tuple(notices),
        refusal=refusal.message if refusal else None,
        estimate=estimate(plan, effort, load_settings().threads, runs) if effort else None,
    )


def _without_blanks(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: _as_lists(value) for name, value in fields if value not in (None, (), {})}


def _as_lists(value: Any) -> Any:
    return list(map(_as_lists, value)) if isinstance(value, tuple) else value


def _describe_file(subunits: list[PlannedSubunit]) -> CheckedInput:
    first = subunits[0]
    residues = sum(subunit.residues for subunit in subunits if not subunit.copy)
    return CheckedInput(
        file=first.file.filename,
        kind=first.kind,
        residues=residues,
        subunits=tuple(map(_describe_subunit, subunits)),
        rows=first.source.rows if first.source else None,
        columns=residues if first.source else None,
        confidence=_describe_confidence(first) if first.predictor else None,
        conformers=tuple(c.name for c in first.conformers) if len(first.conformers) > 1 else (),
    )


def _describe_subunit(subunit: PlannedSubunit) -> CheckedSubunit:
    bodies = subunit.domains
    if subunit.structure and not bodies:
        bodies = subunit.split.bodies if subunit.split else (subunit.sites,)
    flexible = set(subunit.sites).difference(*bodies) if bodies else set()
    return CheckedSubunit(
        name=subunit.name,
        chains=tuple(chain.name for chain in subunit.chains),
        residues=subunit.residues,
        rows=len(subunit.alignment.rows) if subunit.alignment else None,
        rigid_bodies=tuple(format_ranges(body, subunit.sites) for body in bodies),
        flexible_segments=format_ranges(flexible, subunit.sites),
    )


def _describe_map(planned: PlannedMap, subunits: list[PlannedSubunit]) -> CheckedMap:
    return CheckedMap(
        file=planned.density.name,
        resolution=planned.density.resolution,
        shape=planned.source.shape,
        voxel=planned.source.voxel,
        used_shape=planned.density.values.shape,
        used_voxel=planned.density.spacing,
        holds_kda=float(f"{planned.volume / VOLUME_PER_DALTON / 1000:.2g}"),
        filled=round(planned.filled_by(subunits), 2) if subunits else None,
        contour=float(f"{planned.contour(subunits):.4g}") if subunits else None,
    )


def _describe_confidence(subunit: PlannedSubunit) -> CheckedConfidence:
    has_pae = subunit.conformers[0].pae is not None
    return CheckedConfidence(plddt=subunit.predicted, pae=has_pae, source=subunit.predictor)


def describe_tables(tables: Sequence[Table]) -> CheckedTable:
    """Count what some tables hold, before any mapping."""
    pooled = Table(
        format=" and ".join(dict.fromkeys(table.format for table in tables)),
        rows=[row for table in tables for row in table.rows],
    )
    kinds = Counter(row.kind for row in pooled.rows if not row.decoy)
    return CheckedTable(
        format=pooled.format,
        rows=len(pooled.rows),
        links=len(pooled.unique_pairs(RowKind.LINK, RowKind.BETWEEN_COPIES)),
        looplinks=len(pooled.unique_pairs(RowKind.LOOP)),
        monolinks=kinds[RowKind.MONOLINK],
        decoys=len(pooled.rows) - kinds.total(),
        states=conditions_of_rows(pooled.rows),
    )


def _describe_mapping(mapped: LinkMap) -> CheckedTable:
    return replace(
        describe_tables([matched.table for matched in mapped.tables]),
        states=conditions_of(mapped.rows),
        fates=mapped.fates(),
        links_between=len(mapped.links(Fate.USED)),
        links_within=len(mapped.links(Fate.WITHIN)),
        proteins=tuple(_describe_protein(*item) for item in mapped.proteins.items()),
        lines=tuple(
            CheckedRow(
                file=row.row.file,
                line=row.row.line,
                fate=row.fate.value,
                sites=_describe_sites(row),
                remark=row.remark or None,
                tethered=True if row.link and row.link.tethers else None,
                states=row.row.states,
            )
            for row in mapped.rows
        ),
    )


def _describe_sites(row: MappedRow) -> tuple[str, ...]:
    if row.monolink:
        return tuple(map(str, row.monolink.sites))
    return tuple(f"{a} {b}" for a, b in row.link.pairs) if row.link else ()


def _describe_protein(name: str, matches: list[Match]) -> CheckedProtein:
    if not matches:
        return CheckedProtein(name=name)
    first, numbering = matches[0], matches[0].numbering
    offset = first.shift + (numbering.offset if numbering else first.offset)
    return CheckedProtein(
        name=name,
        chains=tuple(dict.fromkeys(match.chain.name for match in matches)),
        matched_by=first.matched_by.value,
        identity=round(numbering.identity, 3) if numbering else None,
        offset=offset if numbering or offset else None,
        shift=first.shift or None,
    )
