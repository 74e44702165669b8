"""Models of one protein or complex, brought under the same chain names and numbers."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from foldlink.core.crosslinks import Link, ResidueId, Site, Table, Tether
from foldlink.core.errors import InputError
from foldlink.crosslinks.common_links import set_aside_uneven, uneven_residues
from foldlink.crosslinks.identity import Names
from foldlink.crosslinks.mapping import LinkMap, MappedRow, TableOptions, map_crosslinks
from foldlink.crosslinks.notices import mapping_notices, refusal
from foldlink.crosslinks.testability import LinkJudge, set_aside_untestable, untestable_notices
from foldlink.molecule.predicted import PredictedComplex
from foldlink.molecule.subunits import Chain, PlannedSubunit
from foldlink.plan.chain_matching import correspond, group_by_protein, relabel, renumbering
from foldlink.plan.precursors import as_parts_of_proteins, with_pieces_joined
from foldlink.plan.predicted import ReadModel, name_some, reading_notices

_MAX_NAMINGS = 8  # The commonest, on each of which the table is tried.


class ModelsToRank(NamedTuple):
    """The parts of a ranking's plan, which are described at `Plan`."""

    subunits: list[PlannedSubunit]
    predictions: list[PredictedComplex]
    crosslinks: LinkMap | None
    notices: list[str]
    refusal: InputError | None


def prepare_ranking(
    read: Sequence[ReadModel], tables: list[Table], options: TableOptions
) -> ModelsToRank:
    """Match the chains of some models, and map the links that all of them can measure.

    Raises:
        InputError: They are not models of one protein or complex.
    """
    whole, joined = with_pieces_joined(read)
    models = ModelSet(whole)
    if difference := models.difference():
        raise difference
    reference = models.as_the_table_names(tables, options)
    subunits, (conformed, relabelled) = models.subunits(reference), models.conformed(reference)
    notices = [*reading_notices(read), *joined, *relabelled]
    if not tables:
        return ModelsToRank(subunits, conformed, None, notices, None)
    uneven = uneven_residues(conformed, list(_copies(subunits)))
    mapped = for_any_copy(map_crosslinks(tables, subunits, options), subunits)
    mapped, subunits = as_parts_of_proteins(mapped, subunits)
    tested = set_aside_untestable(mapped, LinkJudge.of_subunits(subunits, flexible=False))
    tested, set_aside = set_aside_uneven(tested, uneven)
    notices += [*untestable_notices(tested), *set_aside, *mapping_notices(tested, subunits)]
    if len(subunits) == 1 and tested.monolinks():
        notices.append("Mono-links weigh only interfaces, so they do not rank these conformers.")
    error = refusal(mapped, subunits, joined=True)
    return ModelsToRank(subunits, conformed, tested, notices, error)


class ModelSet:
    """Models whose chains are matched to each other's by sequence."""

    def __init__(self, models: Sequence[ReadModel]) -> None:
        self._models = models
        self._protein_of = group_by_protein([model.chains for model in models])

    def difference(self) -> InputError | None:
        """Return why the models are not all of one complex, if they are not."""
        first = self._models[0]
        for model in self._models:
            for one, other in ((model, first), (first, model)):
                theirs = self._by_protein(other)
                for protein, chains in self._by_protein(one).items():
                    if len(chains) > len(theirs[protein]):
                        return InputError(
                            f"{first.name} and {model.name} are not models of one complex: no "
                            f"chain of {other.name} is left to match chain {chains[-1].name} of "
                            f"{one.name}. Rank each complex by itself, or join predictions of "
                            "its parts with `foldlink assemble --predicted`",
                            field=model.file.field,
                        )
        return None

    def as_the_table_names(self, tables: list[Table], options: TableOptions) -> ReadModel:
        """Choose the model whose chain names and residue numbers the tables fit best."""
        named = (e.protein for t in tables for row in t.rows for pair in row.pairs for e in pair)
        proteins, namings = Names((name, name) for name in set(named)), defaultdict(list)
        for model in self._models:
            by_file = bool(proteins.find(model.file.stem))
            namings[frozenset(self._naming(model)), by_file].append(model)
        commonest = sorted(namings.values(), key=len, reverse=True)[:_MAX_NAMINGS]
        candidates = [max(some, key=_n_residues) for some in commonest]
        if len(candidates) == 1 or not tables:
            return candidates[0]
        return max(candidates, key=lambda model: _fit(tables, self.subunits(model), options))

    def subunits(self, reference: ReadModel) -> list[PlannedSubunit]:
        """Make a subunit of each chain of one model, with the residues that any model has."""
        # A table may name a protein by its file, as in `score`.
        subunits, file = [], replace(reference.file, data=b"")
        for protein, copies in self._by_protein(reference).items():
            first, residues = copies[0], dict(copies[0].residues)
            distinct = {
                tuple(chain.residues.items()): chain
                for chain, own in self._protein_of.items()
                if own == protein
            }
            for chain in distinct.values():
                for own, number in renumbering(chain, first).items():
                    residues.setdefault(number, chain.residues[own])
            if len(residues) > len(first.residues):
                residues = dict(sorted(residues.items()))
            subunit = replace(reference.to_subunit(first, first.name), file=file)
            missing = {
                r: code for r, code in subunit.chains[0].missing.items() if r not in residues
            }
            for place, copy in enumerate(copies):
                chain = Chain(
                    name=copy.name, given_name=first.name, residues=residues, missing=missing
                )
                predicted = all(model.prediction.plddt is not None for model in self._models)
                subunits.append(replace(subunit, chains=(chain,), copy=place, predicted=predicted))
        return subunits

    def conformed(self, reference: ReadModel) -> tuple[list[PredictedComplex], list[str]]:
        """Give every model the chain names and numbers of one. No atom moves.

        Returns:
            The models, and a notice if any was changed.
        """
        slots, complexes, changed = self._by_protein(reference), [], []
        for model in self._models:
            names: dict[str, str] = {}
            numbers: dict[str, dict[ResidueId, ResidueId]] = {}
            for protein, chains in self._by_protein(model).items():
                own, wanted = [c.name for c in chains], [c.name for c in slots[protein]]
                names |= dict(zip(own, own if set(own) == set(wanted) else wanted, strict=True))
                numbers |= {chain.name: renumbering(chain, slots[protein][0]) for chain in chains}
            found = model.to_complex()
            renumbered = any(list(own) != list(own.values()) for own in numbers.values())
            if renumbered or list(names) != list(names.values()):
                found = relabel(found, names, numbers)
                changed.append(model.name)
            complexes.append(found)
        notice = (
            f"Chains are named and numbered as in {reference.name}, and the table is read so. "
            f"That changes the labels of {name_some(changed)}."
        )
        return complexes, [notice] * bool(changed)

    def _by_protein(self, model: ReadModel) -> defaultdict[int, list[Chain]]:
        chains = defaultdict(list)
        for chain in model.chains:
            chains[self._protein_of[chain]].append(chain)
        return chains

    def _naming(self, model: ReadModel) -> Iterator[tuple[str, int, int]]:
        """Yield each chain's name, its protein, and how its numbers differ from the first's."""
        for chain in model.chains:
            protein = self._protein_of[chain]
            first = next(other for other, own in self._protein_of.items() if own == protein)
            pairs = correspond(chain, first).residues.items()
            offsets = Counter(ours.number - theirs.number for ours, theirs in pairs)
            yield chain.name, protein, max(offsets, key=offsets.__getitem__, default=0)


def _n_residues(model: ReadModel) -> int:
    return sum(len(chain.residues) for chain in model.chains)


def _fit(
    tables: list[Table], subunits: list[PlannedSubunit], options: TableOptions
) -> tuple[int, int]:
    """Count the rows that map with nothing amiss, and their ends on the commonest amino acid."""
    try:
        mapped = map_crosslinks(tables, subunits, options)
    except InputError:
        return -1, 0
    if refusal(mapped, subunits, joined=True):
        return -1, 0
    chains = {chain.name: chain for subunit in subunits for chain in subunit.chains}
    links = [row.link for row in mapped.rows if row.link and not row.remark]
    ends = (site for link in links for site in link.pairs[0])
    letters = Counter(chains[site.chain].residues.get(site.residue) for site in ends)
    return len(links), max(letters.values(), default=0)


def in_every_copy(sites: Iterable[Site], subunits: Sequence[PlannedSubunit]) -> list[Site]:
    """List some residues in all the copies of their proteins."""
    alike = _copies_of_chains(subunits)
    return sorted({site._replace(chain=name) for site in sites for name in alike[site.chain]})


def _copies(subunits: Sequence[PlannedSubunit]) -> Iterable[list[str]]:
    """Group the names of the chains that are copies of each other."""
    copies = defaultdict(list)
    for chain in (chain for subunit in subunits for chain in subunit.chains):
        copies[chain.given_name].append(chain.name)
    return copies.values()


def _copies_of_chains(subunits: Sequence[PlannedSubunit]) -> dict[str, list[str]]:
    return {name: names for names in _copies(subunits) for name in names}


def for_any_copy(mapped: LinkMap, subunits: Sequence[PlannedSubunit]) -> LinkMap:
    """Let each link join any copies of its proteins, since each model orders those its own way."""
    alike = _copies_of_chains(subunits)
    if not any(subunit.copy for subunit in subunits):
        return mapped

    def widen(link: Link) -> Link:
        kinds = dict.fromkeys(
            (alike[a.chain][0], a.residue, alike[b.chain][0], b.residue, a.chain == b.chain)
            for a, b in link.pairs
        )
        pairs = {
            frozenset(pair): pair
            for first, ours, second, theirs, within in kinds
            for a, b in itertools.product(alike[first], alike[second])
            if (a == b) == within
            for pair in [(Site(a, ours), Site(b, theirs))]
        }
        tethers = dict.fromkeys(
            Tether(
                site._replace(chain=name),
                tuple(one._replace(site=one.site._replace(chain=name)) for one in anchors),
            )
            for site, anchors in link.tethers
            for name in alike[site.chain]
        )
        return link._replace(pairs=tuple(pairs.values()), tethers=tuple(tethers))

    def widen_row(row: MappedRow) -> MappedRow:
        if row.monolink:
            sites = tuple(in_every_copy(row.monolink.sites, subunits))
            return replace(row, monolink=row.monolink._replace(sites=sites))
        return replace(row, link=widen(row.link)) if row.link else row

    return replace(mapped, rows=list(map(widen_row, mapped.rows)))
