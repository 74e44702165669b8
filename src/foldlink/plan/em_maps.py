"""A job's EM map, and how it compares with the subunits before any fitting."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import gemmi

from foldlink.core.contour import contour_level
from foldlink.core.em_map import VOLUME_PER_DALTON, EmMap
from foldlink.formats.em_maps.cropping import VOXELS_PER_RESOLUTION
from foldlink.formats.em_maps.extent import find_extent
from foldlink.formats.em_maps.reader import MapFile, MapSource
from foldlink.molecule.subunits import PlannedSubunit
from foldlink.options.declarations import Options

_RESIDUE_MASS = 110.0  # Da; the mean in proteins.
# The height of a molecule's surface, in units of its typical density. Chosen on simulated maps.
_SURFACE_HEIGHT = 0.6
_MISMATCH = 2.0  # The ratio of two volumes from which it is remarked on. Chosen.


@dataclass(frozen=True, kw_only=True, eq=False)
class PlannedMap:
    """A job's map.

    Attributes:
        file: The cropped file, which is what travels.
        source: The user's own file.
        density: Its values.
    """

    file: MapFile
    source: MapSource
    density: EmMap

    @cached_property
    def volume(self) -> float:
        """Roughly that of the molecule that it shows, Å³."""
        density = self.density
        with self.file.reading():
            occupied, heights = find_extent(density.values, density.spacing, density.resolution)
        return float((heights[occupied] > _SURFACE_HEIGHT).sum() * density.spacing**3)

    def filled_by(self, subunits: Sequence[PlannedSubunit]) -> float:
        """Estimate the share of its density that some subunits could fill. It may be above 1."""
        return VOLUME_PER_DALTON * mass_of(subunits) / self.volume

    def contour(self, subunits: Sequence[PlannedSubunit]) -> float:
        """Find the level that encloses the volume of some subunits, in the file's units."""
        return contour_level(self.density.values, self.density.spacing**3, mass_of(subunits))


def plan_map(options: Options) -> PlannedMap | None:
    """Crop and read the map among some options, if they have one."""
    if not (file := options.cropped_map()):
        return None
    assert file.source
    return PlannedMap(file=file, source=file.source, density=file.read(file.source.resolution))


def mass_of(subunits: Sequence[PlannedSubunit]) -> float:
    """Add up the residues that some subunits' models will have, with any nucleic acid, Da."""
    return sum(
        sum(
            gemmi.calculate_sequence_weight([residue.name for residue in chain], _RESIDUE_MASS)
            for chain in unit.structure[0]
        )
        if unit.structure
        else _RESIDUE_MASS * unit.residues
        for unit in subunits
    )


def map_notices(planned: PlannedMap, subunits: Sequence[PlannedSubunit]) -> Iterator[str]:
    """Yield what was assumed in reading a map, and what about it looks amiss."""
    source, density, name = planned.source, planned.density, planned.density.name
    if source.not_numbers:
        yield f"{name}: {source.not_numbers:,} of its voxels are not numbers, and are read as 0."
    if source.origins_differ:
        yield f"{name}: ORIGIN and NXSTART differ in its header. It is placed by ORIGIN."
    if 2 * max(source.voxel) > density.resolution:
        yield (
            f"{name}: its voxels of {max(source.voxel):g} Å hold no detail finer than "
            f"{2 * max(source.voxel):g} Å. Check --resolution, and the voxel size in its header."
        )
    elif 2 * density.spacing > density.resolution:
        yield (
            f"{name} is so large that it is binned to voxels of {density.spacing:g} Å, which suit "
            f"{VOXELS_PER_RESOLUTION * density.spacing:.1f} Å resolution. Finer detail is lost."
        )
    if not subunits:
        return
    if (filled := planned.filled_by(subunits)) > _MISMATCH:
        yield (
            f"The subunits have about {filled:.1f} times the volume of the density in {name}. "
            "Check the numbers of copies, and the voxel size in its header."
        )
    elif filled < 1 / _MISMATCH:
        yield (
            f"The subunits can fill only about {filled:.0%} of the density in {name}. They are "
            "placed more surely if all the subunits and copies that it shows are given."
        )
