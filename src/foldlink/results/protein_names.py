"""How a result names its chains to a person: by their proteins, with the chain letters second."""

from collections.abc import Iterable, Sequence

from foldlink.core.crosslinks import Site
from foldlink.results.records import SubunitSummary

_MAX_NAMED_RANGES = 6


class ProteinNames:
    """Names for the chains and residues of a result's models."""

    def __init__(self, subunits: Iterable[SubunitSummary]) -> None:
        self._subunits = {chain: unit for unit in subunits for chain in unit.chains}

    def protein(self, chain: str) -> str:
        """Return the name of a chain's protein, such as "HBA": the tables', or else its subunit's.

        A ranked model may have chains of no subunit, such as ligands. They keep their own names.
        """
        unit = self._subunits.get(chain)
        return unit.proteins.get(chain, unit.name) if unit else chain

    def group(self, chain: str) -> str:
        """Return a name that the copies of a protein share, and no other chain of its subunit."""
        is_alone = chain in self._subunits and len(self._subunits[chain].chains) == 1
        return self.protein(chain) if is_alone else self.chain(chain)

    def chain(self, chain: str) -> str:
        """Return a name such as "HBA (A)"."""
        return self.protein(chain) + self._letter(chain)

    def subunit(self, chains: Sequence[str]) -> str:
        """Return a name such as "HBA (A)" or "core (A, B)" for the subunit with these chains."""
        if len(chains) == 1:
            return self.chain(chains[0])
        unit = self._subunits.get(chains[0])
        return f"{unit.name if unit else chains[0]} ({', '.join(chains)})"

    def whole(self, chains: Sequence[str]) -> str:
        """Name a subunit by its protein, if its chains are of one, or else by its own name."""
        proteins = set(map(self.protein, chains))
        return proteins.pop() if len(proteins) == 1 else self._subunits[chains[0]].name

    def site(self, site: Site) -> str:
        """Return a name such as "HBA 127 (A)"."""
        return f"{self.protein(site.chain)} {site.residue}{self._letter(site.chain)}"

    def pair(self, pair: tuple[Site, Site]) -> str:
        """Return a name such as "HBA 127 (A) – HBB 132 (B)"."""
        return " – ".join(map(self.site, pair))

    def ranges(self, written: Iterable[str]) -> str:
        """Name ranges such as "A:5-120" and "A:300-340": "HBA 5-120, 300-340 (A)"."""
        by_chain: dict[str, list[str]] = {}
        for chain, _, numbers in (one.rpartition(":") for one in written):
            by_chain.setdefault(chain, []).append(numbers)
        return "; ".join(
            f"{self.protein(chain)} {', '.join(numbers)}{self._letter(chain)}"
            for chain, numbers in by_chain.items()
        )

    def part(self, written: Sequence[str]) -> str:
        """Name the ranges of a domain in a sentence, which has no room for very many."""
        more = len(written) - _MAX_NAMED_RANGES
        named = self.ranges(written[:_MAX_NAMED_RANGES]).replace("; ", " with ")
        return named + f" and {counted(more, 'more range')}" * (more > 0)

    def _letter(self, chain: str) -> str:
        return "" if self.protein(chain) == chain else f" ({chain})"


def in_words(items: Iterable[object], most: int = 4) -> str:
    """List distinct items as a sentence would: "A, B and C", or "A, B, C and 7 more"."""
    words = list(dict.fromkeys(map(str, items)))
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(number: int, noun: str) -> str:
    """Return "1 link" or "2 links"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"
