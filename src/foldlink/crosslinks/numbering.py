"""Positions in a search's sequence as residues of a chain, despite tags, gaps and repeats."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import gemmi

from foldlink.core.crosslinks import ResidueId
from foldlink.molecule.residues import residue_names
from foldlink.molecule.subunits import Chain

_WORD = 5  # Residues in a word, which is a k-mer.
_GAP_OPENING = -10
_LONGEST = 40_000  # Longer than titin.
# A global alignment also pairs off tags and fusion partners. Only stretches that gain this much are
# kept, at 2 for each identical residue and −1 for any other, and without a loss that large inside.
_LEAST_GAIN = 12
_MUTATIONS = 3  # The most by which a run of numbers may differ and still be taken whole.
_SHORTEST_DOMAIN = 30  # Residues. A shorter stretch that aligns may be only a tag.
# Two repeats fit equally well if their shared words differ by no more than this. A chance match at
# an end adds one word, and a mutation inside takes five away.
_TIED_WORDS = 2
_MOST_REPEATS = 200  # A word that occurs more often is of low complexity, and says nothing.

Positions = dict[ResidueId, int]  # For residues of a chain, their positions in a sequence from 1.


class Numbering(NamedTuple):
    """One way to lay a sequence on a chain.

    Attributes:
        residues: The chain's residue at each position of the sequence that has one.
        identity: The share of those that are identical.
        coverage: Their share of the sequence or of the chain, whichever is shorter.
        divergence: For how many residues both go on unalike, before and after what they share.
            It is large for two different proteins that are fused to the same tag.
    """

    residues: dict[int, ResidueId]
    identity: float
    coverage: float
    divergence: int

    @property
    def offset(self) -> int:
        """What is most often added to a position to give its residue's number."""
        offsets = Counter(residue.number - position for position, residue in self.residues.items())
        return offsets.most_common(1)[0][0]

    def shared_residues(self, other: "Numbering") -> int:
        """Count the chain's residues that both numberings reach."""
        return len(set(self.residues.values()) & set(other.residues.values()))


def words(sequence: str) -> list[str]:
    """Return the five residues that start at each position."""
    return [sequence[k : k + _WORD] for k in range(len(sequence) - _WORD + 1)]


def align(sequence: str, chain: Chain) -> Numbering:
    """Align a sequence to a chain's resolved residues. Of several repeats, any may be taken."""
    sequence, residues = sequence[:_LONGEST], list(chain.residues)
    # A gap is free at the ends, and where the chain's numbers jump.
    gaps = [0 if b.number - a.number > 1 else _GAP_OPENING for a, b in itertools.pairwise(residues)]
    found = gemmi.align_string_sequences(
        residue_names(sequence),
        residue_names("".join(chain.residues.values())),
        [0, *gaps, 0],
        gemmi.AlignmentScoring("b"),
    )
    positions: Positions = {}
    in_sequence = in_chain = 0
    for digits, operation in re.findall(r"(\d+)([MID])", found.cigar_str()):
        count = int(digits)
        if operation == "M":
            positions |= {residues[in_chain + k]: in_sequence + k + 1 for k in range(count)}
        in_sequence += count * (operation != "D")
        in_chain += count * (operation != "I")
    positions = _alike_stretches(positions, sequence, chain)
    _follow_numbers(positions, sequence, chain)
    return _numbering(positions, sequence, chain)


def align_repeats(
    aligned: Numbering, sequence: str, chain: Chain, own_offset: int | None
) -> list[Numbering]:
    """List every way in which a sequence fits a chain as well as in its best alignment.

    Args:
        aligned: The result of `align`.
        sequence: The protein's one-letter codes.
        chain: The chain. It or the sequence may hold repeats.
        own_offset: What the chain's file says must be added to a position to give a residue's
            number, or None if its numbers say nothing. It decides which repeat the chain is.

    Returns:
        One numbering, or several between which the data cannot decide.
    """
    by_number = {residue: residue.number for residue in chain.residues}
    by_alignment = {residue: position for position, residue in aligned.residues.items()}
    # The author's numbers keep the gaps that an alignment may put between two repeats. With
    # insertion codes or jumps they are out of step with the sequence, and the alignment serves.
    places, votes = by_number, _word_votes(by_number, sequence, chain)
    other_votes = _word_votes(by_alignment, sequence, chain)
    if max(votes.values(), default=0) + _TIED_WORDS < max(other_votes.values(), default=0):
        places, votes = by_alignment, other_votes
    most = max(votes.values(), default=0)
    tied = sorted(step for step, count in votes.items() if count >= most - _TIED_WORDS)
    if len(tied) < 2 or most <= 2 * _TIED_WORDS:
        return [aligned]
    repeats = []
    for step in tied:
        moved = {
            r: place + step for r, place in places.items() if 0 < place + step <= len(sequence)
        }
        repeats.append(_numbering(_alike_stretches(moved, sequence, chain), sequence, chain))
    repeats = [repeat for repeat in repeats if repeat.residues] or [aligned]
    own = next((repeat for repeat in repeats if repeat.offset == own_offset), None)
    # Repeats within the chain all stay: a peptide can come from any of them.
    return [
        repeat for repeat in repeats if not own or repeat is own or not own.shared_residues(repeat)
    ]


def _word_votes(places: Mapping[ResidueId, int], sequence: str, chain: Chain) -> Counter[int]:
    """Count the words that agree for each step from a residue's place to its position."""
    occurrences = defaultdict(list)
    for position, word in enumerate(words(sequence), start=1):
        occurrences[word].append(position)
    own_words = words("".join(chain.residues[residue] for residue in places))
    return Counter(
        position - place
        for place, word in zip(places.values(), own_words, strict=False)
        if len(occurrences[word]) <= _MOST_REPEATS
        for position in occurrences[word]
    )


def _numbering(positions: Positions, sequence: str, chain: Chain) -> Numbering:
    identical = sum(sequence[k - 1] == chain.residues[residue] for residue, k in positions.items())
    return Numbering(
        residues={position: residue for residue, position in positions.items()},
        identity=identical / max(len(positions), 1),
        coverage=len(positions) / min(len(sequence), len(chain.residues)),
        divergence=_divergence(positions, sequence, chain),
    )


def _divergence(positions: Positions, sequence: str, chain: Chain) -> int:
    """Count the places, outside the aligned domains, where both have a residue that is unpaired.

    Between two aligned domains they may differ freely, as where a fusion partner replaces a loop.
    """
    pairs = [(k + 1, positions[r]) for k, r in enumerate(chain.residues) if r in positions]
    bounds = [(0, 0), *pairs, (len(chain.residues) + 1, len(sequence) + 1)]
    return sum(
        max(min(next_index - index, next_position - position) - 1, 0)
        for before, ((index, position), (next_index, next_position)) in enumerate(
            itertools.pairwise(bounds)
        )
        if min(before, len(pairs) - before) < _SHORTEST_DOMAIN
    )


def _alike_stretches(positions: Positions, sequence: str, chain: Chain) -> Positions:
    """Keep the stretches of an alignment in which the two are related."""
    pairs = list(positions.items())
    identical = [sequence[position - 1] == chain.residues[residue] for residue, position in pairs]
    least_gain = min(_LEAST_GAIN, len(chain.residues), len(sequence))
    return dict(pair for stretch in _stretches(identical, least_gain) for pair in pairs[stretch])


def _stretches(identical: list[bool], least_gain: int) -> Iterator[slice]:
    start = end = gain = best = 0
    for k, same in enumerate([*identical, *[False] * _LEAST_GAIN]):
        gain += 2 if same else -1
        if gain > best:
            best, end = gain, k + 1
        if gain <= max(best - _LEAST_GAIN, 0):
            if best >= least_gain:
                yield slice(start, end)
            start, gain, best = k + 1, 0, 0


def _follow_numbers(positions: Positions, sequence: str, chain: Chain) -> None:
    """Mend the edges of gaps, where an alignment is unsure, by the author's numbers."""
    offsets = Counter(residue.number - position for residue, position in positions.items())
    runs = itertools.groupby(enumerate(chain.residues), lambda item: item[1].number - item[0])
    for run in ([residue for _, residue in items] for _, items in runs):
        for offset, _ in offsets.most_common(3):
            inside = [
                r for r in run if 1 <= r.number - offset <= len(sequence) and not r.insertion_code
            ]
            wrong = [r for r in inside if sequence[r.number - offset - 1] != chain.residues[r]]
            if inside and len(wrong) <= min(_MUTATIONS, len(inside) // 10):
                taken = {residue.number - offset for residue in inside}
                for residue in [r for r, position in positions.items() if position in taken]:
                    del positions[residue]
                positions.update((residue, residue.number - offset) for residue in inside)
                break
