"""Links from the verdict's words to the rows that they speak of."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from foldlink.results.link_reasons import MAY_BE_FALSE, LinkNames, name_group
from foldlink.results.outcome import Outcome, table_names
from foldlink.results.parts import PHRASES
from foldlink.results.protein_names import ProteinNames
from foldlink.results.wording.motions import list_motions, name_motion


class Target(NamedTuple):
    """The id of an element to go to, and changes to the selection of scripts/selection.js."""

    element: str
    changes: Mapping[str, Any] = {}


class Mentions:
    """The words that name something on the page, in the sentences that lead it."""

    def __init__(self, outcome: Outcome, link_index: Mapping[tuple[str, int], int]) -> None:
        """Take a result, and each link's place on its page, by file and line."""
        said = " ".join(outcome.result.verdict)
        self._targets = {
            words: target for words, target in _targets(outcome, link_index) if words in said
        }
        longest_first = sorted(self._targets, key=len, reverse=True)
        self._pattern = re.compile(rf"(?<!\w)({'|'.join(map(re.escape, longest_first))})(?!\w)")

    def split(self, sentence: str) -> list[tuple[str, Target | None]]:
        """Cut a sentence into pieces, each with the place that it leads to, if any."""
        pieces = self._pattern.split(sentence) if self._targets else [sentence]
        return [(piece, self._targets.get(piece)) for piece in pieces]


def _targets(
    outcome: Outcome, link_index: Mapping[tuple[str, int], int]
) -> Iterator[tuple[str, Target]]:
    result = outcome.result
    for fate, count in result.crosslink_fates.items():
        yield f"{fate}: {count}", Target("crosslinks", {"model": 1, "fate": fate})
    if not all(unit.placed for unit in result.subunits):
        yield "models leave out", Target("subunits")
    if (assessment := result.assessment) is None:
        return
    for words in ("alternative pose", "alternative poses"):
        yield words, Target("models")
    for number, motion in enumerate(list_motions(result), start=1):
        yield name_motion(number), Target("motions")
        yield ProteinNames(result.subunits).part(motion.residues), Target("motions")
    if result.copies:
        for words in ("numbers that were tried", "number of copies", "next best number"):
            yield words, Target("copies")
    if result.states:
        for words in ("pays for itself", "does not pay for itself"):
            yield words, Target("state-trials")
        yield "compare them", Target("states")
    if assessment.em_map:
        for words in ("fits the map", "does not fit the map", "The map alone", "disagree"):
            yield words, Target("em-map")
        for words in ("unexplained density", "density unexplained"):
            yield words, Target("viewer", {"model": 1, "showUnexplained": True})
    if assessment.interfaces:
        for words in ("Sure interfaces", "No interface", "its interfaces"):
            yield words, Target("interfaces")
        for words in (one for both in PHRASES.values() for one in both):
            yield words, Target("placements")
    for suggestion in assessment.suggestions:
        yield ProteinNames(result.subunits).pair(suggestion.pair), Target("suggestions")
    if assessment.violation_groups:
        yield "violated links that agree with each other", Target("violation-groups")
    for number in range(1, len(assessment.violation_groups) + 1):
        yield name_group(number), Target("crosslinks", {"model": 1, "status": name_group(number)})
    if any(link.suspect for link in assessment.links):
        yield MAY_BE_FALSE, Target("crosslinks", {"model": 1, "status": MAY_BE_FALSE})
    names = LinkNames(result, outcome.best_links, pooled=len(table_names(outcome.plan)) > 1)
    for link in assessment.links:
        if (index := link_index.get((link.file, link.line))) is not None:
            yield names.one(link), Target("crosslinks", {"model": 1, "link": index})
