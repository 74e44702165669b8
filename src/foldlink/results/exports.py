"""Links and contacts in the formats of other tools."""

import re
import textwrap
from collections import defaultdict

import numpy as np

from foldlink.core.crosslinks import Site
from foldlink.core.names import safe_stems
from foldlink.crosslinks.mapping import Fate
from foldlink.formats.tables.writer import write_csv
from foldlink.results.outcome import FoldedSubunit, Outcome

_RR_SEPARATION = 6
_RR_PER_RESIDUE = 10


def write_xiview(outcome: Outcome) -> bytes:
    """Write the links that map, in the table's own names and positions."""
    rows: list[list[object]] = [["Protein1", "SeqPos1", "Protein2", "SeqPos2", "Score"]]
    for mapped in outcome.rows:
        if mapped.fate in (Fate.USED, Fate.WITHIN):
            cells: list[object] = []
            for side in (0, 1):
                ends = dict.fromkeys(pair[side] for pair in mapped.row.pairs)
                cells += [";".join(e.protein for e in ends), ";".join(str(e.residue) for e in ends)]
            rows.append([*cells, mapped.row.score])
    return write_csv(rows)


def write_haddock(outcome: Outcome) -> bytes:
    """Write the links between subunits, with each chain as a segment."""
    lines = []
    for line, link in outcome.plan.numbered_links():
        if not outcome.plan.joins(link):
            continue
        lines.append(f"! line {line}" if line else "! contact")
        if not all(_is_plain(site) for pair in link.pairs for site in pair):
            lines[-1] += ": left out, as HADDOCK cannot name one of its residues"
            continue
        first, *others = (
            " ".join(f"(segid {site.chain} and resid {site.residue} and name CA)" for site in pair)
            for pair in link.pairs
        )
        lines.append(f"assign {first} {link.max_distance:g} {link.max_distance:g} 0")
        lines += [f"    or {other}" for other in others]
    return "".join(f"{line}\n" for line in lines).encode()


def write_disvis(outcome: Outcome) -> dict[str, bytes]:
    """Write a file for each linked pair of subunits. Of several candidates, model 1 picks one."""
    placed = outcome.plan.placed
    owner = {chain.name: k for k, subunit in enumerate(placed) for chain in subunit.chains}
    stems, files = safe_stems([subunit.name for subunit in placed]), defaultdict(list)
    for link in outcome.best_links:
        first, second = sorted([link.first, link.second], key=lambda site: owner[site.chain])
        if owner[first.chain] != owner[second.chain]:
            text = f"# line {link.link.line}: left out, as DisVis cannot name one of its residues\n"
            if _is_plain(first) and _is_plain(second):
                ends = " ".join(f"{site.chain} {site.residue} CA" for site in (first, second))
                text = f"{ends} 0 {link.link.max_distance:g}\n"
            files[f"disvis.{stems[owner[first.chain]]}.{stems[owner[second.chain]]}.dat"].append(
                text
            )
    return {name: "".join(lines).encode() for name, lines in files.items()}


def write_casp_rr(chain: FoldedSubunit, target: str) -> bytes:
    """Write the likeliest Cβ contacts, best first."""
    i, j = np.triu_indices(len(chain.maps), _RR_SEPARATION)
    best = np.argsort(-chain.maps[i, j], kind="stable")[: _RR_PER_RESIDUE * len(chain.maps)]
    contacts = [f"{i[k] + 1} {j[k] + 1} 0 8 {min(chain.maps[i[k], j[k]], 1):.3f}" for k in best]
    header = [
        "PFRMAT RR",
        f"TARGET {target}",
        "METHOD Foldlink, from the trRosetta network",
        "MODEL 1",
    ]
    return "\n".join([*header, *textwrap.wrap(chain.sequence, 50), *contacts, "END\n"]).encode()


def _is_plain(site: Site) -> bool:
    return bool(re.fullmatch("[A-Za-z0-9]{1,4}", site.chain)) and not site.residue.insertion_code
