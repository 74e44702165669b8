"""Which chains a table's protein stands for, and how its positions become their residues."""

import re
import string
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from foldlink.core.crosslinks import ResidueId
from foldlink.core.errors import InputError
from foldlink.core.names import first_word, identifiers, same_protein
from foldlink.crosslinks.numbering import Numbering, align
from foldlink.crosslinks.search_sequences import LEAST_COVERAGE, Records, find_chains, look_up
from foldlink.molecule.subunits import Chain, Subunit

_RELATED_IDENTITY = 0.3  # A sequence must be this like the chain that its name points to.
_FRAGMENT = re.compile(r"/(?!1-)\d+-\d+$")  # It is numbered otherwise than its accession.


@dataclass(frozen=True)
class Match:
    subunit: Subunit
    chain: Chain
    how: str  # "name", "first word", "order", "sequence" or "--map"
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
        records: Records = (),
    ) -> None:
        self._subunits, self._names, self._naming = subunits, set(names), naming
        self._overrides, self._cache = overrides or {}, dict[str, list[Match]]()
        self._chains = [Match(s, c, "name") for s in subunits for c in s.chains if c.residues]
        self._originals = [match for match in self._chains if not match.subunit.copy]
        self._first_words = Counter(map(first_word, self._names))
        known = {alias for name in self._names for alias in _aliases(name)}
        if unknown := self._overrides.keys() - known:
            raise InputError(f"--map names {min(unknown)!r}, which the table does not have")
        self.sequences = look_up(self._names, records)
        self._by_letters = find_chains(records, [match.chain for match in self._originals])
        # A table that names a copy's own chain speaks of single chains throughout.
        self._names_copies = any(
            m.subunit.copy and m.chain.name in self._names for m in self._chains
        )

    def find(self, protein: str) -> list[Match]:
        if protein not in self._cache:
            self._cache[protein] = [self._numbered(protein, m) for m in self._find(protein)]
        return self._cache[protein]

    def _find(self, protein: str) -> list[Match]:
        if target := next(filter(None, map(self._overrides.get, _aliases(protein))), None):
            return [replace(match, how="--map") for match in self._targets(target)]
        if fitting := self._by_letters.get(self.sequences.get(protein, "")):
            found = [
                replace(match, how="sequence", numbering=fitting[match.chain])
                for match in self._originals
                if match.chain in fitting
            ]
            return self._with_copies([m for m in found if m.chain.given_name == protein] or found)
        if self._naming == "file":
            return self._by_file(protein)
        if self._naming == "order" or (self._naming == "segment" and protein == "query"):
            return self._by_order(protein)
        if self._naming == "segment" and protein.startswith("not "):
            excluded = {match.chain for match in self.find(protein[4:])}
            return [match for match in self._chains if match.chain not in excluded]
        if self._naming == "segment" or self._names_copies:
            exact = [match for match in self._chains if match.chain.name == protein]
            if exact and (self._names_copies or not exact[0].subunit.copy):
                return exact if self._names_copies else self._with_copies(exact)
        return self._by_name(protein)

    def _targets(self, target: str) -> list[Match]:
        """Read the right side of --map: a name, FILE:CHAIN, or several of those with commas."""
        stem, _, chain = target.rpartition(":")
        qualified = [
            m for m in self._originals if (m.subunit.name, m.chain.given_name) == (stem, chain)
        ]
        if found := self._with_copies(qualified) or self._by_name(target):
            return found
        if "," not in target:
            raise InputError(
                f"--map points to {target!r}, but the inputs are {describe(self._subunits)}"
            )
        return [match for part in target.split(",") for match in self._targets(part)]

    def _by_name(self, protein: str) -> list[Match]:
        """Find the chains that a name fits, by record, by chain or by file stem."""
        # Large complexes have a chain A and a chain a. A table that uses both means two proteins.
        cased = len(protein) == 1 and protein.swapcase() in self._names
        # "Hemoglobin alpha" and "Hemoglobin beta" are not both the record "Hemoglobin".
        loose = [True] * (self._first_words[first_word(protein)] < 2 or bool(identifiers(protein)))
        for in_part in (False, *loose):
            for fold in (str,) if cased else (str, str.casefold):
                wanted = fold(protein)
                readings = [
                    [m for m in self._originals if _fits(wanted, map(fold, names(m)), in_part)]
                    for names in (
                        _record_names,
                        lambda m: [m.chain.given_name],
                        lambda m: [m.subunit.file.stem],
                    )
                ]
                if any(readings):
                    agreed = _agree(
                        protein,
                        list(filter(None, readings)),
                        alike=bool(readings[0]) or not readings[1],
                    )
                    by_word = (
                        in_part and not identifiers(protein) and first_word(protein) != protein
                    )
                    return self._with_copies(
                        [replace(m, how="first word") for m in agreed] if by_word else agreed
                    )
        return [replace(m, how="order") for m in self._chains if protein == m.chain.name]

    def _by_order(self, protein: str) -> list[Match]:
        if protein == "query" and len(self._originals) > 1:
            raise InputError("the table names no chain; choose one with --map query=SUBUNIT")
        letters = {"A" if name == "query" else name.upper() for name in self._names}
        counts_copies = bool(letters - set(string.ascii_uppercase[: len(self._originals)]))
        ordered = dict(
            zip(
                string.ascii_uppercase,
                self._chains if counts_copies else self._originals,
                strict=False,
            )
        )
        match = ordered.get("A" if protein == "query" else protein.upper())
        found = [replace(match, how="order")] if match else []
        return found if counts_copies else self._with_copies(found)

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

    def _numbered(self, protein: str, match: Match) -> Match:
        if not (letters := self.sequences.get(protein)):
            return replace(match, length=len(match.chain.residues) if match.subunit.sequence else 0)
        numbering = match.numbering or align(letters, match.chain)
        if numbering.identity < _RELATED_IDENTITY or numbering.coverage < LEAST_COVERAGE:
            raise InputError(
                f"the sequence of {protein!r} is not that of chain {match.chain.name} "
                f"({match.subunit.name}), which its name points to"
            )
        return replace(match, numbering=numbering, length=len(letters))


def describe(subunits: list[Subunit]) -> str:
    def one(subunit: Subunit) -> str:
        given = [chain.given_name for chain in subunit.chains if chain.given_name]
        return f"{subunit.name!r} (chain {', '.join(given)})" if given else repr(subunit.name)

    return ", ".join(one(subunit) for subunit in subunits if not subunit.copy)


def _aliases(name: str) -> list[str]:
    return [name, first_word(name), *identifiers(name)]


def _record_names(match: Match) -> list[str]:
    return [match.subunit.record, *([match.subunit.name] if match.subunit.sequence else [])]


def _fits(protein: str, names: Iterable[str], in_part: bool) -> bool:
    whole = [name for name in names if name]
    return protein in whole or (
        in_part
        and bool(whole)
        and not _FRAGMENT.search(whole[0])
        and same_protein(protein, whole[0])
    )


def _agree(protein: str, readings: list[list[Match]], *, alike: bool) -> list[Match]:
    """Narrow one reading by another, as when A.pdb and B.pdb both hold a chain A.

    With `alike`, the name may stand for several chains if they are one protein.
    """
    agreed = [match for match in readings[0] if all(match in reading for reading in readings)]
    if len(agreed) == 1 or (
        alike and agreed and all(_alike(agreed[0].chain, m.chain) for m in agreed)
    ):
        return agreed
    rivals = {match.chain: match.subunit for found in readings for match in found}
    shown = [f"{s.name}:{c.given_name}" if s.structure else s.name for c, s in rivals.items()]
    raise InputError(
        f"{protein!r} could be {' or '.join(shown)}. Choose one with --map, or match by sequence "
        "with --sequences"
    )


def _alike(first: Chain, second: Chain) -> bool:
    """Copies in one structure can lack different residues."""
    shared = first.residues.keys() & second.residues.keys()
    most = 2 * len(shared) > max(len(first.residues), len(second.residues))
    return most and all(first.residues[k] == second.residues[k] for k in shared)
