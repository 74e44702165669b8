"""A chain of a job before and after folding, as the gateway's workflows pass it on."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Annotated, NamedTuple, Protocol

import gemmi

from foldlink.core.structure import with_chain_names
from foldlink.plan.job import Plan
from foldlink.v1 import folding_pb2, inference_pb2
from foldlink.v1.common_pb2 import Artifact
from foldlink.wire.records import AsJson, Record


class Artifacts(Protocol):
    """One owner's artifact store."""

    def put(self, data: bytes, /) -> Artifact: ...

    def get(self, name: str, /) -> bytes: ...

    def describe(self, name: str, /) -> Artifact: ...

    def structure(self, name: str, /) -> gemmi.Structure: ...


class StoredAlignment(NamedTuple):
    """An MSA that inference may choose for a chain."""

    label: str
    artifact: str
    depth: int


class ChainTask(Record, frozen=True):
    """A distinct chain to fold. Files are given as artifact names.

    Attributes:
        title: What the titles of its stages begin with, such as "HBA [A]".
        residues: Its length.
        subunits: Indices of all the plan's subunits that are this chain.
        fasta: Its sequence.
        alignments: The user's MSAs. The first is the chain's own, unless `search` is set.
        search: Whether a database must be searched for homologues.
        links: The crosslinks within the chain that restrain its folding.
        refine_above: It is refined if its estimated TM-score is above this; None for never.
    """

    title: str
    residues: int
    subunits: list[int]
    fasta: str
    alignments: list[StoredAlignment]
    search: bool
    links: list[Annotated[folding_pb2.ChainLink, AsJson]]
    refine_above: float | None = None


class FoldedChain(Record, frozen=True):
    """What the inference and folding tiers made of one chain. Files are given as artifact names.

    Attributes:
        subunits: Indices of all the plan's subunits that are this chain.
        predicted: The inference tier's reply; None if the job brought its own geometry.
        geometry: The predicted distances and orientations, as an .npz file.
        contact_probability: As in DecoysResult.
        maps: The contact and distance maps, as in DecoysResult.
        decoys: How many decoys were folded.
        models: The relaxed models, lowest energy first.
        notices: What the search had to say.
        hybrids: How many hybrids its refinement made; 0 if it was not refined.
    """

    subunits: list[int]
    predicted: Annotated[inference_pb2.GeometryResult, AsJson] | None
    geometry: str
    contact_probability: float
    maps: str
    decoys: int
    models: list[Annotated[folding_pb2.RelaxedModel, AsJson]]
    notices: list[str]
    hybrids: int = 0

    @property
    def prediction(self) -> inference_pb2.GeometryResult:
        """As `predicted`, but an empty message if there was no inference."""
        return self.predicted or inference_pb2.GeometryResult()

    @property
    def chosen_alignment(self) -> inference_pb2.ScoredAlignment | None:
        """The MSA from which the geometry was predicted."""
        return next((scored for scored in self.prediction.alignments if scored.chosen), None)


def subunit_structure(
    plan: Plan, index: int, chains: Sequence[FoldedChain], store: Artifacts, rank: int = 0
) -> gemmi.Structure:
    """Return a subunit as it was given or as it was folded, with its chain names in the models.

    Args:
        plan: The job's plan.
        index: Which of `plan.subunits`.
        chains: The job's folded chains.
        store: Where their models are.
        rank: Which model of a folded chain; 0 is the best.
    """
    subunit = plan.subunits[index]
    if subunit.structure:
        return subunit.structure
    model = next(chain for chain in chains if index in chain.subunits).models[rank]
    return with_chain_names(store.structure(model.structure.name), [subunit.chains[0].name])


def chains_in(plan: Plan, whole: Plan, chains: Sequence[FoldedChain]) -> list[FoldedChain]:
    """Index the `whole` job's chains by the subunits of a plan with other numbers of copies."""
    ours, theirs = (list(accumulate(not u.copy for u in one.subunits)) for one in (plan, whole))

    def indices(chain: FoldedChain) -> list[int]:
        originals = {theirs[index] for index in chain.subunits}
        return [index for index, original in enumerate(ours) if original in originals]

    return [chain.model_copy(update={"subunits": indices(chain)}) for chain in chains]


def rename_query(a3m: bytes, name: str) -> bytes:
    """Give the first sequence of an A3M file another name."""
    return f">{'_'.join(name.split())}".encode() + a3m[a3m.index(b"\n") :]
