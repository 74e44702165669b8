"""The names that sequence databases give proteins, and file names made from them."""

import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

EVERY_NAME = "*"  # In an option of the form NAME=VALUE.
# The form of a UniProt accession, with the number of an isoform if there is one.
ACCESSION = re.compile(
    r"(?<![A-Z0-9])(?:[OPQ]\d[A-Z0-9]{3}\d|[A-NR-Z]\d(?:[A-Z][A-Z0-9]{2}\d){1,2})"
    r"(?:-\d{1,3})?(?![A-Z0-9])"
)
_DECOY = re.compile(
    r"(^|\|)((?i:decoy[_:|]|reverse_|rev(__|\||_sp\||_tr\|))|REV_(?=[A-Z]\d)|DEC_)|_REVERSED$"
)
_RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)


@functools.lru_cache(maxsize=1 << 14)
def is_decoy(name: str) -> bool:
    """Say whether a protein's name marks it as a decoy of a database search."""
    return bool(_DECOY.search(first_word(name)))


def target_of(name: str) -> str:
    """Return what a protein and its decoy have in common: the accession, or else the name."""
    unmarked = _DECOY.sub(lambda mark: mark[1] or "", first_word(name))
    return [*identifiers(unmarked), unmarked.partition("|")[0]][0]


def composed(name: str) -> str:
    """Spell accents one way. macOS and some editors store "é" as "e" and a separate accent."""
    return unicodedata.normalize("NFC", name)


def fold(name: str) -> str:
    """Return what to compare a name by where case does not count."""
    return composed(composed(name).casefold())


def gene_name(header: str) -> str:
    """Return the gene of a UniProt FASTA header, as in GN=HBA1, or ""."""
    found = re.search(r"\sGN=(\S+)", header)
    return found[1] if found else ""


def first_word(name: str) -> str:
    """Return a FASTA header's first word, which is its record's name."""
    return next(iter(name.lstrip(">").split()), name)


def identifiers(name: str) -> list[str]:
    """Return the accession and entry name of one such as sp|P69905|HBA_HUMAN, or else nothing."""
    word = first_word(name)
    return list(filter(None, word.split("|")[1:])) if re.match(r"\w{2,3}\|", word) else []


def short_names(names: Iterable[str]) -> dict[str, str]:
    """Shorten "sp|P69905|HBA_HUMAN Hemoglobin" to HBA_HUMAN, and other names to their first words.

    Names that share their first word, as "Histone H3" and "Histone H4" do, are kept whole.
    """
    words = {name: first_word(name) for name in names}
    uses = Counter(words.values())
    return {
        name: [word if uses[word] == 1 else name, *identifiers(name)][-1]
        for name, word in words.items()
    }


def safe_stems(names: list[str], unnamed: str = "chain") -> list[str]:
    """Make each name safe as a file's stem, and distinct even where case does not count."""
    stems: dict[str, str] = {}
    copies = Counter[str]()
    for name in names:
        stem = base = re.sub(r"[^A-Za-z0-9-]+", "_", name)[:60].strip("_-") or unnamed
        while stem.lower() in stems or _RESERVED_ON_WINDOWS.fullmatch(stem):
            copies[base.lower()] += 1
            stem = f"{base}_{copies[base.lower()] + 1}"
        stems[stem.lower()] = stem
    return list(stems.values())
