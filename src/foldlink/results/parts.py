"""Which subunits of a complex to believe, from the probabilities of its interfaces and places."""

from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from foldlink.core.assembly import Assessment
from foldlink.core.interfaces import confident_groups
from foldlink.results.protein_names import ProteinNames, in_words
from foldlink.results.ranking import format_probability
from foldlink.results.records import SubunitSummary
from foldlink.results.result import Result

_LIKELY_FROM = 0.5  # The probability of an interface that is more often right than wrong.
_ACCOUNTED_FOR = 0.8  # The probability that a few places must share to be called the only ones.
_SHARE_FROM = 0.1  # The least that each of them has.
_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_MOST_NAMED = 12


class Standing(Enum):
    """How well the place of a group of subunits is known."""

    CONFIDENT = auto()
    LIKELY = auto()
    TWO_PLACES = auto()
    THREE_PLACES = auto()
    UNDETERMINED = auto()


class Part(NamedTuple):
    """Subunits that sure interfaces hold together, or one subunit, and how well they are placed."""

    subunits: tuple[SubunitSummary, ...]
    standing: Standing


# What is said of one subunit, and of several.
_PHRASES = {
    Standing.CONFIDENT: ("is placed with confidence", "are placed with confidence"),
    Standing.LIKELY: ("is probably in its right place", "are probably in their right places"),
    Standing.TWO_PLACES: ("could be in either of two places",) * 2,
    Standing.THREE_PLACES: ("could be in any of three places",) * 2,
    Standing.UNDETERMINED: ("is not determined", "are not determined"),
}


def find_parts(result: Result) -> list[Part]:
    """Divide a complex into parts. The first is the one that the others are placed against.

    That one is confident unless it is a single subunit. A result whose interfaces have no
    probabilities has no parts.
    """
    assessment = result.assessment
    if assessment is None or not assessment.interfaces:
        return []
    placed = [subunit for subunit in result.subunits if subunit.placed]
    sure, *others = confident_groups(
        [unit.chains for unit in placed], [unit.residues for unit in placed], assessment.interfaces
    )
    reached = _reach([unit.chains for unit in placed], sure, assessment)
    parts = [Part(tuple(placed[k] for k in sure), Standing.CONFIDENT)]
    for group in others:
        largest = max(group, key=lambda k: placed[k].residues)
        standing = _standing(reached[largest], assessment.placements[largest].places)
        parts.append(Part(tuple(placed[k] for k in group), standing))
    return parts


def describe_parts(result: Result) -> list[str]:
    """Say in a sentence or a few which subunits are placed with confidence, and which are not."""
    parts = find_parts(result)
    if not parts or sum(len(part.subunits) for part in parts) < 3:
        return []  # A pair is judged as a whole.
    copies = Counter(subunit.label for subunit in result.subunits)
    sure, *others = parts
    clauses = []
    for standing, (one, several) in _PHRASES.items():
        among = parts if len(sure.subunits) > 1 else others
        chosen = [unit for part in among if part.standing is standing for unit in part.subunits]
        if units := [unit for unit in result.subunits if unit in chosen]:
            clauses.append(f"{_name(units, copies)} {several if len(units) > 1 else one}")
    sentence = "; ".join(clauses)
    if len(sure.subunits) == 1:
        held = _name(sure.subunits, copies)
        return [f"No interface is sure. Against {held}, {sentence}."]
    # Only a count takes a capital: a subunit's name keeps its case.
    is_counted = len({unit.label for unit in sure.subunits}) > 1
    sentences = [f"{sentence[0].upper() if is_counted else sentence[0]}{sentence[1:]}."]
    if groups := [
        _name(part.subunits, copies, counted=False) for part in others if part.subunits[1:]
    ]:
        sentences.append(f"These fit each other, wherever they lie: {'; '.join(groups)}.")
    return sentences


def interface_columns(result: Result) -> dict[str, list[str]]:
    """Return each column's heading and its text for each interface of model 1, likeliest first."""
    found = result.assessment.interfaces if result.assessment else ()
    interfaces = sorted(found, key=lambda interface: -interface.probability)
    names = ProteinNames(result.subunits)
    return {
        "Interface of model 1": [" – ".join(map(names.protein, one.chains)) for one in interfaces],
        "Chains": [" – ".join(one.chains) for one in interfaces],
        "Probability": [format_probability(one.probability) for one in interfaces],
    }


def _reach(
    chains: Sequence[Sequence[str]], sure: Sequence[int], assessment: Assessment
) -> list[float]:
    """Return for each subunit the probability of its likeliest path of interfaces to the sure."""
    subunit_of = {chain: place for place, names in enumerate(chains) for chain in names}
    reached = [float(place in sure) for place in range(len(chains))]
    for _ in chains:
        before = list(reached)
        for interface in assessment.interfaces:
            first, second = (subunit_of[chain] for chain in interface.chains)
            for start, end in ((first, second), (second, first)):
                reached[end] = max(reached[end], reached[start] * interface.probability)
        if reached == before:
            break
    return reached


def _standing(joined: float, places: Sequence[float]) -> Standing:
    """Judge a part by the probability that it is rightly `joined`, and by its main places."""
    # The ensemble holds only what the search found. Where the calibrated interfaces believe the
    # first place far less than it does, its other places are not to be believed either.
    if places and joined >= places[0] / 2:
        for count, standing in ((2, Standing.TWO_PLACES), (3, Standing.THREE_PLACES)):
            some = places[:count]
            if len(some) == count and min(some) >= _SHARE_FROM and sum(some) >= _ACCOUNTED_FOR:
                return standing
    return Standing.LIKELY if joined >= _LIKELY_FROM else Standing.UNDETERMINED


def _name(subunits: Sequence[SubunitSummary], copies: Counter[str], *, counted: bool = True) -> str:
    """Name subunits, with their number if there are several, and a copy with its chains."""
    by_name: dict[str, list[str]] = {}
    for unit in subunits:
        by_name.setdefault(unit.label, []).append("+".join(unit.chains))
    names = [
        name
        if copies[name] == 1
        else f"{len(chains)} copies of {name}"
        if len(chains) == copies[name]
        else f"{name} [{', '.join(chains)}]"
        for name, chains in by_name.items()
    ]
    if len(names) == 1 or not counted:
        return in_words(names, _MOST_NAMED)
    count = _NUMBERS[len(subunits)] if len(subunits) < len(_NUMBERS) else len(subunits)
    return f"{count} subunits ({in_words(names, _MOST_NAMED)})"
