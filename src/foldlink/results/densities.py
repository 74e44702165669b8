"""The commands that show localization densities and an EM map in ChimeraX and PyMOL.

A density's path holds only letters, digits, "-" and "_", so it is safe in a command.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from foldlink.core.assembly import Assessment
from foldlink.core.em_map import UNEXPLAINED_PATH, USED_MAP_PATH
from foldlink.results.colours import MAP_COLOURS

_TRANSPARENCY = 0.6


class Surface(NamedTuple):
    """The contour of an MRC file of the result folder.

    Attributes:
        path: The file.
        name: What follows the model's name in its own.
        level: The contour, in the file's units.
        colour: Six hexadecimal digits.
        shown: Whether it is seen at first.
    """

    path: str
    name: str
    level: float
    colour: str
    shown: bool = True


def list_surfaces(assessment: Assessment | None, colours: Mapping[str, str]) -> Iterator[Surface]:
    """Yield what to draw around model 1. A density takes its chain's colour, from `colours`."""
    if assessment is None:
        return
    fit = assessment.em_map
    for density in assessment.densities:
        name = f"density_{PurePosixPath(density.path).stem.replace('-', '_')}"
        # They would hide a map.
        yield Surface(density.path, name, density.level, colours[density.chains[0]], not fit)
    if fit:
        yield Surface(USED_MAP_PATH, "em", fit.contour, MAP_COLOURS["map"])
        yield Surface(
            UNEXPLAINED_PATH, "unexplained", fit.contour, MAP_COLOURS["unexplained"], shown=False
        )


def chimerax_commands(surfaces: Sequence[Surface], model: str) -> Iterator[str]:
    """Yield the commands that open each surface, under a name that begins with the model's."""
    for surface in surfaces:
        name = f"{model}_{surface.name}"
        yield f"open {surface.path} name {name}"
        yield (
            f"volume ##name={name} style surface step 1 level {surface.level:g} "
            f"color #{surface.colour} transparency {_TRANSPARENCY}"
        )
        if not surface.shown:
            yield f"hide ##name={name} models"


def pymol_commands(surfaces: Sequence[Surface], model: str) -> Iterator[str]:
    """Yield the commands that load each surface, under a name that begins with the model's."""
    if not surfaces:
        return
    yield "set normalize_ccp4_maps, off"  # Levels are in the files' units, not standard deviations.
    for surface in surfaces:
        name = f"{model}_{surface.name}"
        yield f"load {surface.path}, {name}_map"
        yield f"isosurface {name}, {name}_map, {surface.level:g}"
        yield f"color 0x{surface.colour}, {name}"
        yield f"set transparency, {_TRANSPARENCY}, {name}"
        if not surface.shown:
            yield f"disable {name}"
    yield "set normalize_ccp4_maps, on"
