"""Positions in a search's sequence as residues of a chain, despite tags, offsets and gaps."""

import itertools
import re
from typing import NamedTuple

import gemmi

from foldlink.core.crosslinks import ResidueId
from foldlink.plan.subunits import Chain

_WORD = 5  # Sequences that share no word of this length are not aligned.
_ANCHOR = 3  # An alignment is cut back to runs of this many identical residues, to drop tags.
_GAP_OPENING = -10
_LONGEST = 40_000  # Longer than titin.


class Numbering(NamedTuple):
    residues: dict[int, ResidueId]  # By position in the sequence.
    identity: float
    coverage: float  # Of the shorter of the sequence and the chain.


def words(letters: str) -> set[str]:
    return {letters[k : k + _WORD] for k in range(len(letters) - _WORD + 1)}


def align(letters: str, chain: Chain) -> Numbering:
    ids = list(chain.residues)
    # A gap is free at the ends, and where the chain's numbers jump.
    jumps = [0 if b.number - a.number > 1 else _GAP_OPENING for a, b in itertools.pairwise(ids)]
    query, target = (
        [gemmi.expand_one_letter(x, gemmi.ResidueKind.AA) or "UNK" for x in s]
        for s in (letters[:_LONGEST], chain.letters)
    )
    cigar = gemmi.align_string_sequences(
        query, target, [0, *jumps, 0], gemmi.AlignmentScoring("b")
    ).cigar_str()
    pairs, i, j = list[tuple[int, int]](), 0, 0
    for count, step in re.findall(r"(\d+)([MID])", cigar):
        pairs += [(i + k, j + k) for k in range(int(count))] if step == "M" else []
        i, j = i + int(count) * (step != "D"), j + int(count) * (step != "I")
    same = "".join("=" if letters[i] == chain.letters[j] else "x" for i, j in pairs)
    if (start := same.find("=" * _ANCHOR)) < 0:
        return Numbering({}, 0.0, 0.0)
    kept = slice(start, same.rfind("=" * _ANCHOR) + _ANCHOR)
    return Numbering(
        {i + 1: ids[j] for i, j in pairs[kept]},
        same[kept].count("=") / len(same[kept]),
        len(same[kept]) / min(len(letters), len(ids)),
    )
