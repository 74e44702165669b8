"""Scripts that show model 1, its links, its densities and any map in ChimeraX and PyMOL.

They select atoms by serial number, so that no name from a user's file becomes part of a command.
"""

import hashlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from foldlink.core.structure import ca_trace, is_amino_acid, site_of
from foldlink.formats.modelcif import runs
from foldlink.results.candidates import sites_in
from foldlink.results.colours import (
    CONFIDENCE_COLOURS,
    LINK_COLOURS,
    STATE_COLOURS,
    STILL_COLOUR,
    chain_colours,
)
from foldlink.results.comparison import moved_parts, opens_on_comparison
from foldlink.results.densities import Surface, chimerax_commands, list_surfaces, pymol_commands
from foldlink.results.links import most_telling
from foldlink.results.outcome import Outcome
from foldlink.results.wording.states import several_states

_MOST_LINKS = 2000


class _OtherState(NamedTuple):
    """The best model of another state, and the stretches of model 1's atoms to lay it on."""

    path: str  # Plain, as a density's is.
    name: str
    colour: str
    still: list[tuple[int, int]]


def write_chimerax(outcome: Outcome) -> bytes:
    """Write view.cxc, which leaves any model that is already open as it is."""
    # A model's number depends on what else is open. Its name is ours until the last line.
    name = _unique_name(outcome)
    model = f"##name={name}"
    lines = [f"open model_1.cif name {name}", f"hide {model} atoms", f"cartoon {model}"]
    if parts := list(_moved_atoms(outcome)):
        lines.append(f"color {model} #{STILL_COLOUR}")
        lines += [f"color {_chimerax_atoms(model, a, b)} #{colour}" for a, b, colour in parts]
    elif _by_confidence(outcome):
        lines.append(f"color bfactor {model} palette alphafold")
    else:
        # Each command colours a chain and all after it, which the next ones colour again.
        lines += [
            f"color {model}@@serial_number>={a} #{colour}" for a, _, colour in _chains(outcome)
        ]
    for first, second, group in _links(outcome):
        atoms = f"{model}@@serial_number={first} {model}@@serial_number={second}"
        lines.append(f"pbond {atoms} color #{LINK_COLOURS[group]} radius 0.3 dashes 0 name {group}")
    lines += _tether_comments(outcome)
    for path, state, colour, still in _other_states(outcome, name):
        other = f"##name={state}"
        lines += [f"open {path} name {state}", f"hide {other} atoms", f"cartoon {other}"]
        lines.append(f"color {other} #{colour}")
        if still:
            longest = max(still, key=lambda ends: ends[1] - ends[0])
            lines.append(f"matchmaker {other} to {_chimerax_atoms(model, *longest)}")
    lines += chimerax_commands(_surfaces(outcome), name)
    lines += ["set bgColor white", f"view {model}", f"rename {model} model_1.cif"]
    return "\n".join([*lines, ""]).encode()


def write_pymol(outcome: Outcome) -> bytes:
    """Write view.pml, which leaves any other model that is already open as it is."""
    # PyMOL adds to an object of the same name, as another result's "model_1" would be.
    model = _unique_name(outcome)
    lines = [f"delete {model}*", f"load model_1.cif, {model}", f"show_as cartoon, {model}"]
    if parts := list(_moved_atoms(outcome)):
        lines.append(f"color 0x{STILL_COLOUR}, {model}")
        lines += [f"color 0x{colour}, {model} and id {a}-{b}" for a, b, colour in parts]
    elif _by_confidence(outcome):
        for low, colour in CONFIDENCE_COLOURS.items():
            lines.append(f"color 0x{colour}, {model} and not b < {low}")
    else:
        lines += [f"color 0x{colour}, {model} and id {a}-{b}" for a, b, colour in _chains(outcome)]
    links = list(_links(outcome))
    for first, second, group in links:
        lines.append(f"distance {model}_{group}, {model} and id {first}, {model} and id {second}")
    for group in sorted({group for *_, group in links}):
        style = {"dash_color": f"0x{LINK_COLOURS[group]}", "dash_gap": 0, "dash_radius": 0.3}
        lines += [f"set {setting}, {value}, {model}_{group}" for setting, value in style.items()]
        lines.append(f"hide labels, {model}_{group}")
    lines += _tether_comments(outcome)
    for path, state, colour, still in _other_states(outcome, model):
        lines += [f"load {path}, {state}", f"show_as cartoon, {state}"]
        lines.append(f"color 0x{colour}, {state}")
        if still:
            ids = "+".join(f"{a}-{b}" for a, b in still)
            lines.append(f"align {state}, {model} and name CA and id {ids}")
            lines.append(f"hide cartoon, byres ({state} and name CA within 0.5 of {model})")
    lines += pymol_commands(_surfaces(outcome), model)
    return "\n".join([*lines, "bg_color white", f"orient {model}", ""]).encode()


def _chimerax_atoms(model: str, first: int, last: int) -> str:
    return f"{model}@@serial_number>={first} & {model}@@serial_number<={last}"


def _unique_name(outcome: Outcome) -> str:
    """Name model 1 after its coordinates."""
    digest = hashlib.sha256(ca_trace(outcome.models[0]).round(2).tobytes())
    return f"model_1_{digest.hexdigest()[:6]}"


def _colours(outcome: Outcome) -> dict[str, str]:
    """Give each chain the colour that it has in the report."""
    return chain_colours(outcome.models)


def _chains(outcome: Outcome) -> Iterator[tuple[int, int, str]]:
    """Yield the serial numbers of each chain's first and last atoms, and its colour."""
    colours, last = _colours(outcome), 0
    for chain in outcome.models[0][0]:
        first, last = last + 1, last + chain.count_atom_sites()
        yield first, last, colours[chain.name]


def _moved_atoms(outcome: Outcome) -> Iterator[tuple[int, int, str]]:
    """Yield the first and last serial numbers of each stretch that moves, and its part's colour."""
    parts = moved_parts(outcome.result) if opens_on_comparison(outcome.result) else {}
    for colour, part in parts.items():
        yield from ((first, last, colour) for first, last in _serials(outcome, part))


def _serials(outcome: Outcome, ranges: Iterable[str]) -> list[tuple[int, int]]:
    """List the first and last serial numbers of each stretch of some residues of model 1."""
    own = set(sites_in(ranges, outcome.alpha_carbons[0]))
    flags = [site_of(place.chain, place.residue) in own for place in outcome.models[0][0].all()]
    return [(first, last) for is_own, first, last in runs(flags) if is_own]


def _other_states(outcome: Outcome, model: str) -> Iterator[_OtherState]:
    if (comparison := several_states(outcome.result)) is None:
        return
    first, *others = comparison.states
    still = {one.states: one.still for one in comparison.differences}
    for number, (state, colour) in enumerate(zip(others, STATE_COLOURS, strict=False), start=2):
        serials = _serials(outcome, still.get((first.name, state.name), ()))
        yield _OtherState(f"{state.folder}/model_1.cif", f"{model}_state_{number}", colour, serials)


def _surfaces(outcome: Outcome) -> list[Surface]:
    return list(list_surfaces(outcome.result.assessment, _colours(outcome)))


def _by_confidence(outcome: Outcome) -> bool:
    return not outcome.plan.is_complex and all(unit.predicted for unit in outcome.plan.placed)


def _links(outcome: Outcome) -> Iterator[tuple[int, int, str]]:
    """Yield the serial numbers of each link's Cα atoms, and "satisfied" or "violated"."""
    serials = {
        site_of(place.chain, place.residue): serial
        for serial, place in enumerate(outcome.models[0][0].all(), start=1)
        if place.atom.name == "CA" and is_amino_acid(place.residue)
    }
    for link in most_telling(outcome.best_links, _MOST_LINKS):
        group = "satisfied" if link.satisfied else "violated"
        yield serials[link.first], serials[link.second], group


def _tether_comments(outcome: Outcome) -> Iterator[str]:
    """Give the figures of each link that is drawn from an anchor, which a viewer cannot know."""
    for found in most_telling(outcome.best_links, _MOST_LINKS):
        if found.is_anchored:
            name = "A contact" if found.link.contact else f"The link on line {found.link.line}"
            yield (
                f"# {name} is tethered: {found.distance:.1f} A between its anchors, "
                f"with a widened bound of {found.bound:.1f} A"
            )
