"""What `foldlink check` and CheckJob say of a job's files, in the fields of a JobCheck."""

from collections import Counter
from typing import Any

from foldlink.core.crosslinks import RowKind, Table, TableRow
from foldlink.core.errors import InputError
from foldlink.crosslinks.mapping import LinkMap, check_filters, require_reagent
from foldlink.crosslinks.proteins import Match
from foldlink.formats.tables.reader import read_crosslinks
from foldlink.molecule.subunits import Subunit
from foldlink.plan.job import Plan, Request, examine, needed_tiers


def check_files(request: Request) -> tuple[dict[str, Any], Plan | None]:
    if not request.inputs:
        if not request.crosslinks:
            raise InputError("give input files, --crosslinks, or both", field="inputs")
        if request.table.linker:
            require_reagent(request.table.linker)
        table = read_crosslinks(request.crosslinks[0], request.table.columns)
        check_filters(table, request.table)
        return {
            "inputs": [],
            "crosslinks": _describe_table(table),
            "notices": [*table.notices],
        }, None
    plan = examine(request)
    findings: dict[str, Any] = {
        "inputs": [
            _describe_file([s for s in plan.subunits if s.file is f]) for f in request.inputs
        ],
        "crosslinks": _describe_mapping(plan.crosslinks) if plan.crosslinks else None,
        "notices": list(plan.notices),
    }
    if plan.refusal:
        findings["refusal"] = plan.refusal.message
    try:
        needed_tiers(plan, database=True, single_sequence=False, geometry=False)
    except InputError as error:
        findings["notices"].append(f"These files are not yet a job: {error}.")
    return findings, plan


def ends_of(row: TableRow) -> list[str]:
    """Return protein1, residue1, protein2 and residue2, with ";" between candidates."""
    cells = []
    for side in (0, 1):
        ends = dict.fromkeys(pair[side] for pair in row.pairs)
        proteins = [end.protein for end in ends]
        shown = proteins[:1] if len(set(proteins)) == 1 else proteins
        cells += [";".join(shown), ";".join(str(end.residue) for end in ends)]
    return [*cells[:2], "", ""] if row.kind is RowKind.MONOLINK else cells


def _describe_file(subunits: list[Subunit]) -> dict[str, Any]:
    first = subunits[0]
    described: dict[str, Any] = {
        "file": first.file.filename,
        "kind": first.kind,
        "residues": sum(subunit.residues for subunit in subunits if not subunit.copy),
        "subunits": [
            {
                "name": subunit.name,
                "chains": [chain.name for chain in subunit.chains],
                "residues": subunit.residues,
                **({"rows": len(subunit.alignment.rows)} if subunit.alignment else {}),
            }
            for subunit in subunits
        ],
    }
    if first.source:
        described |= {"rows": first.source.rows, "columns": described["residues"]}
    return described


def _describe_table(table: Table) -> dict[str, Any]:
    kinds = Counter(row.kind for row in table.rows if not row.decoy)
    return {
        "format": table.format,
        "rows": len(table.rows),
        "links": len(table.unique_pairs(RowKind.LINK, RowKind.BETWEEN_COPIES)),
        "looplinks": len(table.unique_pairs(RowKind.LOOP)),
        "monolinks": kinds[RowKind.MONOLINK],
        "decoys": len(table.rows) - kinds.total(),
    }


def _describe_mapping(mapped: LinkMap) -> dict[str, Any]:
    return _describe_table(mapped.table) | {
        "fates": mapped.fates(),
        "proteins": [_describe_protein(*item) for item in mapped.proteins.items()],
        "lines": [
            {"line": row.row.line, "fate": row.fate.value}
            | ({"sites": [f"{a} {b}" for a, b in row.link.pairs]} if row.link else {})
            | ({"remark": row.remark} if row.remark else {})
            for row in mapped.rows
        ],
    }


def _describe_protein(name: str, matches: list[Match]) -> dict[str, Any]:
    described: dict[str, Any] = {"name": name}
    if matches:
        described |= {
            "chains": [match.chain.name for match in matches],
            "matched_by": matches[0].how,
        }
    if matches and (numbering := matches[0].numbering):
        shifts = Counter(residue.number - k for k, residue in numbering.residues.items())
        described |= {
            "identity": round(numbering.identity, 3),
            "offset": shifts.most_common(1)[0][0],
        }
    return described
