"""Every number that steers assembly, in frozen groups that are passed in.

A value is chosen, by reasoning or by trial on data/interfaces, unless its comment names a source.
The weights that are fitted are in `fitted`. To vary a number, without any change to the source:

    assemble(subunits, links, parameters=Parameters(docking=Docking(same_minimum=3.0)))

Constants of chemistry, the definitions of the score's features, and the force field of refinement
stay beside their code.
"""

from dataclasses import dataclass, field

from foldlink_assembly.fitted.weights import Fitted, shipped_weights
from foldlink_assembly.parameters.assessment import Doubting
from foldlink_assembly.parameters.bodies import Domains, Softness, Surfaces
from foldlink_assembly.parameters.em_map import MapDoubts, MapNoise, MapScan, MapSearch
from foldlink_assembly.parameters.evidence import (
    BindingSiteModel,
    ContactModel,
    CrosslinkModel,
    Hinges,
    Predictions,
    SymmetryPrior,
)
from foldlink_assembly.parameters.large import LargeComplexes
from foldlink_assembly.parameters.mixtures import Mixtures
from foldlink_assembly.parameters.motion import Following, Moving
from foldlink_assembly.parameters.ranking import Ranking
from foldlink_assembly.parameters.sampling import (
    Conformers,
    Docking,
    Joining,
    Matching,
    Minimizing,
    Oligomers,
    Revising,
    Starts,
)
from foldlink_assembly.parameters.scoring import (
    Antibodies,
    Gridding,
    Potential,
    SecondStage,
    Weighing,
)


@dataclass(frozen=True, kw_only=True)
class Parameters:
    """All the groups. The defaults are those that Foldlink ships with."""

    softness: Softness = field(default_factory=Softness)
    domains: Domains = field(default_factory=Domains)
    surfaces: Surfaces = field(default_factory=Surfaces)
    crosslinks: CrosslinkModel = field(default_factory=CrosslinkModel)
    contacts: ContactModel = field(default_factory=ContactModel)
    binding_sites: BindingSiteModel = field(default_factory=BindingSiteModel)
    hinges: Hinges = field(default_factory=Hinges)
    symmetry: SymmetryPrior = field(default_factory=SymmetryPrior)
    predictions: Predictions = field(default_factory=Predictions)
    ranking: Ranking = field(default_factory=Ranking)
    potential: Potential = field(default_factory=Potential)
    grids: Gridding = field(default_factory=Gridding)
    second_stage: SecondStage = field(default_factory=SecondStage)
    antibodies: Antibodies = field(default_factory=Antibodies)
    weighing: Weighing = field(default_factory=Weighing)
    minimizer: Minimizing = field(default_factory=Minimizing)
    starts: Starts = field(default_factory=Starts)
    docking: Docking = field(default_factory=Docking)
    matching: Matching = field(default_factory=Matching)
    conformers: Conformers = field(default_factory=Conformers)
    joining: Joining = field(default_factory=Joining)
    revision: Revising = field(default_factory=Revising)
    large: LargeComplexes = field(default_factory=LargeComplexes)
    mixtures: Mixtures = field(default_factory=Mixtures)
    oligomers: Oligomers = field(default_factory=Oligomers)
    map_noise: MapNoise = field(default_factory=MapNoise)
    map_scan: MapScan = field(default_factory=MapScan)
    map_search: MapSearch = field(default_factory=MapSearch)
    map_doubts: MapDoubts = field(default_factory=MapDoubts)
    moving: Moving = field(default_factory=Moving)
    following: Following = field(default_factory=Following)
    doubts: Doubting = field(default_factory=Doubting)
    fitted: Fitted = field(default_factory=shipped_weights)
