"""Which chains a table's protein stands for, and how its positions become their residues."""

import string
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from foldlink.core.crosslinks import ResidueId
from foldlink.core.errors import InputError
from foldlink.plan.numbering import Numbering, align, words
from foldlink.plan.subunits import Chain, Subunit, aliases

# A sequence finds a chain by itself at this identity and coverage, and fits a named one at the
# lower identity.
_SAME_IDENTITY, _SAME_COVERAGE, _RELATED_IDENTITY = 0.9, 0.5, 0.3
_NEAR_BEST = 0.02


@dataclass(frozen=True)
class Match:
    subunit: Subunit
    chain: Chain
    how: str  # "name", "order", "sequence" or "--map"
    numbering: Numbering | None = None
    length: int = 0  # Of the protein, where that is known.

    def residue(self, position: ResidueId) -> ResidueId | None:
        if self.numbering:
            return self.numbering.residues.get(position.number)
        return position if position in self.chain.residues else None

    def holds(self, position: ResidueId) -> bool:
        """Say whether a position lies within the protein, resolved or not."""
        if self.length:
            return 1 <= position.number <= self.length and not position.insertion_code
        return self.chain.span[0].number <= position.number <= self.chain.span[1].number


class Proteins:
    """Matches by --map, else by sequence, else by name."""

    def __init__(
        self,
        subunits: list[Subunit],
        names: Iterable[str],
        naming: str = "name",
        overrides: Mapping[str, str] | None = None,
        sequences: Mapping[str, str] | None = None,
    ) -> None:
        self._subunits, self._names, self._naming = subunits, set(names), naming
        self._overrides, self._cache = overrides or {}, dict[str, list[Match]]()
        self._chains = [Match(s, c, "name") for s in subunits for c in s.chains if c.residues]
        self._originals = [match for match in self._chains if not match.subunit.copy]
        known = {alias for name in self._names for alias in aliases(name)}
        if unknown := self._overrides.keys() - known:
            raise InputError(f"--map names {min(unknown)!r}, which the table does not have")
        sequences = sequences or {}
        index = {alias: x for name, x in sequences.items() for alias in aliases(name)} | dict(
            sequences
        )
        self._sequences = {
            name: letters
            for name in self._names
            if (letters := next(filter(None, map(index.get, [name, *sorted(aliases(name))])), None))
        }
        self._by_sequence = self._align_all()

    def find(self, protein: str) -> list[Match]:
        if protein not in self._cache:
            self._cache[protein] = [self._numbered(protein, m) for m in self._find(protein)]
        return self._cache[protein]

    def _find(self, protein: str) -> list[Match]:
        chosen = (self._overrides.get(name) for name in [protein, *sorted(aliases(protein))])
        if target := next(filter(None, chosen), None):
            parts = (
                [self._by_name(target)]
                if self._by_name(target)
                else map(self._by_name, target.split(","))
            )
            found = [match for part in parts for match in part or self._refuse_target(target)]
            return [replace(match, how="--map") for match in found]
        if found := self._by_sequence.get(protein, []):
            return self._with_copies(found)
        if self._naming == "file":
            return self._by_file(protein)
        if self._naming == "order" or (self._naming == "segment" and protein == "query"):
            place = "A" if protein == "query" else protein.upper()
            ordered = dict(zip(string.ascii_uppercase, self._chains, strict=False))
            if protein == "query" and len(self._originals) > 1:
                raise InputError("the table names no chain; choose one with --map query=SUBUNIT")
            return [replace(ordered[place], how="order")] if place in ordered else []
        if self._naming == "segment" and protein.startswith("not "):
            excluded = {match.chain for match in self._by_name(protein[4:])}
            return [match for match in self._chains if match.chain not in excluded]
        return self._by_name(protein)

    def _by_name(self, protein: str) -> list[Match]:
        """Find the chains that a name fits, by record, by chain or by file stem."""
        # Large complexes have a chain A and a chain a. A table that uses both means two proteins.
        cased = len(protein) == 1 and protein.swapcase() in self._names
        for names in ({protein}, aliases(protein)):
            for fold in (str,) if cased else (str, str.casefold):
                wanted = set(map(fold, names))
                records = [
                    m for m in self._originals if wanted & set(map(fold, m.subunit.record_names))
                ]
                chains = [m for m in self._originals if fold(m.chain.given_name) in wanted]
                stems = [m for m in self._originals if fold(m.subunit.file.stem) in wanted]
                if readings := [found for found in (records, chains, stems) if found]:
                    return self._with_copies(
                        _agree(protein, readings, alike=bool(records) or not chains)
                    )
        return [replace(m, how="order") for m in self._chains if protein == m.chain.name]

    def _by_file(self, protein: str) -> list[Match]:
        role, _, name = protein.partition("/")
        originals = [subunit for subunit in self._subunits if not subunit.copy]
        if len(originals) == 1:  # One file, with copies or with both chains.
            originals *= 2
        if len(originals) != 2:
            raise InputError(
                f"a DisVis table joins two subunits, not {len(originals)}. "
                f"Choose with --map {protein}=SUBUNIT"
            )
        own = [m for m in self._originals if m.subunit is originals[role == "scanning"]]
        named = [match for match in own if match.chain.given_name == name]
        return self._with_copies([replace(m, how="order") for m in named or own[: len(own) == 1]])

    def _with_copies(self, matches: list[Match]) -> list[Match]:
        found = []
        for match in matches:
            first, place = (
                self._subunits.index(match.subunit),
                match.subunit.chains.index(match.chain),
            )
            for number, subunit in enumerate(self._subunits[first:]):
                if subunit.copy != number:
                    break
                found.append(replace(match, subunit=subunit, chain=subunit.chains[place]))
        return found

    def _align_all(self) -> dict[str, list[Match]]:
        """Give each chain to the proteins that it resembles most, so that no paralogue takes it."""
        found = defaultdict(list)
        vocabulary = {m.chain: words(m.chain.letters) for m in self._originals if self._sequences}
        candidates = defaultdict(list)
        for name, letters in sorted(self._sequences.items()):
            own = words(letters)
            for k, match in enumerate(self._originals):
                if (
                    len(own & vocabulary[match.chain])
                    >= 0.2 * min(len(own), len(vocabulary[match.chain]))
                    > 0
                ):
                    numbering = align(letters, match.chain)
                    if (
                        numbering.identity >= _SAME_IDENTITY
                        and numbering.coverage >= _SAME_COVERAGE
                    ):
                        candidates[k].append((name, numbering))
        for k, fitting in sorted(candidates.items()):
            best = max(numbering.identity for _, numbering in fitting)
            for name, numbering in fitting:
                if numbering.identity >= best - _NEAR_BEST:
                    found[name].append(
                        replace(self._originals[k], how="sequence", numbering=numbering)
                    )
        return found

    def _numbered(self, protein: str, match: Match) -> Match:
        if not (letters := self._sequences.get(protein)):
            return replace(match, length=len(match.chain.residues) if match.subunit.sequence else 0)
        numbering = match.numbering or align(letters, match.chain)
        if numbering.identity < _RELATED_IDENTITY or numbering.coverage < _SAME_COVERAGE:
            raise InputError(
                f"the sequence of {protein!r} is not that of chain {match.chain.name} "
                f"({match.subunit.name}), which its name points to"
            )
        return replace(match, numbering=numbering, length=len(letters))

    def _refuse_target(self, target: str) -> list[Match]:
        raise InputError(
            f"--map points to {target!r}, but the inputs are {describe(self._subunits)}"
        )


def describe(subunits: list[Subunit]) -> str:
    def one(subunit: Subunit) -> str:
        given = [chain.given_name for chain in subunit.chains if chain.given_name]
        return f"{subunit.name!r} (chain {', '.join(given)})" if given else repr(subunit.name)

    return ", ".join(one(subunit) for subunit in subunits if not subunit.copy)


def _agree(protein: str, readings: list[list[Match]], *, alike: bool) -> list[Match]:
    """Narrow one reading by another, as when A.pdb and B.pdb both hold a chain A.

    With `alike`, the name may stand for several chains if they have one sequence.
    """
    agreed = [match for match in readings[0] if all(match in reading for reading in readings)]
    if len(agreed) == 1 or (alike and len({match.chain.letters for match in agreed}) == 1):
        return agreed
    rivals = {match.chain: match.subunit for found in readings for match in found}
    shown = [f"{c.given_name or s.name} in {s.file.filename}" for c, s in rivals.items()]
    raise InputError(
        f"{protein!r} could be {' or '.join(shown)}. Choose with --map {protein}=SUBUNIT, or "
        "match by sequence with --sequences"
    )
