"""The content of result.json, from which the verdict and the report are written."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated

import pydantic

from foldlink.core.assembly import Assessment
from foldlink.core.copy_numbers import CopyComparison
from foldlink.core.footprints import BindingSiteRow
from foldlink.core.json_records import to_json
from foldlink.core.states import StateComparison
from foldlink.results.records import (
    EffortName,
    Model,
    Provenance,
    ResultFile,
    Stage,
    SubunitSummary,
)

FORMAT_VERSION = 1


@dataclass(frozen=True, kw_only=True, repr=False)
class ResultData:
    """What a job made, and how far to trust it.

    Attributes:
        format_version: The version of the result folder's format.
        verdict: How far the models can be trusted, in sentences for a person.
        models: The models, best first.
        subunits: The subunits, in input order.
        crosslink_fates: How many rows of the crosslink tables had each fate.
        binding_sites: Every row of the tables of binding sites, with its fate.
        notices: What a person should know about the inputs and the stages.
        stages: The time and provenance of each call of a tier.
        provenance: The seed, the network's weights, and the digests of the inputs.
        effort: "fast", "standard" or "paper".
        assessment: For a complex, how well the data determine model 1. None for a single chain.
        copies: With a range in `copies`, the numbers that were tried, side by side.
        states: With conditions or a mixture, the states side by side. All else is of the first.
        uncalibrated: The geometry came from other weights than the release or from crops, or a
            chain was folded in Rosetta or from one kind of restraint, so the estimates of accuracy
            and the B-factors may be far off.
        files: Where the server keeps the folder's files. Empty after `read_result`.
    """

    format_version: int = FORMAT_VERSION
    verdict: tuple[str, ...] = ()
    models: Annotated[tuple[Model, ...], pydantic.Field(min_length=1)]
    subunits: tuple[SubunitSummary, ...]
    crosslink_fates: Mapping[str, int] = field(default_factory=dict)
    binding_sites: tuple[BindingSiteRow, ...] = ()
    notices: tuple[str, ...] = ()
    stages: tuple[Stage, ...] = ()
    provenance: Provenance
    effort: EffortName
    assessment: Assessment | None = None
    copies: CopyComparison | None = None
    states: StateComparison | None = None
    uncalibrated: bool = False
    files: tuple[ResultFile, ...] = field(default=(), compare=False)

    @property
    def title(self) -> str:
        """The subunits' names, such as "HBA + HBB"."""
        return " + ".join(dict.fromkeys(subunit.label for subunit in self.subunits))

    @property
    def is_complex(self) -> bool:
        """Whether the models are of several subunits."""
        return len(self.subunits) > 1

    @property
    def is_ranking(self) -> bool:
        """Whether the models were given, and only put in order."""
        return bool((evidence := self.models[0].evidence) and evidence.agreement is not None)


def write_result_json(result: ResultData) -> bytes:
    """Return the content of result.json."""
    return to_json(result, exclude={"files"}) + b"\n"
