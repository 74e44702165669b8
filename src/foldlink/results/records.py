"""The parts of a `Result`. Fields are named as in result.json and in the gRPC API."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import AfterValidator, PlainSerializer

from foldlink.core.evidence import StoredEvidence

# Python has the words that users write, such as "fast". JSON has the API's: "EFFORT_FAST".
EffortName = Annotated[
    str,
    AfterValidator(lambda name: name.removeprefix("EFFORT_").lower()),
    PlainSerializer(lambda word: f"EFFORT_{word.upper()}"),
]
StateName = Annotated[
    str,
    AfterValidator(lambda name: name.removeprefix("JOB_STATE_").lower()),
    PlainSerializer(lambda word: f"JOB_STATE_{word.upper()}"),
]


@dataclass(frozen=True, kw_only=True)
class Model:
    """One ranked model.

    Attributes:
        rank: Its place, from 1. Its files are model_RANK.pdb and model_RANK.cif.
        score: A chain's folding energy, or the negative logarithm of a complex's probability (with
            Rosetta, its energy). Lower is better.
        probability: For a complex, the calibrated probability that it is right. Those of
            distinct poses can sum to well under 1. After `rank`, several models may have one pose.
        estimated_tm_score: For a single chain, its estimated TM-score to the true structure.
        met_links: How many of `measured_links` it satisfies.
        measured_links: For a complex, the crosslinks that take two subunits to satisfy. For a
            single chain, all of its crosslinks.
        met_inner_links: How many of `inner_links` it satisfies.
        inner_links: For a complex, the crosslinks within one subunit.
        clashes: For a complex, pairs of heavy atoms in different subunits less than 2.5 Å apart.
        rmsd_to_best: Its Cα RMSD from model 1, Å. For a complex, over all but the largest subunit,
            unless the models are ranked as conformers.
        interface_residues: For a complex, the residues within 5 Å of another subunit.
        shared_interface: The share of those that model 1's interface has too, from 0 to 1.
        source: After `rank`, the file that it came from. With `predicted`, the predictions whose
            interfaces it follows, with "; " between them; None if it follows none.
        evidence: Each term's log likelihood, by name; and after `rank`, what else speaks for it.
        conformers: If any subunit had several, the one that each placed subunit has in this model.
    """

    rank: int
    score: float
    probability: float | None = None
    estimated_tm_score: float | None = None
    met_links: int = 0
    measured_links: int = 0
    met_inner_links: int = 0
    inner_links: int = 0
    clashes: int | None = None
    rmsd_to_best: float = 0.0
    interface_residues: int | None = None
    shared_interface: float | None = None
    source: str | None = None
    evidence: StoredEvidence | None = None
    conformers: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Division:
    """How assembly divided a subunit. `SubunitSummary` has the same fields."""

    rigid_bodies: tuple[tuple[str, ...], ...] = ()
    flexible_segments: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class AlignmentSummary:
    """One of the alignments that a folded chain's was chosen among.

    Attributes:
        label: Its file's name, or the way it was searched for.
        artifact: "artifacts/" and the SHA-256 of its file.
        rows: Its depth: the number of sequences, with the query.
        effective_rows: Its Neff, at 80% identity.
        score: The mean probability of the likeliest contacts that the network predicts from it.
        chosen: It has the best score, and the chain was folded from it.
    """

    label: str
    artifact: str
    rows: int
    effective_rows: float
    score: float
    chosen: bool


@dataclass(frozen=True, kw_only=True)
class SubunitSummary:
    """One input subunit. What only a folded chain has is None for a given structure.

    Attributes:
        name: Its FASTA record, its alignment's first sequence, or its file's stem.
        kind: "sequence", "alignment" or "structure".
        chains: Its chains' names in the models.
        residues: The number of amino acids.
        placed: False if no testable crosslink joins it to the rest. The models then leave it out.
        alignment_rows: The depth of its alignment.
        contact_probability: The mean probability of its likeliest predicted contacts.
        model_agreement: How well its best model agrees with other decoys, from 0 to 1.
        estimated_tm_score: The estimated TM-score of its best model.
        mean_confidence: The mean of its residues' confidence, from 0 to 100, if it is predicted.
        decoys: How many decoys were folded.
        hybrids: How many hybrids its refinement made; None if it was not refined.
        alignments: The alignments that were chosen among.
        rigid_bodies: After assembly, its parts that moved as one, the largest first. Each is
            a list of ranges, such as ("A:5-120", "A:300-340").
        flexible_segments: The ranges of its other residues in the models, such as "A:1-24".
        proteins: What the crosslink tables call its chains, by chain, where `name` does not tell:
            if it has several, or is named by a chain letter or an AlphaFold DB file.
    """

    name: str
    kind: str
    chains: tuple[str, ...]
    residues: int
    placed: bool
    alignment_rows: int | None = None
    contact_probability: float | None = None
    model_agreement: float | None = None
    estimated_tm_score: float | None = None
    mean_confidence: float | None = None
    decoys: int | None = None
    hybrids: int | None = None
    alignments: tuple[AlignmentSummary, ...] = ()
    rigid_bodies: tuple[tuple[str, ...], ...] = ()
    flexible_segments: tuple[str, ...] = ()
    proteins: Mapping[str, str] = field(default_factory=dict, hash=False)

    @property
    def label(self) -> str:
        """What the verdict and the report call it."""
        return self.proteins.get(self.chains[0], self.name) if len(self.chains) == 1 else self.name


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """What made a result, or one stage of it.

    Attributes:
        version: The Foldlink version.
        engine: The program or method that did the work.
        device: The device that it ran on.
        model: The name of the network's model, where one was used.
        weights_digest: The SHA-256 of that model's tensors.
        seed: The random seed, where one was used.
        input_digests: The SHA-256 of each input, by its role in the request.
    """

    version: str = ""
    engine: str = ""
    device: str = ""
    model: str = ""
    weights_digest: str = ""
    seed: int | None = None
    input_digests: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class StageProgress:
    """How far a stage had come.

    Attributes:
        activity: What it was doing.
        fraction: The share of that which was done, from 0 to 1.
        seconds_left: The time that this had left at its pace so far; 0 if that was unknown.
    """

    activity: str = ""
    fraction: float = 0.0
    seconds_left: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Stage:
    """One call of a tier.

    Attributes:
        title: What the call did, such as "HBA [A]: search".
        tier: "msa", "inference", "folding" or "assembly".
        state: Where it stands, such as "succeeded".
        progress: Its latest progress, if it has not ended.
        seconds: Its wall time.
        provenance: What made its result.
        cached: Its result is that of an equal call by another job or chain.
    """

    title: str
    tier: str
    state: StateName
    progress: StageProgress | None = None
    seconds: float = 0.0
    provenance: Provenance | None = None
    cached: bool = False


@dataclass(frozen=True, kw_only=True)
class Artifact:
    """Bytes in a server's store: "artifacts/" and their SHA-256, and their number."""

    name: str
    size_bytes: int


@dataclass(frozen=True, kw_only=True)
class ResultFile:
    """A file of the result folder: its path below the folder, and where the server keeps it."""

    path: str
    artifact: Artifact
    archive: bool = False  # Of a screen: a zip archive, whose files belong in the folder `path`.
