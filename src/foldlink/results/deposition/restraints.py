"""A result's crosslinks and contacts as restraints, each with its fit to the models."""

import itertools
import math
import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import ihm
import ihm.cross_linkers
import ihm.dataset
import ihm.dumper
import ihm.location
import ihm.restraint
import numpy as np
from scipy.spatial.distance import cdist

from foldlink.core.arrays import Floats
from foldlink.core.assembly import MeasuredLink
from foldlink.core.crosslinks import Site, is_satisfied
from foldlink.core.reagents import find_reagent
from foldlink.crosslinks.rows import Fate
from foldlink.results.deposition.link_table import Pair, SavedLink
from foldlink.results.deposition.metadata import CrosslinkMetadata, to_ascii
from foldlink.results.deposition.molecules import Molecules

_LOCATIONS = {
    "PRIDE": ihm.location.PRIDELocation,
    "ProteomeXchange": ihm.location.ProteomeXchangeLocation,
    "MassIVE": ihm.location.MassIVELocation,
    "jPOST": ihm.location.JPOSTLocation,
    "iProX": ihm.location.IProXLocation,
    "ProXL": ihm.location.ProXLLocation,
}
# The dictionary allows only certain names for a reagent, and any other is "Other". python-ihm knows
# the chemistry of some.
_DESCRIPTORS = {
    one.auth_name.lower(): one
    for one in (
        *map(ihm.ChemDescriptor, ("ADH", "PDH", "DMTMM", "EGS", "BS2G", "DST", "BSP", "DSA")),
        *map(ihm.ChemDescriptor, ("sulfo-SDA", "sulfo-SMCC", "LCSDA", "CDI", "KArGO", "BrEtY")),
        *(one for one in vars(ihm.cross_linkers).values() if isinstance(one, ihm.ChemDescriptor)),
    )
} | {
    "phox": ihm.cross_linkers.phoX,
    "tbu-phox": ihm.cross_linkers.tbuphoX,
    "photo-leu": ihm.cross_linkers.photo_leucine,
}


class _Nearest(NamedTuple):
    """The copies between which two residues are nearest in a model, and their Cα distance, Å."""

    distance: float
    pair: Pair


class Crosslinks:
    """A result's links, as IHMCIF's tables of them.

    python-ihm's own writer is not used for these. It merges rows that name the same two residues,
    which loses a link that shares a candidate or its anchors with another.

    Attributes:
        dataset: The crosslinking-MS data.
        reagents: The descriptor of each reagent, by its name in lower case.
        notices: What the depositor should know of how the links are written.
    """

    def __init__(
        self,
        links: Sequence[SavedLink],
        fates: Mapping[str, int],
        molecules: Molecules,
        alpha_carbons: Sequence[Mapping[Site, Floats]],
        given: CrosslinkMetadata,
    ):
        self._links, self._molecules, self._alpha_carbons = links, molecules, alpha_carbons
        location = _LOCATIONS[given.database](given.accession) if given.accession else None
        self.dataset = ihm.dataset.CXMSDataset(location)
        used = (Fate.USED, Fate.WITHIN, Fate.MONOLINK)
        unused = ", ".join(f"{n} ({x})" for x, n in fates.items() if x not in used)
        sentences = [f"Rows that were not used: {unused}."] * bool(unused)
        if monolinks := fates.get(Fate.MONOLINK):
            sentences.append(f"Mono-links, which IHMCIF has no table for: {monolinks}.")
        self.dataset.details = " ".join(sentences) or None
        self.reagents: dict[str, Any] = {}
        self._linkers = [self._linker(to_ascii(x.reagent) or given.reagent or "") for x in links]
        self.notices = list(self._notices(fates))

    def dumper(self, ensembles: Mapping[str, Any]) -> Any:
        """Return what python-ihm calls to write the tables, once it has numbered all else.

        Args:
            ensembles: Those of all the models, in order, by the names of their states.
        """
        tables = self._tables

        class Dumper(ihm.dumper.Dumper):  # type: ignore[misc]
            def dump(self, system: Any, writer: Any) -> None:
                for category, rows in tables(ensembles).items():
                    with writer.loop(category, list(rows[0])) as loop:
                        for row in rows:
                            loop.write(**row)

        return Dumper()

    def _linker(self, name: str) -> Any:
        if name.lower() not in _DESCRIPTORS and (reagent := find_reagent(name)):
            name = reagent.name
        other = ihm.ChemDescriptor("Other", common_name=name or None)
        return self.reagents.setdefault(name.lower(), _DESCRIPTORS.get(name.lower(), other))

    def _notices(self, fates: Mapping[str, int]) -> Iterator[str]:
        if anchored := sum(link.anchors is not None for link in self._links):
            yield (
                f"{anchored} of {len(self._links)} links end on a residue that has no atoms in "
                "model 1. So that PDB-IHM's validation can measure them, each is restrained "
                "between its anchors, with its widened bound."
            )
        mapped = (Fate.USED, Fate.WITHIN, Fate.UNTESTABLE, Fate.UNRESOLVED)
        if without := sum(fates.get(fate, 0) for fate in mapped) - len(self._links):
            yield (
                f"{without} row(s) end on a residue with no atoms and no anchor near enough. They "
                "have no form that PDB-IHM can measure, and are only counted."
            )
        if lost := sum(link.lost_candidates for link in self._links):
            yield (
                f"{lost} link(s) have several candidate sites, and the release that wrote this "
                "folder saved only the nearest. Run the job again to deposit them all."
            )
        if "" in self.reagents:
            yield "Some links name no reagent: give crosslinks.reagent."

    def _tables(self, ensembles: Mapping[str, Any]) -> dict[str, list[dict[str, Any]]]:
        """List each link's candidates as one group, and restrain those that are nearest."""
        tables: dict[str, list[dict[str, Any]]] = defaultdict(list)

        def add(table: str, **row: Any) -> int:
            rows = tables[f"_ihm_cross_link_{table}"]
            rows.append({"id": len(rows) + 1, **row})
            return len(rows)

        for group, (link, linker) in enumerate(zip(self._links, self._linkers, strict=True), 1):
            restraints = list(self._restraints(link))
            listed: dict[object, int] = {}
            own = [(pair, False) for pair in link.candidates]
            for pair, is_anchored in [*own, *((pair, flag) for pair, flag, _ in restraints)]:
                ends = self._ends(pair)
                if ends and (key := (is_anchored, *ends.values())) not in listed:
                    about = "Not crosslinked, but the anchors of " * is_anchored + link.as_given
                    listed[key] = add(
                        "list",
                        group_id=group,
                        **ends,
                        linker_chem_comp_descriptor_id=linker._id,
                        linker_type=linker.auth_name,
                        dataset_list_id=self.dataset._id,
                        details=to_ascii(f"{about}; {link.fate}"),
                    )
            for pair, is_anchored, distances in restraints:
                ends, bound = self._ends(pair), link.max_distance + is_anchored * link.slack
                first, second = (self._molecules.residues[site][0] for site in pair)
                is_alone = len(restraints) == len(link.candidates) == 1
                restraint = add(
                    "restraint",
                    group_id=listed[(is_anchored, *ends.values())],
                    **{key: value for key, value in ends.items() if "description" not in key},
                    asym_id_1=first._id,
                    asym_id_2=second._id,
                    restraint_type="upper bound",
                    conditional_crosslink_flag="ALL" if is_alone else "ANY",
                    model_granularity="by-residue",  # Between Cα atoms.
                    distance_threshold=bound,
                )
                in_models = iter(distances)
                for state, ensemble in ensembles.items():
                    in_state = itertools.islice(in_models, len(ensemble.model_group))
                    if lengths := [length for length in in_state if length is not None]:
                        add(
                            "result",
                            restraint_id=restraint,
                            ensemble_id=ensemble._id,
                            model_group_id=ensemble.model_group._id,
                            num_models=len(lengths),
                            distance_threshold=bound,
                            median_distance=statistics.median(lengths),
                            details=_describe_fit(link, lengths, bound, state),
                        )
        return tables

    def _ends(self, pair: Pair) -> dict[str, Any]:
        """Name two residues by their entities. Empty if one has no place in its sequence."""
        ends: dict[str, Any] = {}
        for end, site in enumerate(pair, start=1):
            if site not in self._molecules.residues:
                return {}
            unit, position = self._molecules.residues[site]
            ends |= {
                f"entity_description_{end}": unit.entity.description,
                f"entity_id_{end}": unit.entity._id,
                f"seq_id_{end}": position,
                f"comp_id_{end}": unit.entity.sequence[position - 1].id,
            }
        return ends

    def _restraints(self, link: SavedLink) -> Iterator[tuple[Pair, bool, list[float | None]]]:
        """Yield the pairs that come nearest to satisfying a link in some model.

        PDB-IHM's validation judges each candidate alone, and would count the others as violations.

        Yields:
            The pair, whether it is of anchors, and its distance in each model, Å, or None. With
            copies, that is the distance of the nearest two.
        """
        ways = [(pair, False) for pair in link.candidates]
        ways += [(link.anchors, True)] if link.anchors else []
        measured = [
            [self._nearest(link, pair, ca, is_anchored) for ca in self._alpha_carbons]
            for pair, is_anchored in ways
        ]
        chosen = {}
        for in_model in zip(*measured, strict=True):
            lengths = [
                (found.distance - is_anchored * link.slack, k, found.pair)
                for k, (found, (_, is_anchored)) in enumerate(zip(in_model, ways, strict=True))
                if found
            ]
            if lengths:
                _, k, pair = min(lengths)
                chosen[pair, ways[k][1]] = [one.distance if one else None for one in measured[k]]
        yield from ((pair, is_anchored, found) for (pair, is_anchored), found in chosen.items())

    def _nearest(
        self, link: SavedLink, pair: Pair, ca: Mapping[Site, Floats], is_anchored: bool
    ) -> _Nearest | None:
        firsts, seconds = (
            [
                copy
                for chain in self._molecules.copies(site.chain)
                if (copy := site._replace(chain=chain)) in ca
            ]
            for site in pair
        )
        if not firsts or not seconds:
            return None
        distances = cdist([ca[site] for site in firsts], [ca[site] for site in seconds])
        same_chain = np.equal.outer(*(np.array([s.chain for s in x]) for x in (firsts, seconds)))
        # Two residues of one loop may share an anchor, but no residue is linked to itself.
        ends = link.candidates[0] if is_anchored else pair
        if link.kind == "homomeric" or ends[0].residue == ends[1].residue:
            distances[same_chain] = math.inf
        elif link.kind == "loop":
            distances[~same_chain] = math.inf
        i, j = divmod(int(distances.argmin()), len(seconds))
        found = _Nearest(float(distances[i, j]), (firsts[i], seconds[j]))
        return found if math.isfinite(found.distance) else None


def _describe_fit(link: SavedLink, distances: Sequence[float], bound: float, state: str) -> str:
    satisfied = sum(is_satisfied(distance, bound) for distance in distances)
    details = f"Satisfied in {satisfied} of {len(distances)} models"
    if bound > link.max_distance:
        details += f"; the bound of {link.max_distance:g} angstroms is widened for the tethers"
    if link.states and state not in link.states:
        details += f"; no restraint on this state, but on {', '.join(link.states)}"
    elif link.false_probability and not state:
        details += f"; probability of being false {link.false_probability}"
    return to_ascii(details)


def contact_restraints(links: Sequence[MeasuredLink], molecules: Molecules) -> Iterator[Any]:
    """Describe the contacts that the user asked for, which are the links that no table has."""
    dataset = ihm.dataset.Dataset(None, "Contacts between residues, given by the authors")
    for link in links:
        if not link.line and link.pair:
            places = (molecules.residues[site] for site in link.pair)
            features = (ihm.restraint.ResidueFeature([unit(k, k)]) for unit, k in places)
            bound = ihm.restraint.UpperBoundDistanceRestraint(link.max_distance)
            yield ihm.restraint.DerivedDistanceRestraint(dataset, *features, bound)
