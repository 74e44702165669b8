"""FoldingService."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.effort import PEERS
from foldlink.core.engines import installed_engines, require_engine
from foldlink.core.errors import InputError
from foldlink.core.limits import (
    MAX_DECOYS_PER_CALL,
    MAX_MODELS,
    MAX_SEED,
    MAX_TABLE_ROWS,
    require_at_most,
)
from foldlink.core.machine import memory_bytes
from foldlink.core.progress import Progress
from foldlink.formats.coordinates import read_structure, write_mmcif
from foldlink.formats.fasta import read_one_sequence
from foldlink.formats.files import InputFile
from foldlink.formats.npz import read_geometry
from foldlink.plan.estimate import folding_bytes, require_memory
from foldlink.runtime.artifacts import ArtifactStore
from foldlink.runtime.host import Host
from foldlink.runtime.slots import Slots
from foldlink.v1 import common_pb2, folding_pb2, folding_pb2_grpc
from foldlink.wire.messages import decode_engine, decode_restraints, list_engines, provenance
from foldlink_folding import confidence
from foldlink_folding.built_in import BuiltIn
from foldlink_folding.constraints import full_atom_constraints
from foldlink_folding.models import read_backbone, to_structure
from foldlink_folding.protocol import Engine, Target, recipe, side_by_side
from foldlink_folding.restraints import build_restraints
from foldlink_folding.rosetta import Rosetta

Request = (
    folding_pb2.FoldDecoysRequest
    | folding_pb2.RelaxStructureRequest
    | folding_pb2.ExportRestraintsRequest
)


def register(host: Host) -> str:
    folding_pb2_grpc.add_FoldingServiceServicer_to_server(FoldingServicer(host), host.server)
    return "foldlink.v1.FoldingService"


class FoldingServicer(folding_pb2_grpc.FoldingServiceServicer):
    def __init__(self, host: Host) -> None:
        self._host = host
        self._slots = Slots(host, "folding")
        self._cores = ThreadPoolExecutor(host.settings.threads)  # The engines release the GIL.

    def FoldDecoys(
        self, request: folding_pb2.FoldDecoysRequest, context: grpc.ServicerContext
    ) -> Iterator[folding_pb2.FoldDecoysResponse]:
        def work(store: ArtifactStore, progress: Progress) -> folding_pb2.DecoysResult:
            indices, kind = _decode_range(request), _engine_kind(request.engine)
            fasta = store.read(request.sequence, "sequence")
            target, npz = self._target(store, request, read_one_sequence(fasta).residues)
            engine = kind(target, progress)

            def fold(index: int) -> folding_pb2.Decoy:
                decoy, (cutoff, schedule) = engine.fold(index, request.seed), recipe(index)
                return folding_pb2.Decoy(
                    index=index,
                    structure=_put(store, target.letters, decoy.backbone),
                    energy=decoy.energy,
                    cutoff=cutoff,
                    schedule=schedule,
                )

            decoys = side_by_side(fold, indices, self._cores, progress, "folding")
            return folding_pb2.DecoysResult(
                decoys=sorted(decoys, key=lambda decoy: decoy.energy),
                contact_probability=target.geometry.contact_probability(),
                maps=store.put(target.geometry.maps().astype("<f2").tobytes()),
                provenance=provenance(engine.name, [npz, fasta], seed=request.seed),
            )

        return self._slots.stream(context, folding_pb2.FoldDecoysResponse, work)

    def RelaxStructure(
        self, request: folding_pb2.RelaxStructureRequest, context: grpc.ServicerContext
    ) -> Iterator[folding_pb2.RelaxStructureResponse]:
        def work(store: ArtifactStore, progress: Progress) -> folding_pb2.RelaxResult:
            kind = _engine_kind(request.engine)
            letters, backbones, files = _read_chains(store, request)
            target, npz = self._target(store, request, letters)
            engine = kind(target, progress)
            starts, peers = files[: len(request.structures)], files[len(request.structures) :]
            traces = {file.digest: backbones[file.digest][:, 1] for file in peers}
            if len(traces) < 2:
                quick = BuiltIn(target, progress)
                traces = {str(k): quick.fold(k, request.seed).backbone[:, 1] for k in range(PEERS)}

            def relax(start: InputFile) -> folding_pb2.RelaxedModel:
                model = engine.relax(backbones[start.digest], request.seed)
                judged = confidence.estimate(
                    target.geometry,
                    np.array([residue[:3] for residue in model.residues]),
                    [trace for digest, trace in traces.items() if digest != start.digest],
                )
                return folding_pb2.RelaxedModel(
                    structure=_put(store, letters, model.residues, judged.residues),
                    energy=model.energy,
                    estimated_tm_score=judged.tm_score,
                    agreement=judged.agreement,
                    disulfides=len(model.disulfides),
                )

            models = side_by_side(relax, starts, self._cores, progress, "relaxing")
            made = provenance(engine.name, [npz, *files], seed=request.seed)
            return folding_pb2.RelaxResult(models=models, provenance=made)

        return self._slots.stream(context, folding_pb2.RelaxStructureResponse, work)

    def ExportRestraints(
        self, request: folding_pb2.ExportRestraintsRequest, context: grpc.ServicerContext
    ) -> Iterator[folding_pb2.ExportRestraintsResponse]:
        def work(store: ArtifactStore, progress: Progress) -> folding_pb2.RestraintsResult:
            file = store.read(request.sequence, "sequence")
            if file.kind == "structure":
                letters = _read_chain(file)[0]
            else:
                letters = read_one_sequence(file).residues
            target, npz = self._target(store, request, letters)
            progress.report("writing restraints")
            restraints = build_restraints(target.geometry, target.restraints)
            text = full_atom_constraints(target, restraints)
            return folding_pb2.RestraintsResult(
                constraints=store.put(text),
                count=text.count(b"\n") - 1,
                provenance=provenance("foldlink", [npz, file]),
            )

        return self._slots.stream(context, folding_pb2.ExportRestraintsResponse, work)

    def ListEngines(
        self, request: common_pb2.ListEnginesRequest, context: grpc.ServicerContext
    ) -> common_pb2.ListEnginesResponse:
        return list_engines()

    def _target(
        self, store: ArtifactStore, request: Request, letters: str
    ) -> tuple[Target, InputFile]:
        restraints = decode_restraints(request.restraints)
        links = _decode_links(request.links, len(letters))
        require_memory("folding", folding_bytes(len(letters)), memory_bytes(self._host.settings))
        npz = store.read(request.geometry, "geometry")
        geometry = read_geometry(npz, len(letters))
        return Target(letters=letters, geometry=geometry, restraints=restraints, links=links), npz


def _read_chains(
    store: ArtifactStore, request: folding_pb2.RelaxStructureRequest
) -> tuple[str, dict[str, Floats], list[InputFile]]:
    """Return the sequence, each file's backbone by its digest, and the files."""
    if not request.structures:
        raise InputError("give at least one structure", field="structures")
    files = []
    for field, inputs in (("structures", request.structures), ("peers", request.peers)):
        require_at_most(len(inputs), MAX_MODELS, field, field=field)
        files += [store.read(given, f"{field}[{k}]") for k, given in enumerate(inputs)]
    chains = {file.digest: _read_chain(file) for file in files}
    letters = chains[files[0].digest][0]
    for file in files:
        if chains[file.digest][0] != letters:
            with file.reading():
                raise InputError("its sequence is not that of the first structure")
    return letters, {digest: chain[1] for digest, chain in chains.items()}, files


def _put(
    store: ArtifactStore,
    letters: str,
    residues: Sequence[Floats] | Floats,
    scores: Floats | None = None,
) -> common_pb2.Artifact:
    return store.put(write_mmcif(to_structure(letters, residues, scores)))


def _engine_kind(value: common_pb2.Engine.ValueType) -> Callable[[Target, Progress], Engine]:
    name = decode_engine(value)
    require_engine(name, installed_engines())
    return Rosetta if name == "rosetta" else BuiltIn


def _read_chain(file: InputFile) -> tuple[str, Floats]:
    structure = read_structure(file)
    with file.reading():
        sequence, backbone = read_backbone(structure)
    return sequence.residues, backbone


def _decode_range(request: folding_pb2.FoldDecoysRequest) -> range:
    if not request.count:
        raise InputError("count must be at least 1", field="count")
    require_at_most(request.count, MAX_DECOYS_PER_CALL, "decoys", field="count")
    indices = range(request.first_index, request.first_index + request.count)
    require_at_most(indices[-1], MAX_SEED, "as the last index", field="first_index")
    return indices


def _decode_links(links: Sequence[folding_pb2.ChainLink], length: int) -> Floats:
    require_at_most(len(links), MAX_TABLE_ROWS, "links", field="links")
    for k, link in enumerate(links):
        ends = {link.residue1, link.residue2}
        if len(ends) < 2 or not all(1 <= end <= length for end in ends):
            raise InputError(f"a link needs two residues from 1 to {length}", field=f"links[{k}]")
        if not 0 < link.max_distance < np.inf:
            raise InputError("a link needs a max_distance above 0", field=f"links[{k}]")
    rows = [(link.residue1 - 1, link.residue2 - 1, link.max_distance) for link in links]
    return np.array(rows, float).reshape(-1, 3)
