"""Scripts that show model 1 and its links in ChimeraX and PyMOL.

They select atoms by serial number, so that no name from a user's file becomes part of a command.
"""

from collections.abc import Iterator

from foldlink.core.structure import site_of
from foldlink.results.links import most_telling
from foldlink.results.outcome import Outcome

MET, VIOLATED = "2867b2", "d9480f"
# The bands of confidence, from the lowest, and the colours that AlphaFold DB has made customary.
CONFIDENCE_COLOURS = {0: "ff7d45", 50: "ffdb13", 70: "65cbf3", 90: "0053d6"}
_MOST_LINKS = 2000


def write_chimerax(outcome: Outcome) -> bytes:
    colouring = (
        "color bfactor #1 palette alphafold" if _by_confidence(outcome) else "color #1 bychain"
    )
    lines = ["open model_1.cif", "hide #1 atoms", "cartoon #1", colouring]
    for first, second, met in _links(outcome):
        name, colour = ("met", MET) if met else ("violated", VIOLATED)
        atoms = f"#1@@serial_number={first} #1@@serial_number={second}"
        lines.append(f"pbond {atoms} color #{colour} radius 0.3 dashes 0 name {name}")
    return "\n".join([*lines, "set bgColor white", "view\n"]).encode()


def write_pymol(outcome: Outcome) -> bytes:
    lines = ["load model_1.cif, model_1", "hide everything, model_1", "show cartoon, model_1"]
    if _by_confidence(outcome):
        lines += [
            f"color 0x{c}, model_1 and not b < {low}" for low, c in CONFIDENCE_COLOURS.items()
        ]
    else:
        lines.append("util.cbc model_1")
    links = list(_links(outcome))
    for first, second, met in links:
        name = "met" if met else "violated"
        lines.append(f"distance {name}, model_1 and id {first}, model_1 and id {second}")
    for met in {met for *_, met in links}:
        lines.append(
            f"set dash_color, 0x{MET}, met" if met else f"set dash_color, 0x{VIOLATED}, violated"
        )
    lines += ["set dash_gap, 0", "set dash_radius, 0.3", "hide labels", "bg_color white"]
    return "\n".join([*lines, "orient model_1\n"]).encode()


def _by_confidence(outcome: Outcome) -> bool:
    return not outcome.plan.is_complex


def _links(outcome: Outcome) -> Iterator[tuple[int, int, bool]]:
    serials = {
        site_of(place.chain, place.residue): serial
        for serial, place in enumerate(outcome.models[0][0].all(), start=1)
        if place.atom.name == "CA" and place.residue.label_seq
    }
    for link in most_telling(outcome.best_links, _MOST_LINKS):
        yield serials[link.first], serials[link.second], link.satisfied
