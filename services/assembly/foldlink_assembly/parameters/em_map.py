"""How an EM map is weighed and searched."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class MapNoise:
    """The likelihood of a map. Agreement is the correlation of map and model at one wavelength."""

    # The agreement at long wavelengths that is assumed until there is a model,
    first_agreement: float = 0.9
    # and that at the stated resolution.
    first_agreement_at_limit: float = 0.45
    # No rigid model is exact. Its error has at least this share of its power at any wavelength,
    least_error: float = 0.02
    # and more as if its residues were so many Å off, root mean square.
    least_shift: float = 1.5
    # The resolution is where the agreement falls to this (Rosenthal and Henderson, JMB 333:721).
    resolved_from: float = 0.5
    # Wavelengths past the one at which it falls to this are left out.
    used_from: float = 0.3
    # The standard deviation of a body's occupancy about 1.
    occupancy_spread: float = 0.2
    # Two masses overlap up to so many times the resolution apart.
    reach: float = 1.8
    # Voxels of the tables for each length of the resolution.
    oversampling: float = 4.0
    # The log likelihood by which one hand must lead the other to be called right.
    hand_from: float = 5.0
    # A model fits if it agrees this well with the density around it, at middle wavelengths.
    fits_from: float = 0.6


@dataclass(frozen=True, kw_only=True)
class MapScan:
    """The exhaustive search for the places of one rigid body."""

    # Degrees between its rotations.
    angular_step: float = 25.0
    # The search is blurred to a wavelength of at least so many times the arc of that step, at the
    # body's radius of gyration, so that no peak falls between two rotations,
    blur_by_arc: float = 2.0
    # and as far as it takes to have no more voxels than this.
    most_voxels: int = 24_000
    # Voxels for each such wavelength.
    oversampling: float = 2.2
    # The best shifts that are kept for each rotation.
    peaks_per_rotation: int = 4
    # The best places of all, which are then optimized.
    climbed: int = 200
    # The most steps of that.
    steps: int = 25
    # Å of RMSD within which two places are one.
    same_place: float = 3.0
