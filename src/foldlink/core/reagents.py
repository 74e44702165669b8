"""Crosslinking reagents: how far they reach and what they react with."""

import functools
import re
from typing import NamedTuple

# One-letter codes, the usual ones in upper case; "^" is the N-terminus and "$" the C-terminus.
_AMINE, _ACID, _ANY = "K^sty", "DE$", ""


class Reagent(NamedTuple):
    name: str
    bound: float  # Å between Cα atoms. docs/crosslinks.md gives the evidence for each.
    first: str
    second: str

    def links(self, first: str, second: str) -> bool:
        """Say whether it can join two residues, each given as its letter and any terminus."""

        def fits(residue: str, targets: str) -> bool:
            return not targets or "X" in residue or bool(set(residue) & set(targets.upper()))

        orders = (first, second), (second, first)
        return any(fits(a, self.first) and fits(b, self.second) for a, b in orders)


REAGENTS = (
    *(Reagent(name, 30.0, _AMINE, _AMINE) for name in ("DSS", "BS3", "DSSO", "DSBU")),
    Reagent("DSG", 26.0, _AMINE, _AMINE),
    Reagent("EDC", 20.0, _AMINE, _ACID),
    Reagent("DMTMM", 26.0, _AMINE, _ACID),
    Reagent("ADH", 23.0, _ACID, _ACID),
    Reagent("PDH", 25.0, _ACID, _ACID),
    Reagent("PhoX", 20.0, _AMINE, _AMINE),
    Reagent("SDA", 25.0, _AMINE, _ANY),
    Reagent("photo-Leu", 10.0, "L", _ANY),
)
_SYNONYMS = {"buurbu": "dsbu", "sulfosda": "sda", "edcde": "edc"}
_ISOTOPES = re.compile(r"([-_ /]([dh]\d+|light|heavy))+$")


@functools.lru_cache(maxsize=256)
def find_reagent(name: str) -> Reagent | None:
    word = _plain(_ISOTOPES.sub("", name[:60].lower()))
    return next((r for r in REAGENTS if _plain(r.name) == _SYNONYMS.get(word, word)), None)


def _plain(name: str) -> str:
    return re.sub(r"[-_ ]", "", name.lower())
