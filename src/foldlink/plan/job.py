"""Deciding, before any computing, whether a job can run and what it needs."""

from dataclasses import dataclass, replace

from foldlink.core.errors import InputError, blame
from foldlink.formats.files import InputFile
from foldlink.plan.mapping import (
    Fate,
    LinkMap,
    explain,
    map_crosslinks,
    mapping_notices,
    reagent_bound,
)
from foldlink.plan.subunits import Subunit, read_subunits, subunit_notices

SINGLE_SEQUENCE_UNUSED = "--single-sequence is for FASTA inputs; an alignment is always used whole"


@dataclass(frozen=True, kw_only=True)
class Plan:
    subunits: list[Subunit]
    placed: list[Subunit]  # Those that the crosslinks join into one complex, in input order.
    crosslinks: LinkMap | None
    notices: list[str]

    @property
    def is_complex(self) -> bool:
        return len(self.subunits) > 1


def read_plan(inputs: list[InputFile], crosslinks: InputFile | None, linker: str = "") -> Plan:
    """Read the files and map the crosslinks."""
    if linker:
        with blame(field="linker"):
            reagent_bound(linker)
    subunits = read_subunits(inputs)
    notices = list(subunit_notices(subunits))
    if crosslinks is None:
        return Plan(subunits=subunits, placed=subunits, crosslinks=None, notices=notices)
    mapped = map_crosslinks(crosslinks, subunits, linker)
    if len(subunits) > 1 and not mapped.links():
        with crosslinks.reading():
            raise InputError(f"no crosslink joins two subunits. {explain(mapped, subunits)}")
    placed = _largest_joined_group(subunits, mapped)
    if unplaced := [subunit for subunit in subunits if subunit not in placed]:
        notices.insert(
            0,
            f"No crosslink joins {', '.join(subunit.name for subunit in unplaced)} to "
            f"{', '.join(subunit.name for subunit in placed)}; the models hold only the latter.",
        )
        left_out = {chain.name for subunit in unplaced for chain in subunit.chains}
        rows = [
            replace(row, fate=Fate.UNPLACED)
            if row.link and row.fate == Fate.USED and row.link.first.chain in left_out
            else row
            for row in mapped.rows
        ]
        mapped = replace(mapped, rows=rows)
    notices.extend(mapping_notices(mapped, subunits))
    return Plan(subunits=subunits, placed=placed, crosslinks=mapped, notices=notices)


def needed_tiers(plan: Plan, *, database: bool, single_sequence: bool, geometry: bool) -> list[str]:
    """Return the tiers that a job must call, or refuse it for what it lacks."""
    kinds = [subunit.kind for subunit in plan.subunits]
    if not kinds:
        raise InputError("a job needs at least one input", field="inputs")
    if plan.is_complex and not plan.crosslinks:
        raise InputError(
            f"the inputs hold {len(kinds)} subunits, and a complex needs --crosslinks",
            field="crosslinks",
        )
    if kinds == ["structure"]:
        raise InputError(
            "one structure file is one rigid subunit, so there is nothing to assemble. "
            "Save each subunit in a file of its own",
            field="inputs",
        )
    if geometry:
        if plan.is_complex:
            raise InputError(f"geometry is for one sequence, not {len(kinds)}", field="geometry")
        return ["folding"]
    if database and single_sequence:
        raise InputError("give --database or --single-sequence, not both", field="database")
    homologues = any(unit.alignment and len(unit.alignment.rows) > 1 for unit in plan.subunits)
    if single_sequence and homologues and "sequence" not in kinds:
        raise InputError(SINGLE_SEQUENCE_UNUSED, field="single_sequence")
    if "sequence" in kinds and not (database or single_sequence):
        raise InputError(
            f"{plan.subunits[kinds.index('sequence')].name} needs homologues. Give an alignment "
            "(.a3m) in its place, or --database to search a FASTA file for them, or "
            "--single-sequence to fold it without any, which gives poor models of natural proteins",
            field="database",
        )
    folds = set(kinds) != {"structure"}
    needs = {
        "msa": "sequence" in kinds and database,
        "inference": folds,
        "folding": folds,
        "assembly": plan.is_complex,
    }
    return [tier for tier, needed in needs.items() if needed]


def _largest_joined_group(subunits: list[Subunit], mapped: LinkMap) -> list[Subunit]:
    owner = {chain.name: subunit for subunit in subunits for chain in subunit.chains}
    groups = {subunit: {subunit} for subunit in subunits}
    for first, second in {(link.first.chain, link.second.chain) for link in mapped.links()}:
        merged = groups[owner[first]] | groups[owner[second]]
        groups.update(dict.fromkeys(merged, merged))
    largest = max(groups.values(), key=lambda group: (len(group), sum(s.residues for s in group)))
    return [subunit for subunit in subunits if subunit in largest]
