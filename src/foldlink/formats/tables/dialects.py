"""What each program calls its columns."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from foldlink.core.errors import InputError

SITES = ("protein1", "residue1", "protein2", "residue2")
# The roles that a user can assign. With start1, residue1 counts from that position of the protein.
ROLES = (*SITES, "start1", "start2", "linker", "max_distance", "decoy", "score", "fdr")
Words = list[tuple[str, int]]  # Forms of a header, each with its column.


@dataclass(frozen=True)
class Dialect:
    """Columns by role, as patterns over headers in lower case without punctuation.

    In a role and its pattern, "#" stands for each end in turn. A repeated header gets "@2". Beyond
    ROLES: further decoy flags, type, peptide (xQuest's Id), order (a nested table's first column),
    pairs (whole links in one cell), and sign, which only tells the format.
    """

    name: str
    needed: Mapping[str, str]
    optional: Mapping[str, str] = field(default_factory=dict)
    ends: tuple[str, str] = ("1", "2")
    lower_is_better: bool = False
    zero_is_first: bool = False  # Position 0 stands for the N-terminus.
    name_end: str = ""  # What follows this in a name has no position of its own.
    strict: bool = False  # Columns may not be ambiguous, and names are never split.

    def locate(self, words: Words, given: Mapping[str, int]) -> dict[str, int] | None:
        """Return the column of each role, or None if one that is needed is missing."""
        columns, twice = dict(given), []
        for roles in (self.needed, {**_COMMON, **self.optional}):
            for role, pattern in self._each_end(roles).items():
                # A position that the user names is in the protein, unless they name a start too.
                if role in given or (role.startswith("start") and f"residue{role[-1]}" in given):
                    continue
                found = [
                    k
                    for option in map(re.compile, pattern.split(" "))
                    for word, k in words
                    if option.fullmatch(word) and k not in given.values()
                ]
                if found:
                    columns[role] = found[0]
                elif roles is self.needed:
                    return None
                twice += [role] * (
                    role in (*SITES, "linker", "max_distance") and len(set(found)) > 1
                )
        if self.strict and twice:
            raise InputError(f"two columns both mean {twice[0]}; choose one with --column")
        return columns

    def _each_end(self, roles: Mapping[str, str]) -> dict[str, str]:
        return {
            role.replace("#", str(k)): pattern.replace("#", end)
            for role, pattern in roles.items()
            for k, end in enumerate(self.ends, start=1)
        }


def normalize(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.lower())


def header_words(header: list[str]) -> Words:
    """Give each header's forms: whole, without a unit in brackets, and with its repeat's number."""
    seen, words = Counter[str](), []
    for k, cell in enumerate(header):
        word = normalize(cell)
        seen[word] += 1
        forms = word, normalize(re.split(r"[(\[]", cell)[0]), f"{word}@{seen[word]}"
        words += [(form, k) for form in dict.fromkeys(forms)]
    return words


# Where a role has several patterns, the first that a table has wins.
_COMMON = {
    "linker": "(cross?|x)?linker(s|name|type)? reagent",
    "max_distance": "(max(imum)?(c[aα])*(dist(ance)?|length)|upperbound)(c[aα])*"
    "(in)?(a|å|[aå]ngstr[oö]ms?|nm)?",
    "decoy": "(is|target)?decoy decoytype istd",
    "decoy#": "decoy#",
    "decoy3": "isdd",
    "score": "score",
    "fdr": "fdr qvalue",
}
_XI = {"protein#": "protein#"}
_PLINK = {"pairs": "proteins", "type": "peptidetype"}

PLAIN = Dialect(
    "plain",
    {"protein#": "(prot(ein)?|chain)#", "residue#": "res(idue)?#"},
    {"type": "(link)?type"},
    ends=("[1a]", "[2b]"),
    strict=True,
)
DIALECTS = (
    Dialect("pLink 3", {**_PLINK, "sign": "alphaseqcoverage"}),
    Dialect("pLink 2", _PLINK, lower_is_better=True),
    Dialect("pLink", {"order": "(protein|peptide)order", "pairs": "proteins?"}),
    Dialect(
        "MeroX",
        {**_XI, "start#": "from@#", "residue#": "bestlinkagepositionpeptide#"},
        {"fdr": "localfalsediscoveryrate"},
        name_end="(>",
    ),
    Dialect(
        "MS Annika",
        {"protein#": "accession#", "residue#": "inprotein#"},
        {"score": "bestcsmscore"},
        ends=("a", "b"),
        zero_is_first=True,
    ),
    Dialect(
        "XlinkX",
        {"protein#": "accession#", "residue#": "position#", "score": "(max)?xlinkxscore"},
        ends=("a", "b"),
        zero_is_first=True,
    ),
    Dialect(
        "xQuest",
        {**_XI, "residue#": "abspos#", "type": "type", "peptide": "id"},
        {"score": "ldscore"},
    ),
    Dialect(
        "MaxLynx",
        {"protein#": "proteins#", "residue#": "proteinindexofcrosslink# prointerlink#"},
        {"type": "crosslinkproducttype"},
        name_end="(",
    ),
    Dialect(
        "Scout",
        {"protein#": "#proteinmappings", "residue#": "#proteinspositions"},
        {"type": "linktype"},
        ends=("alpha", "beta"),
    ),
    Dialect("xiFDR", {**_XI, "residue#": "proteinlinkpos#"}),
    Dialect("xiFDR Links", {**_XI, "residue#": "#site"}, ends=("(1|from)", "(2|to)")),
    Dialect("xiVIEW", {**_XI, "residue#": "seqpos# abspos#"}),
    Dialect("xiVIEW", {**_XI, "residue#": "linkpos#", "start#": "peppos# (pep(tide)?)?start#"}),
    Dialect("xiNET", {**_XI, "residue#": "linkpos#"}),
    Dialect("IMP", {"protein#": "pep#accession", "residue#": "pep#xlinkedaa"}),
    PLAIN,
)
