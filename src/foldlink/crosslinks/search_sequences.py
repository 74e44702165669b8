"""A crosslink search's sequences: which is a table's protein, and which chain is that."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from foldlink.core.errors import InputError
from foldlink.core.names import first_word, identifiers
from foldlink.crosslinks.numbering import Numbering, align, words
from foldlink.molecule.subunits import Chain

LEAST_COVERAGE = 0.5
_SAME_IDENTITY = 0.9
_NEAR_BEST = 0.02  # Of identity.
_SHARED_WORDS = 0.2  # Sequences that share less than this are not worth aligning.

Records = Sequence[tuple[str, str]]  # Each a header and its letters.


def look_up(names: Iterable[str], records: Records) -> dict[str, str]:
    """Return the letters of each name that has a record: by its header, first word or accession."""
    levels: list[dict[str, set[str]]] = [defaultdict(set) for _ in range(3)]
    for header, letters in records:
        for level, keys in zip(levels, _keys(header), strict=True):
            for key in keys:
                level[key].add(letters)
    found: dict[str, str] = {}
    for name in names:
        whole, word, parts = _keys(name)
        searches = (
            (levels[0], whole),
            (levels[1], word),
            (levels[2], parts[:1] or word),
            (levels[1], parts),
        )
        hits = next((level[key] for level, keys in searches for key in keys if key in level), set())
        if len(hits) > 1:
            raise InputError(
                f"{name!r} fits {len(hits)} different records of the search's sequences"
            )
        if any(hits):
            (found[name],) = hits
    return found


def find_chains(records: Records, chains: list[Chain]) -> dict[str, dict[Chain, Numbering]]:
    """For each sequence, give the chains that it fits best and that no other fits better.

    Every record takes part, so that a paralogue does not take a chain whose own sequence is there.
    """
    vocabularies = {chain: words(chain.letters).keys() for chain in chains if records}
    fits: dict[Chain, dict[str, Numbering]] = defaultdict(dict)
    for letters in dict.fromkeys(letters for _, letters in records):
        own = words(letters).keys()
        for chain, theirs in vocabularies.items():
            if len(own & theirs) >= _SHARED_WORDS * min(len(own), len(theirs)) > 0:
                found = align(letters, chain)
                if found.identity >= _SAME_IDENTITY and found.coverage >= LEAST_COVERAGE:
                    fits[chain][letters] = found
    kept: dict[str, dict[Chain, Numbering]] = defaultdict(dict)
    for chain in chains:
        for letters, found in fits[chain].items():
            if not any(_beats(other, found) for other in fits[chain].values()):
                kept[letters][chain] = found
    return {letters: _best(by_chain) for letters, by_chain in kept.items()}


def _keys(name: str) -> tuple[list[str], list[str], list[str]]:
    folded = name.lstrip(">").casefold()
    return [folded], [first_word(folded)], identifiers(folded)


def _beats(rival: Numbering, found: Numbering) -> bool:
    if rival.identity <= found.identity + _NEAR_BEST:
        return False
    return 2 * len(set(rival.residues.values()) & set(found.residues.values())) > len(
        found.residues
    )


def _best(by_chain: dict[Chain, Numbering]) -> dict[Chain, Numbering]:
    best = max(found.identity for found in by_chain.values())
    return {
        chain: found for chain, found in by_chain.items() if found.identity >= best - _NEAR_BEST
    }
