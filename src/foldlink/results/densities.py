"""The commands that show localization densities in ChimeraX and PyMOL.

A density's path holds only letters, digits, "-" and "_", so it is safe in a command.
"""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from foldlink.core.assembly import Density

# Okabe and Ito's colours, without the blue and the red of links.
_COLOURS = ("e69f00", "009e73", "cc79a7", "56b4e9", "f0e442", "999999")
_TRANSPARENCY = 0.6


def chimerax_commands(densities: Sequence[Density], model: str) -> Iterator[str]:
    """Yield the commands that open each density, under a name that begins with the model's."""
    for density, colour in zip(densities, itertools.cycle(_COLOURS)):
        name = _name(density, model)
        yield f"open {density.path} name {name}"
        yield (
            f"volume ##name={name} style surface step 1 level {density.level:g} color #{colour} "
            f"transparency {_TRANSPARENCY}"
        )


def pymol_commands(densities: Sequence[Density], model: str) -> Iterator[str]:
    """Yield the commands that load each density, under a name that begins with the model's."""
    if not densities:
        return
    yield "set normalize_ccp4_maps, off"  # The levels are probabilities, not standard deviations.
    for density, colour in zip(densities, itertools.cycle(_COLOURS)):
        name = _name(density, model)
        yield f"load {density.path}, {name}_map"
        yield f"isosurface {name}, {name}_map, {density.level:g}"
        yield f"color 0x{colour}, {name}"
        yield f"set transparency, {_TRANSPARENCY}, {name}"
    yield "set normalize_ccp4_maps, on"


def _name(density: Density, model: str) -> str:
    return f"{model}_density_{PurePosixPath(density.path).stem.replace('-', '_')}"
