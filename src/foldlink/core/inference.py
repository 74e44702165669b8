"""What the network is asked for, and what it returns."""

from dataclasses import dataclass

from foldlink.core.effort import EFFORTS, Effort
from foldlink.core.geometry import Geometry
from foldlink.core.limits import require_crop


@dataclass(frozen=True, kw_only=True)
class InferenceOptions:
    """How to predict a chain's geometry.

    Attributes:
        effort: Sets how many networks score each MSA, and how many predict from the best.
        crop: A longer chain is predicted in pieces of this many residues, which takes less memory
            and is less accurate. With 0 it is predicted whole.
    """

    effort: Effort = EFFORTS["standard"]
    crop: int = 0

    def __post_init__(self) -> None:
        require_crop(self.crop)


@dataclass(frozen=True, kw_only=True)
class NetworkModel:
    """An ensemble of trained networks, and where it runs.

    Attributes:
        name: That of the authors' release, or of a model from `foldlink train`.
        digest: The SHA-256 of its tensors.
        networks: How many networks it has.
        calibrated: Foldlink's estimates of accuracy are fitted to this model.
        loaded: Its weights are in memory.
        device: "cpu" or "cuda".
    """

    name: str
    digest: str
    networks: int
    calibrated: bool
    loaded: bool
    device: str


@dataclass(frozen=True, kw_only=True)
class MsaScore:
    """How good an MSA is for prediction.

    Attributes:
        index: Its place among the MSAs that were given, from 0.
        depth: Its number of sequences, with the query.
        neff: Its effective number of sequences, at 80% identity.
        contact_probability: That of the geometry predicted from it; the highest is chosen.
    """

    index: int
    depth: int
    neff: float
    contact_probability: float


@dataclass(frozen=True, kw_only=True)
class DomainScore:
    """How a part of an unevenly covered chain fares when it is predicted alone.

    Attributes:
        first: Its first residue, from 1.
        last: Its last one.
        depth: The number of sequences in its own MSA, with the query.
        in_chain: Its contact probability in the prediction for the whole chain.
        alone: Its contact probability from its own MSA.
        chosen: Its geometry is the one from its own MSA.
    """

    first: int
    last: int
    depth: int
    in_chain: float
    alone: float
    chosen: bool

    @property
    def notice(self) -> str:
        """What a person should know, if it is chosen."""
        return (
            f"Residues {self.first}-{self.last} are predicted alone, from an alignment of depth "
            f"{self.depth:,}. That raises their contact probability from {self.in_chain:.2f} to "
            f"{self.alone:.2f}. How they lie against the rest of the chain is less certain."
        )


@dataclass(frozen=True, kw_only=True)
class GeometryPrediction:
    """The geometry of a chain, from the best of its MSAs.

    Attributes:
        geometry: The distributions of distances and orientations.
        scores: One for each distinct MSA, in the order given.
        chosen: The one of `scores` whose MSA gave the geometry.
        domains: The parts that were also predicted alone, if homologues cover the chain unevenly.
        networks: How many networks were averaged.
        cropped: The chain was predicted in pieces.
        model: The model that predicted it.
        engine: The runtime and its version, with the precision if that was reduced.
    """

    geometry: Geometry
    scores: tuple[MsaScore, ...]
    chosen: MsaScore
    domains: tuple[DomainScore, ...]
    networks: int
    cropped: bool
    model: NetworkModel
    engine: str
