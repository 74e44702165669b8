"""How an EM map is weighed and searched."""

from dataclasses import dataclass, field

from foldlink_assembly.parameters.sampling import Funnel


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


@dataclass(frozen=True, kw_only=True)
class MapSearch:
    """Building a complex inside a map."""

    # Whether the links also build whole complexes to fit into it, and all poses are revised.
    thorough: bool = True
    # Partial complexes that are kept,
    beam_width: int = 8
    # so many Å of RMSD apart.
    different_pose: float = 10.0
    # Docked poses that are fitted into the map as wholes. Larger complexes share this among joins.
    fitted_whole: int = 120
    # The best partial complexes, in whose unexplained density the next body is searched for.
    scanned: int = 2
    # The places from each such search that are tried in every partial complex.
    places: int = 50
    # The candidates of a join, from the docked pairs and from those places alike.
    funnel: Funnel = field(default=Funnel(2_000, 240, 40, evenly=True))
    # The poses that are minimized once a body has its images under a symmetry.
    symmetrized: int = 40
    # The poses of two subunits that relax at the end.
    relaxed_pairs: int = 100
    # The best poses, of which the very best gives the final noise.
    judged: int = 200
    # The factor on the interfaces in each round in which a finished pose sinks into its density.
    seating_shares: tuple[float, ...] = (0.01, 0.01, 0.1, 0.1, 0.1)
    # Evaluations of the energy in each.
    seating_evaluations: int = 60
    # The log likelihood that it must gain for each body. Six free numbers gain 3 from noise alone.
    seating_gain: float = 3.0


@dataclass(frozen=True, kw_only=True)
class MapDoubts:
    """What a map is said to show."""

    # A map's mirror image is a decoy of the same size and noise. Unrelated subunits fit one hand
    # better than the other by a log likelihood of less than this,
    chance_lead: float = 12.0
    # or by less than this share of their own. A model fits if it leads by more than both,
    chance_share: float = 0.3
    # or if it agrees with the map to this share of the stated resolution.
    fits_to: float = 0.92
    # The factor on the probability if it leads by less than `chance_lead`.
    either_hand_factor: float = 0.8
    # The factor on the probability of a model that does not fit it.
    misfit_factor: float = 0.1
    # The log likelihood by which it must prefer a subunit's place to every other to place it.
    placed_from: float = 3.0
    # It disagrees with a subunit's links if at least so many of them are violated there,
    fewest_against: int = 2
    # and at least this share. Of measured links between subunits, about a quarter usually are.
    share_against: float = 0.5
