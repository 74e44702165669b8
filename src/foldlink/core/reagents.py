"""Crosslinking reagents: how far they reach and what they react with."""

import functools
import re
from typing import NamedTuple

from foldlink.core.errors import InputError

# One-letter codes, the usual ones in upper case; "^" is the N-terminus and "$" the C-terminus.
AMINES, _ACIDS, _ANY = "K^sty", "DE$", ""


class Reagent(NamedTuple):
    """A crosslinker.

    Attributes:
        name: Its usual abbreviation.
        bound: The longest link, Å between Cα atoms. docs/crosslinks.md gives the evidence for each.
        first: The residue types that one end reacts with.
        second: Those of the other end; empty if it takes any.
    """

    name: str
    bound: float
    first: str
    second: str

    def links(self, first: str, second: str) -> bool:
        """Say whether it can join two residues, each given as its letter and any terminus."""
        return (_fits(first, self.first) and _fits(second, self.second)) or (
            _fits(second, self.first) and _fits(first, self.second)
        )


@functools.lru_cache(maxsize=1024)
def _fits(residue: str, targets: str) -> bool:
    return not targets or "X" in residue or bool(set(residue) & set(targets.upper()))


REAGENTS = (
    *(Reagent(name, 30.0, AMINES, AMINES) for name in ("DSS", "BS3", "DSSO", "DSBU")),
    Reagent("DSG", 26.0, AMINES, AMINES),
    Reagent("EDC", 20.0, AMINES, _ACIDS),
    Reagent("DMTMM", 26.0, AMINES, _ACIDS),
    Reagent("ADH", 23.0, _ACIDS, _ACIDS),
    Reagent("PDH", 25.0, _ACIDS, _ACIDS),
    Reagent("PhoX", 20.0, AMINES, AMINES),
    Reagent("SDA", 25.0, AMINES, _ANY),
    Reagent("photo-Leu", 10.0, "L", _ANY),
)
_SYNONYMS = {"buurbu": "dsbu", "sulfosda": "sda", "edcde": "edc"}
_ISOTOPES = re.compile(r"([-_ /]([dh]\d+|light|heavy))+$")


@functools.lru_cache(maxsize=256)
def find_reagent(name: str) -> Reagent | None:
    """Look a reagent up by any usual spelling, with or without an isotope label."""
    word = _plain(_ISOTOPES.sub("", name[:60].lower()))
    return next((r for r in REAGENTS if _plain(r.name) == _SYNONYMS.get(word, word)), None)


def require_reagent(name: str) -> Reagent:
    """As `find_reagent`, but raise an InputError that lists the known ones."""
    if reagent := find_reagent(name):
        return reagent
    choices = f"give --linker ({', '.join(reagent.name for reagent in REAGENTS)})"
    problem = f"the reagent {name!r} is unknown" if name else "the link has no bound"
    raise InputError(f"{problem}. Add a max_distance column, or {choices}")


def _plain(name: str) -> str:
    return re.sub(r"[-_ ]", "", name.lower())
