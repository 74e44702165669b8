"""Positions in a search's sequence as residues of a chain, despite tags, offsets and gaps."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import gemmi

from foldlink.core.crosslinks import ResidueId
from foldlink.molecule.residues import residue_names
from foldlink.molecule.subunits import Chain

_WORD = 5
_GAP_OPENING = -10
_LONGEST = 40_000  # Longer than titin.
# A global alignment also pairs off tags and fusion partners. Only stretches that gain this much are
# kept, at 2 for each identical residue and −1 for any other, and without a loss that large inside.
_LEAST_GAIN = 12
_MUTATIONS = 3  # The most by which a run of numbers may differ and still be taken whole.
_REPEATED_WORDS = 25


class Numbering(NamedTuple):
    residues: dict[int, ResidueId]  # By position in the sequence.
    identity: float
    coverage: float  # Of the shorter of the sequence and the chain.
    repeats: bool  # Another stretch would fit as well.


def words(letters: str) -> Counter[str]:
    return Counter(letters[k : k + _WORD] for k in range(len(letters) - _WORD + 1))


def align(letters: str, chain: Chain) -> Numbering:
    letters, ids = letters[:_LONGEST], list(chain.residues)
    # A gap is free at the ends, and where the chain's numbers jump.
    jumps = [0 if b.number - a.number > 1 else _GAP_OPENING for a, b in itertools.pairwise(ids)]
    query, target = residue_names(letters), residue_names(chain.letters)
    found = gemmi.align_string_sequences(query, target, [0, *jumps, 0], gemmi.AlignmentScoring("b"))
    pairs, i, j = list[tuple[int, int]](), 0, 0
    for count, step in re.findall(r"(\d+)([MID])", found.cigar_str()):
        pairs += [(i + k, j + k) for k in range(int(count))] if step == "M" else []
        i, j = i + int(count) * (step != "D"), j + int(count) * (step != "I")
    same = [letters[i] == chain.letters[j] for i, j in pairs]
    least = min(_LEAST_GAIN, len(ids), len(letters))
    positions = {ids[j]: i + 1 for part in _stretches(same, least) for i, j in pairs[part]}
    _follow_numbers(positions, letters, chain)

    identical = sum(letters[k - 1] == chain.residues[residue] for residue, k in positions.items())
    ours, theirs = words(letters), words(chain.letters)
    return Numbering(
        {position: residue for residue, position in positions.items()},
        identical / max(len(positions), 1),
        len(positions) / min(len(letters), len(ids)),
        sum(ours[word] != theirs[word] for word in ours.keys() & theirs.keys()) > _REPEATED_WORDS,
    )


def _stretches(same: list[bool], least: int) -> Iterator[slice]:
    start = end = gain = best = 0
    for k, identical in enumerate([*same, *[False] * _LEAST_GAIN]):
        gain += 2 if identical else -1
        if gain > best:
            best, end = gain, k + 1
        if gain <= max(best - _LEAST_GAIN, 0):
            if best >= least:
                yield slice(start, end)
            start, gain, best = k + 1, 0, 0


def _follow_numbers(positions: dict[ResidueId, int], letters: str, chain: Chain) -> None:
    """Mend the edges of gaps, where an alignment is unsure, by the author's numbers."""
    offsets = Counter(residue.number - position for residue, position in positions.items())
    runs = itertools.groupby(enumerate(chain.residues), lambda item: item[1].number - item[0])
    for run in ([residue for _, residue in items] for _, items in runs):
        for offset, _ in offsets.most_common(3):
            inside = [
                r for r in run if 1 <= r.number - offset <= len(letters) and not r.insertion_code
            ]
            wrong = [r for r in inside if letters[r.number - offset - 1] != chain.residues[r]]
            if inside and len(wrong) <= min(_MUTATIONS, len(inside) // 10):
                taken = {residue.number - offset for residue in inside}
                for residue in [r for r, position in positions.items() if position in taken]:
                    del positions[residue]
                positions.update((residue, residue.number - offset) for residue in inside)
                break
