"""Which chains each protein of a table stands for."""

import functools
import itertools
import re
import shlex
import string
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from foldlink.core.errors import InputError
from foldlink.core.names import composed, first_word, fold
from foldlink.crosslinks.identity import Names, difference, is_related
from foldlink.crosslinks.match import Match, MatchedBy, fragment_of
from foldlink.crosslinks.numbering import align, align_repeats
from foldlink.crosslinks.search_sequences import Record, SearchSequences
from foldlink.crosslinks.table_names import Meaning, Sites
from foldlink.molecule.subunits import Chain, PlannedSubunit


class Proteins:
    """Matches the proteins of one table to chains: by --map, else by sequence, else by name."""

    def __init__(
        self,
        subunits: list[PlannedSubunit],
        ends: Sites,
        naming: str = "name",
        meanings: Mapping[str, Meaning] | None = None,
        search: SearchSequences | None = None,
        own_sequences: Mapping[str, str] | None = None,
    ) -> None:
        """Prepare to match.

        Args:
            subunits: The job's subunits, with their copies.
            ends: Each protein of the table, with its linked sites.
            naming: As in `Table`.
            meanings: What `resolve_names` makes of the names of all the job's tables.
            search: The search's sequences.
            own_sequences: Those that this table counts in, where it holds its own.
        """
        self._subunits, self._ends, self._naming = subunits, ends, naming
        self._meanings = meanings or {name: Meaning(names=(name,)) for name in ends}
        self._search, self._own_sequences = search or SearchSequences((), ()), own_sequences or {}
        self._matches: dict[str, list[Match]] = {}
        self._chains = [
            Match(subunit=subunit, chain=chain)
            for subunit in subunits
            for chain in subunit.chains
            if chain.residues
        ]
        self._originals = [match for match in self._chains if not match.subunit.copy]
        # A table that names a copy's own chain speaks of single chains throughout.
        self._names_copies = any(m.subunit.copy and m.chain.name in ends for m in self._chains)

    def find(self, protein: str) -> list[Match]:
        """List the places where a protein may be; none if it is not among the inputs.

        Raises:
            InputError: Its name is ambiguous, or points to a chain with another sequence.
        """
        if protein not in self._matches:
            sequence, found = self._find(protein)
            sequence = self._own_sequences.get(protein, sequence)
            sequence = sequence or self._sequence_of_chains(protein, found)
            self._matches[protein] = [
                numbered for match in found for numbered in self._numbered(protein, sequence, match)
            ]
        return self._matches[protein]

    def shift(self, protein: str, by: int) -> None:
        """Correct all of a protein's positions from now on."""
        self._matches[protein] = [replace(match, shift=by) for match in self.find(protein)]

    def other_chains(self, protein: str) -> list[Match]:
        """List the inputs' chains that a protein was not matched to, without their copies."""
        taken = {match.chain for match in self.find(protein)}
        return [match for match in self._originals if match.chain not in taken]

    def near_misses(self, protein: str) -> list[str]:
        """Name the inputs that a protein nearly fits, by its sequence or else by its name."""
        if homologue := self._search.homologues.get(self._meanings[protein].sequence):
            chain, why = homologue
            return [f"{map_target_of(m)!r} ({why})" for m in self._originals if m.chain is chain]
        near = (place for names in self._names for place in names.near_misses(protein))
        return list(dict.fromkeys(repr(map_target_of(self._originals[place])) for place in near))

    def _find(self, protein: str) -> tuple[str, list[Match]]:
        """Return a protein's sequence in the search, or "", and its chains."""
        meaning = self._meanings[protein]
        if meaning.target:
            return self._by_map(protein, meaning)
        sequence = self._one_sequence(protein, meaning.records)
        if found := self._by_sequence(sequence, meaning.matched_by, chain_name=protein):
            return sequence, found
        return sequence, next(filter(None, map(self._by_naming, [protein, *meaning.names])), [])

    def _one_sequence(self, protein: str, records: Sequence[Record]) -> str:
        """Refuse to choose among records that differ, as the isoforms of a gene do."""
        sequences = {sequence: first_word(header) for header, sequence in reversed(records)}
        if len(sequences) > 1 and sequences.keys() & self._search.related:
            names = sorted(sequences.values())
            advice = f"Choose one, as in --map '{protein}={names[0]}'"
            raise InputError(
                f"{protein!r} fits {len(names)} different records of the search's sequences "
                f"({', '.join(names[:3])}). "
                + (advice if len(set(names)) > 1 else "Keep only the one that was searched")
            )
        return min(sequences, default="")

    def _sequence_of_chains(self, protein: str, matches: list[Match]) -> str:
        """Find the record of a protein that the search names otherwise, through its chains."""
        if self._naming == "segment" and protein.startswith("not "):
            return ""
        records = self._search.of_chains([match.chain for match in matches])
        # The file may lack this protein and hold a paralogue, which the tables name too.
        if records and matches[0].matched_by is not MatchedBy.MAP:
            named = (m for m in self._meanings.values() if m.matched_by is MatchedBy.SEQUENCE)
            taken = {meaning.sequence for meaning in named}
            records = [record for record in records if record.sequence not in taken]
        if len(records) > 1:
            (holding,) = self._search.with_peptides([(self._ends[protein], records)])
            records = sorted(holding) or records
        return self._one_sequence(protein, records)

    def _by_sequence(
        self, sequence: str, matched_by: MatchedBy, chain_name: str = ""
    ) -> list[Match]:
        fits = self._search.fits.get(sequence, {})
        found = [replace(m, matched_by=matched_by) for m in self._originals if m.chain in fits]
        named = [match for match in found if chain_name and match.chain.given_name == chain_name]
        return self._with_copies(named or found)

    def _by_map(self, protein: str, meaning: Meaning) -> tuple[str, list[Match]]:
        """Follow --map to inputs, or else to a record of the search's sequences."""
        target = meaning.target
        if found := self._targets(target):
            own = () if meaning.matched_by is MatchedBy.MAP else meaning.records
            found = [replace(match, matched_by=MatchedBy.MAP) for match in found]
            return self._one_sequence(protein, own), found
        if sequence := self._one_sequence(protein, self._search.named(target)):
            return sequence, self._by_sequence(sequence, MatchedBy.MAP)
        raise InputError(
            f"--map points to {target!r}, but the inputs are {describe(self._subunits)}"
        )

    def _targets(self, target: str) -> list[Match]:
        """Read the right side of --map: a name, FILE:CHAIN, or several of those with commas."""
        file, _, chain = composed(target).rpartition(":")
        qualified = [
            match
            for match in self._originals
            if match.chain.given_name == chain
            and file in map(composed, (match.subunit.name, match.subunit.file.filename))
        ]
        found = self._with_copies(qualified) or self._by_name(target)
        if found or "," not in target:
            return found
        parts = [self._targets(part.strip()) for part in target.split(",")]
        return [match for part in parts for match in part] if all(parts) else []

    def _by_naming(self, protein: str) -> list[Match]:
        """Find a protein's chains in the way that the table's format names them."""
        if self._naming == "file":
            return self._by_file(protein)
        if self._naming == "one":
            return self._only_protein(protein)
        if self._naming == "order" or (self._naming == "segment" and protein == "query"):
            return self._by_order(protein)
        if self._naming == "segment" and protein.startswith("not "):
            excluded = {match.chain for match in self._by_naming(protein[4:])}
            if target := self._meanings[protein[4:]].target:
                excluded = {match.chain for match in self._targets(target)}
            return [match for match in self._chains if match.chain not in excluded]
        if self._naming == "segment" or self._names_copies:
            exact = [match for match in self._chains if match.chain.name == protein]
            if exact and (self._names_copies or not exact[0].subunit.copy):
                return exact if self._names_copies else self._with_copies(exact)
        return self._by_name(protein)

    def _by_name(self, protein: str) -> list[Match]:
        """Find the chains that a name fits, by record, chain or file stem."""
        exact_only = protein in self._meanings and self._meanings[protein].keep_case
        for keep_case in (True,) if exact_only else (True, False):
            by_record, by_chain, by_stem = (
                [self._originals[place] for place in names.find(protein, keep_case=keep_case)]
                for names in self._names
            )
            if readings := list(filter(None, [by_record, by_chain, by_stem])):
                alike = bool(by_record) or not by_chain
                return self._with_copies(_agree(protein, readings, alike=alike))
        return _in_order(match for match in self._chains if protein == match.chain.name)

    @functools.cached_property
    def _names(self) -> tuple[Names[int], Names[int], Names[int]]:
        """The places in `_originals`, by record, by chain and by file stem."""
        headers = {
            (file, first_word(header)): header.strip()
            for file in {unit.file for unit in self._subunits if unit.kind == "sequence"}
            for header in re.findall(r"(?m)^[ \t]*>[ \t]*(\S.*)", file.text)
        }
        records, chains, stems = [], [], []
        for place, match in enumerate(self._originals):
            unit = match.subunit
            whole, _ = fragment_of(unit, match.chain) or (unit.record, 0)
            header = headers.get((unit.file, unit.record), "")
            labels = [whole, unit.record, unit.name, header] if unit.sequence else [whole]
            records += [(label, place) for label in labels]
            chains.append((match.chain.given_name, place))
            stems.append((unit.file.stem, place))
        return Names(records, headers=True), Names(chains), Names(stems)

    def _only_protein(self, protein: str) -> list[Match]:
        """Take a table that names no protein to be of the only one that the job has."""
        pairs = itertools.combinations(self._originals, 2)
        if all(_one_protein(*pair) for pair in pairs):
            return self._with_copies(_in_order(self._originals))
        raise InputError(
            f"the table names no protein, and the inputs are {describe(self._subunits)}. Say which "
            f"it is with --map {protein}=SUBUNIT, or name the proteins' columns, as in "
            "--column protein1=HEADER"
        )

    def _by_order(self, protein: str) -> list[Match]:
        """Take A, B, ... for the inputs' chains in order, with copies if there are more letters."""
        if protein == "query" and len(self._originals) > 1:
            raise InputError("the table names no chain; choose one with --map query=SUBUNIT")
        letters = {"A" if name == "query" else name.upper() for name in self._ends}
        counts_copies = bool(letters - set(string.ascii_uppercase[: len(self._originals)]))
        chains = self._chains if counts_copies else self._originals
        wanted = "A" if protein == "query" else protein.upper()
        ordered = zip(string.ascii_uppercase, chains, strict=False)
        found = _in_order(match for letter, match in ordered if letter == wanted)
        return found if counts_copies else self._with_copies(found)

    def _by_file(self, protein: str) -> list[Match]:
        """Take DisVis's fixed chain from the first input, and its scanning one from the second."""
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
        return self._with_copies(_in_order(named or (own if len(own) == 1 else [])))

    def _with_copies(self, matches: list[Match]) -> list[Match]:
        found = []
        for match in matches:
            place = match.subunit.chains.index(match.chain)
            for number, subunit in enumerate(self._subunits[self._subunits.index(match.subunit) :]):
                if subunit.copy != number:
                    break
                found.append(replace(match, subunit=subunit, chain=subunit.chains[place]))
        return found

    def _numbered(self, protein: str, sequence: str, match: Match) -> list[Match]:
        """Work out a match's numbering. Repeats can leave several."""
        subunit, chain = match.subunit, match.chain
        _, offset = fragment_of(subunit, chain) or ("", 0)
        if not sequence:
            # A table that names the file or its chain counts as the file does.
            own_names = {subunit.file.stem, subunit.name, chain.name, chain.given_name}
            if offset and fold(protein) not in map(fold, own_names):
                return [replace(match, offset=offset)]
            return [replace(match, length=len(chain.residues) if subunit.sequence else 0)]
        aligned = self._search.fits.get(sequence, {}).get(chain) or align(sequence, chain)
        # By --map, a homologue may stand for the protein.
        chosen = match.matched_by is MatchedBy.MAP
        if (why := difference(aligned)) and not (chosen and is_related(aligned)):
            option = shlex.quote(f"{protein}={map_target_of(match)}")
            raise InputError(
                f"the sequence of {protein!r} is not that of chain {chain.name} "
                f"({subunit.name}), which its name points to: {why}"
                + f". If a homologue is to stand for it, give --map {option}"
                * is_related(aligned)
            )
        # A chain to fold is numbered from 1 whichever repeat it is.
        own_offset = offset if offset or subunit.structure else None
        return [
            replace(match, sequence=sequence, numbering=numbering, length=len(sequence))
            for numbering in align_repeats(aligned, sequence, chain, own_offset)
        ]


def map_target_of(match: Match) -> str:
    """Name a chain as the right side of --map does."""
    subunit = match.subunit
    return subunit.name if len(subunit.chains) == 1 else f"{subunit.name}:{match.chain.given_name}"


def describe(subunits: list[PlannedSubunit]) -> str:
    """List the names by which a table or --map can call the inputs."""

    def one(subunit: PlannedSubunit) -> str:
        given = [chain.given_name for chain in subunit.chains if chain.given_name]
        return f"{subunit.name!r} (chain {', '.join(given)})" if given else repr(subunit.name)

    return ", ".join(one(subunit) for subunit in subunits if not subunit.copy)


def _in_order(matches: Iterable[Match]) -> list[Match]:
    return [replace(match, matched_by=MatchedBy.ORDER) for match in matches]


def _agree(protein: str, readings: list[list[Match]], *, alike: bool) -> list[Match]:
    """Narrow one reading of a name by another, as when A.pdb and B.pdb both hold a chain A.

    With `alike`, the name may stand for several chains if they are one protein.
    """
    agreed = [match for match in readings[0] if all(match in reading for reading in readings)]
    # The copies in a biological assembly are chains of one subunit with one given name.
    copies = len({(match.subunit, match.chain.given_name) for match in agreed}) == 1
    if copies or (alike and agreed and all(_one_protein(agreed[0], m) for m in agreed)):
        return agreed
    owners: dict[Chain, PlannedSubunit] = {m.chain: m.subunit for found in readings for m in found}
    shown = [f"{s.name}:{c.given_name}" if s.structure else s.name for c, s in owners.items()]
    raise InputError(
        f"{protein!r} could be {' or '.join(shown)}. Choose one with --map, or match by sequence "
        "with --sequences"
    )


def _one_protein(first: Match, second: Match) -> bool:
    """Recognize fragments of one protein, and copies that lack different residues.

    The chains of one file that are numbered one after the other are cut from one precursor.
    """
    earlier, later = sorted(match.chain.span for match in (first, second))
    files = first.subunit.file, second.subunit.file
    # Each chain of a ranked model has a file of its own, in the model's field.
    in_one_file = files[0] is files[1] or files[0].field == files[1].field != ""
    if in_one_file and earlier[1] < later[0]:
        return True
    one, other = (fragment_of(match.subunit, match.chain) for match in (first, second))
    if one and other and one[0] == other[0] and first.subunit is not second.subunit:
        return True
    ours, theirs = first.chain.residues, second.chain.residues
    shared = ours.keys() & theirs.keys()
    most = 2 * len(shared) > max(len(ours), len(theirs))
    return most and all(ours[residue] == theirs[residue] for residue in shared)
