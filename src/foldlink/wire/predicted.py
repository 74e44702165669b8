"""Predicted complexes to and from messages, and the assembly tier's call that ranks them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from foldlink.core.crosslinks import Link, Site
from foldlink.core.em_map import EmMap
from foldlink.core.errors import InputError, blame
from foldlink.core.footprints import Footprints
from foldlink.core.limits import (
    MAX_ARCHIVE_ATOMS,
    MAX_ASSEMBLY_CANDIDATES,
    MAX_PREDICTED_CHAINS,
    MAX_PREDICTIONS,
    require_at_most,
)
from foldlink.formats.coordinates import read_coordinates, write_mmcif
from foldlink.formats.files import InputFile
from foldlink.molecule.predicted import InterfaceConfidence, PredictedComplex
from foldlink.plan.chain_matching import protein_chains
from foldlink.plan.job import Plan
from foldlink.v1 import assembly_pb2
from foldlink.v1.common_pb2 import Input
from foldlink.wire.chains import Artifacts
from foldlink.wire.em_maps import add_em_map, decode_em_map
from foldlink.wire.footprints import decode_footprints, encode_footprints
from foldlink.wire.links import decode_link, encode_link
from foldlink.wire.specs import FileSource


@dataclass(frozen=True, kw_only=True)
class RankingCall:
    """A RankModelsRequest, read and checked.

    Attributes:
        models: The models.
        files: The file of each.
        links: The crosslinks.
        footprints: The mono-links and binding sites.
        copies: The names of each protein's chains.
        cleaved: The names of the chains that were cut from each precursor.
        em_map: Any map.
    """

    models: list[PredictedComplex]
    files: list[InputFile]
    links: list[Link]
    footprints: Footprints
    copies: list[list[str]]
    cleaved: list[list[str]]
    em_map: EmMap | None


def encode_predictions(
    predictions: Sequence[PredictedComplex], store: Artifacts
) -> list[assembly_pb2.PredictedComplex]:
    """Store each model's atoms, and describe it."""
    return [
        assembly_pb2.PredictedComplex(
            structure=Input(filename=one.name, artifact=store.put(write_mmcif(one.structure)).name),
            has_plddt=one.has_plddt,
            interfaces=[
                assembly_pb2.InterfaceConfidence(chains=sorted(chains), **stated._asdict())
                for chains, stated in one.interfaces.items()
            ],
            unread_confidence=one.unread_confidence,
        )
        for one in predictions
    ]


def decode_predictions(
    messages: Sequence[assembly_pb2.PredictedComplex], field: str, store: FileSource
) -> tuple[list[PredictedComplex], list[InputFile]]:
    """Fetch and read the models in one field of a request. Also return their files."""
    require_at_most(len(messages), MAX_PREDICTIONS, "models", field=field)
    models, files, n_atoms = [], [], 0
    for place, message in enumerate(messages):
        files.append(file := store.read(message.structure, f"{field}[{place}].structure"))
        structure = read_coordinates(file, max_conformers=1, keep_ions=True).conformers[0]
        n_atoms += structure[0].count_atom_sites()
        with file.reading():
            require_at_most(n_atoms, MAX_ARCHIVE_ATOMS, "or more atoms in all the models")
            require_at_most(len(structure[0]), MAX_PREDICTED_CHAINS, "chains")
        interfaces = {
            frozenset(one.chains): InterfaceConfidence(
                one.iptm if one.HasField("iptm") else None, one.pae if one.HasField("pae") else None
            )
            for one in message.interfaces
        }
        models.append(
            PredictedComplex(
                name=file.filename or file.field,
                structure=structure,
                has_plddt=message.has_plddt,
                interfaces=interfaces,
                unread_confidence=tuple(message.unread_confidence),
            )
        )
    return models, files


def ranking_request(plan: Plan, store: Artifacts) -> assembly_pb2.RankModelsRequest:
    """Give the assembly tier a plan's models, their mapped links and any map."""
    chains = [chain for subunit in plan.subunits for chain in subunit.chains]
    request = assembly_pb2.RankModelsRequest(
        models=encode_predictions(plan.predictions, store),
        links=map(encode_link, plan.restraints()),
        footprints=encode_footprints(plan.footprints),
        chains=[chain.name for chain in chains],
        copy_of={c.name: c.given_name for c in chains if c.name != c.given_name},
        part_of={c.name: unit.chains[0].name for unit in plan.subunits for c in unit.chains[1:]},
    )
    add_em_map(request, plan.planned_map, store)
    return request


def decode_ranking_call(request: assembly_pb2.RankModelsRequest, store: FileSource) -> RankingCall:
    """Read a request's models and links, and check that they name the same chains."""
    names, copies = set(request.chains), dict[str, list[str]]()
    if len(names) < max(len(request.chains), 1):
        raise InputError("name one or more chains, each once", field="chains")
    for name in request.chains:
        copies.setdefault(request.copy_of.get(name, name), []).append(name)
    if not request.models:
        raise InputError("there are no models to rank", field="models")
    models, files = decode_predictions(request.models, "models", store)
    for model, file in zip(models, files, strict=True):
        if (own := {chain.name for chain in protein_chains(model.structure)}) != names:
            with file.reading():
                raise InputError(f"its protein chains are {sorted(own)}, not {sorted(names)}")

    def require_chains(sites: Iterable[Site]) -> None:
        if unknown := {site.chain for site in sites} - names:
            raise InputError(f"the models have no chain {min(unknown)}")

    with blame("links", field="links"):
        links = list(map(decode_link, request.links))
        pairs = [pair for link in links for pair in link.pairs]
        between = sum(first.chain != second.chain for first, second in pairs)
        require_at_most(between, MAX_ASSEMBLY_CANDIDATES, "distinct pairs between chains")
        if not all(link.pairs for link in links):
            raise InputError("each needs at least one pair")
        require_chains(site for pair in pairs for site in pair)
    planned = decode_em_map(request, store)
    return RankingCall(
        models=models,
        files=files,
        links=links,
        footprints=decode_footprints(request.footprints, require_chains),
        copies=list(copies.values()),
        cleaved=_decode_parts(request, copies.values()),
        em_map=planned.density if planned else None,
    )


def _decode_parts(
    request: assembly_pb2.RankModelsRequest, copies: Iterable[list[str]]
) -> list[list[str]]:
    """List the chains of each precursor that was cut."""
    firsts, single = set(request.part_of.values()), {own[0] for own in copies if len(own) == 1}
    if not firsts.isdisjoint(request.part_of) or not single >= {*firsts, *request.part_of}:
        cause = "each must name two chains that have no copies, and the second is no further part"
        raise InputError(cause, field="part_of")
    return [
        [name for name in request.chains if first in (name, request.part_of.get(name))]
        for first in sorted(firsts)
    ]
