"""Predicted complexes in a job: reading them, and the subunits that they can supply."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import gemmi
import numpy as np

from foldlink.core.crosslinks import Table
from foldlink.core.errors import InputError
from foldlink.core.limits import (
    MAX_ARCHIVE_ATOMS,
    MAX_PAE_VALUES,
    MAX_PREDICTED_CHAINS,
    MAX_PREDICTIONS,
    require_at_most,
)
from foldlink.core.names import EVERY_NAME
from foldlink.core.structure import ca_trace, from_model
from foldlink.crosslinks.identity import Names, subunits_named
from foldlink.formats.chains import CHAIN_LETTERS
from foldlink.formats.files import InputFile
from foldlink.formats.folders import describe_left_out
from foldlink.formats.plddt import BFactors
from foldlink.formats.predictions import Prediction, read_predictions
from foldlink.molecule.pae import pool_pae
from foldlink.molecule.predicted import InterfaceConfidence, PredictedComplex
from foldlink.molecule.subunits import Chain, Conformer, PlannedSubunit
from foldlink.plan.chain_matching import group_by_protein, protein_chains, stand_ins

_CONTACT_WITHIN = 10.0  # Å between the Cα atoms of the residues whose PAE is an interface's.
_MAX_NAMED = 3


@dataclass(frozen=True, kw_only=True, eq=False)
class ReadModel:
    """A model as it was read.

    Attributes:
        name: Its file, which no other model of the job has.
        file: The input that holds it.
        prediction: Its atoms and its confidence.
        chains: Its protein chains.
    """

    name: str
    file: InputFile
    prediction: Prediction
    chains: list[Chain]

    def rows(self, chain: Chain) -> slice:
        """Return where a chain's residues lie in the model's pLDDT and PAE."""
        start = sum(len(other.residues) for other in self.chains[: self.chains.index(chain)])
        return slice(start, start + len(chain.residues))

    def to_complex(self) -> PredictedComplex:
        """Keep the atoms, what the PAE says of each interface, and a coarse copy of it."""
        return PredictedComplex(
            name=self.name,
            structure=self.prediction.structure,
            has_plddt=self.prediction.plddt is not None,
            interfaces=dict(self._interfaces()),
            unread_confidence=self.prediction.unread_confidence,
            pae=pool_pae(self.prediction.pae),
        )

    def to_subunit(self, chain: Chain, name: str) -> PlannedSubunit:
        """Make a subunit of one chain, which tables and options may call by `name`."""
        whole, rows, model = self.prediction, self.rows(chain), gemmi.Model(1)
        model.add_chain(whole.structure[0][chain.name])
        pae = None if whole.pae is None else whole.pae[rows, rows].copy()
        letter = name if len(name) <= 2 and set(name) <= set(CHAIN_LETTERS) else ""
        own = replace(chain, name=letter, given_name=letter, missing=whole.missing[chain.name])
        return PlannedSubunit(
            name=name,
            kind="structure",
            file=InputFile(name, b"", self.file.field),
            chains=(own,),
            conformers=(Conformer(name=name, structure=from_model(model), pae=pae),),
            predicted=whole.plddt is not None,
            predictor=whole.source,
        )

    def _interfaces(self) -> Iterator[tuple[frozenset[str], InterfaceConfidence]]:
        from scipy.spatial import KDTree  # Slow to import, and most commands never come here.

        whole = self.prediction
        overall = whole.weighted_tm if whole.iptm is None and whole.pae is None else whole.iptm
        if whole.pae is None and overall is None and whole.chain_pair_iptm is None:
            return
        place = {chain.name: k for k, chain in enumerate(whole.structure[0])}
        owners = np.repeat(np.arange(len(self.chains)), [len(c.residues) for c in self.chains])
        near = KDTree(ca_trace(whole.structure)).query_pairs(_CONTACT_WITHIN, output_type="ndarray")
        near = near[owners[near[:, 0]] != owners[near[:, 1]]]
        for pair in np.unique(owners[near], axis=0):
            first, second = (self.chains[k].name for k in pair)
            iptm, pae = overall, None
            if whole.chain_pair_iptm is not None:
                both = whole.chain_pair_iptm[np.ix_(*[[place[first], place[second]]] * 2)]
                mean = float(both[0, 1] + both[1, 0]) / 2
                iptm = mean if np.isfinite(mean) else overall
            if whole.pae is not None:
                ours, theirs = near[(owners[near] == pair).all(axis=1)].T
                pae = float(np.median([whole.pae[ours, theirs], whole.pae[theirs, ours]]))
            yield frozenset((first, second)), InterfaceConfidence(iptm, pae)


def read_models(files: Sequence[InputFile], b_factors: Mapping[str, str]) -> list[ReadModel]:
    """Read every model in some structure files and archives, and give each a name of its own.

    Args:
        files: The inputs.
        b_factors: What B-factors hold. Only the entry for all structures applies.

    Raises:
        InputError: A file is faulty, or they hold too much together.
    """
    found: list[tuple[InputFile, Prediction]] = []
    n_atoms = n_values = 0
    for file in files:
        if file.kind != "structure":
            with file.reading():
                raise InputError("expected models, as PDB, mmCIF, a folder or a zip")
        meaning = BFactors(b_factors.get(EVERY_NAME, BFactors.AUTO))
        own = read_predictions(file, meaning, max_conformers=MAX_PREDICTIONS + 1)
        found += [(file, model) for model in own]
        n_atoms += sum(model.structure[0].count_atom_sites() for model in own)
        n_values += sum(model.pae.size for model in own if model.pae is not None)
        with file.reading():
            require_at_most(len(found), MAX_PREDICTIONS, "or more models in all")
            require_at_most(n_atoms, MAX_ARCHIVE_ATOMS, "or more atoms in all the models")
            require_at_most(n_values, MAX_PAE_VALUES, "or more values of PAE in all the models")
            require_at_most(max(len(m.structure[0]) for m in own), MAX_PREDICTED_CHAINS, "chains")
    counts, seen = Counter(model.name for _, model in found), Counter[str]()
    models = []
    for file, model in found:
        name = model.name
        if counts[name] > 1 and file.is_archive:
            alone = file.filename.endswith(name)  # One model, packed with its confidence files.
            name = file.filename if alone else f"{file.filename.removesuffix('.zip')}/{name}"
        seen[name] += 1
        name += f" ({seen[name]})" * (seen[name] > 1)
        chains = protein_chains(model.structure)
        models.append(ReadModel(name=name, file=file, prediction=model, chains=chains))
    return models


def reading_notices(models: Sequence[ReadModel]) -> list[str]:
    """Say once what the user should know of how the models were read."""
    names = defaultdict(list)
    for model in models:
        for notice in model.prediction.notices:
            names[notice].append(model.name)
        if unread := ", ".join(model.prediction.unread_confidence):
            names[
                f"its confidence may be in {unread}, which is not read, so it is not called "
                "confident. If it is no confidence, move it away."
            ].append(model.name)
    one_of_each_input = {id(model.file): model for model in models}.values()
    return [f"{name_some(some)}: {notice}" for notice, some in names.items()] + [
        f"{model.file.filename}: {notice}"
        for model in one_of_each_input
        for notice in describe_left_out(model.prediction.left_out)
    ]


def name_some(names: Sequence[str]) -> str:
    """Name the first few of some things, and count the others."""
    more = len(names) - _MAX_NAMED
    return ", ".join(names[:_MAX_NAMED]) + f" and {more:,} more" * (more > 0)


def supply_subunits(
    models: Sequence[ReadModel], tables: Sequence[Table]
) -> tuple[dict[PlannedSubunit, int], list[str]]:
    """Make a subunit of each protein in some predictions, from its longest and surest chain.

    Args:
        models: The predictions. If their chain names fit each other, the subunits take those of
            the first.
        tables: The crosslinks, whose proteins' names help to read the names of the files.

    Returns:
        Each subunit with the most copies that any model has of it, and notices.
    """
    protein_of = group_by_protein([model.chains for model in models])
    places = defaultdict(list)
    for model in models:
        for chain in model.chains:
            places[protein_of[chain]].append((model, chain))

    def quality(place: tuple[ReadModel, Chain]) -> tuple[int, float]:
        model, chain = place
        plddt = model.prediction.plddt
        return len(chain.residues), 100.0 if plddt is None else plddt[model.rows(chain)].mean()

    supplied, origins = {}, []
    for own, name in zip(places.values(), _name_proteins(models, places, tables), strict=True):
        # The table's numbers are those of the first model, so the chain must have them too.
        numbers = own[0][1].residues.items()
        alike = [place for place in own if numbers <= place[1].residues.items()]
        model, chain = max(alike, key=quality)
        supplied[model.to_subunit(chain, name)] = max(Counter(m for m, _ in own).values())
        origins.append(f"{name} is chain {chain.name} of {model.name}")
    return supplied, [f"The subunits come from the predictions: {'; '.join(origins)}."]


def _name_proteins(
    models: Sequence[ReadModel],
    places: Mapping[int, Sequence[tuple[ReadModel, Chain]]],
    tables: Sequence[Table],
) -> list[str]:
    """Name each protein by its chain, or where that says nothing, by the files that hold it."""
    letters = [own[0][1].name for own in places.values()]
    if len(set(letters)) == len(letters):
        return letters
    # Predictors call the chains of every pair A and B. A protein's name is then the word that is in
    # the names of exactly those files that hold it, as in "Rpb4_and_Rpb7".
    holders = defaultdict(set)
    for model in models:
        for word in re.findall(r"[^\W_]+", f"{model.file.stem} {model.name}"):
            holders[word].add(model)
    owners = [{model for model, _ in own} for own in places.values()]
    linked = {end.protein for t in tables for row in t.rows for pair in row.pairs for end in pair}
    known = Names((name, name) for name in linked)
    names = []
    for number, own in enumerate(owners, start=1):
        words = [word for word, some in holders.items() if some == own]
        words = [word for word in words if known.find(word)] or words
        is_clear = len(words) == 1 and owners.count(own) == 1
        names.append(words[0] if is_clear else f"protein{number}")
    return names


def proposing_complexes(
    models: Sequence[ReadModel], subunits: Sequence[PlannedSubunit]
) -> tuple[list[PredictedComplex], list[str]]:
    """Keep the predictions that hold two chains of some subunits. Also return notices.

    Raises:
        InputError: None does.
    """
    given = [chain for subunit in subunits for chain in subunit.chains if chain.residues]
    useful, idle = [], []
    for model in models:
        found = [chains for chains in stand_ins(model.chains, given).values() if chains]
        if len(found) > 1 and len(set(itertools.chain(*found))) > 1:
            useful.append(model.to_complex())
        else:
            idle.append(model.name)
    cause = "No two chains of {} have the sequences of subunits in the complex"
    if idle and not useful:
        raise InputError(f"--predicted: {cause.format(name_some(idle))}", field="predicted")
    notice = f"{cause.format(', '.join(idle))}, so no interface is taken from there."
    return useful, [notice] * bool(idle)


def overlap_notices(subunits: Sequence[PlannedSubunit], counted: Collection[str]) -> list[str]:
    """Catch predictions of overlapping parts of a complex that are given as its subunits.

    Args:
        subunits: The job's subunits.
        counted: The names in --copies, by which a user confirms that the chains are all there.

    Raises:
        InputError: Two predicted complexes share some of their proteins.
    """
    predicted = [unit for unit in subunits if unit.structure and unit.predicted and not unit.copy]
    chains = {unit: [chain for chain in unit.chains if chain.residues] for unit in predicted}
    if all(len(own) < 2 for own in chains.values()):
        return []
    protein_of = group_by_protein(list(chains.values()))
    proteins = {unit: Counter(protein_of[chain] for chain in own) for unit, own in chains.items()}
    confirmed, notices = {unit for name in counted for unit in subunits_named(name, predicted)}, []
    for first, second in itertools.combinations(predicted, 2):
        ours, theirs = proteins[first], proteins[second]
        sizes = ours.total(), theirs.total()
        if not ours & theirs or max(sizes) < 2 or {first, second} & confirmed:
            continue
        both = f"{first.file.filename} and {second.file.filename} hold the same protein"
        if ours != theirs and min(sizes) > 1:
            raise InputError(
                f"{both}, which would be in the complex twice. To merge overlapping predictions, "
                "give each with --predicted. If the complex does hold it twice, say so with "
                f"--copies {second.name}=1",
                field="inputs",
            )
        notices.append(
            f"{both}, and so the models have it twice. If they are predictions of one complex, "
            "give them with --predicted, or compare them with `foldlink rank`."
        )
    return notices[:1]
