"""What a search for homologues returns."""

from dataclasses import dataclass

from foldlink.core.sequence import Alignment


@dataclass(frozen=True, kw_only=True)
class SearchResult:
    """The MSAs of one sequence.

    Attributes:
        candidates: The distinct MSAs, each under the searches that gave it, such as
            "E=0.001, ladder". The first is the one to use if the network does not choose.
        notices: What a person should know, such as that no homologue was found.
        passes: How many times the databases were read through.
        engine: The programs and databases that were used, with their versions.
    """

    candidates: dict[str, Alignment]
    notices: list[str]
    passes: int
    engine: str
