"""What speaks for a model: each term's value by name, and how the terms describe themselves."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializerFunctionWrapHandler, WrapSerializer

# The names of the terms that more than their own module must know.
CROSSLINKS = "crosslinks"
INTERFACES = "interfaces"


@dataclass(frozen=True, kw_only=True)
class TermSummary:
    """One source of evidence that weighed a complex's models.

    Attributes:
        name: Its key in each model's `evidence`, such as "crosslinks".
        description: What it is, as a phrase that can follow "weighted by".
        fit: A sentence on how model 1 fits it; empty if it has none to give.
    """

    name: str
    description: str
    fit: str = ""


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What speaks for a model. `evidence["crosslinks"]` is the value of one term.

    All but `terms` are set only by `rank`. In result.json, each term is a key beside those.

    Attributes:
        terms: Each term's log likelihood, by name. Higher is better, and their sum ranks the poses.
        link_log_likelihood: That of the crosslinks before its weight, against random pairs.
        interface_score: The fitted score of its interfaces, kT. Lower is better.
        agreement: The share of all the models that have its pose, from 0 to 1.
        same_pose_as: The rank of the best model with the same pose, if that is another.
        iptm: The predictor's ipTM for the least confident interface that holds the model together.
        interface_pae: The median predicted aligned error across that interface, Å.
        interface_plddt: The mean pLDDT of that interface's residues.
        em_map_correlation: With a map, after the model was fitted into it, from -1 to 1.
    """

    terms: Mapping[str, float] = field(default_factory=dict, hash=False)
    link_log_likelihood: float | None = None
    interface_score: float | None = None
    agreement: float | None = None
    same_pose_as: int | None = None
    iptm: float | None = None
    interface_pae: float | None = None
    interface_plddt: float | None = None
    em_map_correlation: float | None = None

    @classmethod
    def of_terms(cls, values: Mapping[str, float]) -> "Evidence":
        """Round the terms' values, and put them in the order of their names."""
        return cls(terms={name: round(float(values[name]), 2) + 0.0 for name in sorted(values)})

    def __getitem__(self, term: str) -> float:
        return self.terms[term]


RESERVED_NAMES = frozenset(one.name for one in fields(Evidence))  # No term may have one of these.


def _with_terms_gathered(written: Any) -> Any:
    """Read the keys of result.json, or the fields of the API's message."""
    if not isinstance(written, dict):
        return written
    terms = {key: value for key, value in written.items() if key not in RESERVED_NAMES}
    terms |= written.get("terms") or {}
    own = {key: written[key] for key in RESERVED_NAMES & written.keys()}
    if not any(own.get(key) for key in ("link_log_likelihood", "interface_score", "agreement")):
        own = {}  # The model was not ranked, but the message has these three all the same.
    return own | {"terms": dict(sorted(terms.items()))}


def _with_terms_as_keys(evidence: Evidence, write: SerializerFunctionWrapHandler) -> dict[str, Any]:
    written = write(evidence)
    return {**written.pop("terms"), **written}


StoredEvidence = Annotated[
    Evidence, BeforeValidator(_with_terms_gathered), WrapSerializer(_with_terms_as_keys)
]
