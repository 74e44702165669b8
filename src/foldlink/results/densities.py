"""The commands that show localization densities in ChimeraX and PyMOL.

A density's path holds only letters, digits, "-" and "_", so it is safe in a command. It takes the
colour of its chain, and a name that begins with the model's.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from foldlink.core.assembly import Density

_TRANSPARENCY = 0.6


def chimerax_commands(
    densities: Sequence[Density], model: str, colours: Mapping[str, str]
) -> Iterator[str]:
    """Yield the commands that open each density. `colours` has each chain's."""
    for density in densities:
        name, colour = _name(density, model), colours[density.chains[0]]
        yield f"open {density.path} name {name}"
        yield (
            f"volume ##name={name} style surface step 1 level {density.level:g} color #{colour} "
            f"transparency {_TRANSPARENCY}"
        )


def pymol_commands(
    densities: Sequence[Density], model: str, colours: Mapping[str, str]
) -> Iterator[str]:
    """Yield the commands that load each density. `colours` has each chain's."""
    if not densities:
        return
    yield "set normalize_ccp4_maps, off"  # The levels are probabilities, not standard deviations.
    for density in densities:
        name, colour = _name(density, model), colours[density.chains[0]]
        yield f"load {density.path}, {name}_map"
        yield f"isosurface {name}, {name}_map, {density.level:g}"
        yield f"color 0x{colour}, {name}"
        yield f"set transparency, {_TRANSPARENCY}, {name}"
    yield "set normalize_ccp4_maps, on"


def _name(density: Density, model: str) -> str:
    return f"{model}_density_{PurePosixPath(density.path).stem.replace('-', '_')}"
