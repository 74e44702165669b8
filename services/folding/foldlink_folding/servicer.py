"""FoldingService."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import grpc

from foldlink.core.arrays import Floats
from foldlink.core.errors import InputError
from foldlink.core.limits import MAX_DECOYS_PER_CALL, MAX_SEED, require_at_most
from foldlink.core.progress import Progress
from foldlink.formats.coordinates import read_structure, write_mmcif
from foldlink.formats.fasta import read_one_sequence
from foldlink.formats.npz import read_geometry
from foldlink.runtime.messages import provenance
from foldlink.runtime.server import Host
from foldlink.runtime.slots import Slots
from foldlink.v1 import common_pb2, folding_pb2, folding_pb2_grpc
from foldlink_folding.backbone import to_structure, to_torsions
from foldlink_folding.protocol import ENGINE, Folder


def register(host: Host) -> str:
    folding_pb2_grpc.add_FoldingServiceServicer_to_server(FoldingServicer(host), host.server)
    return "foldlink.v1.FoldingService"


class FoldingServicer(folding_pb2_grpc.FoldingServiceServicer):
    def __init__(self, host: Host) -> None:
        self._store = host.store
        self._slots = Slots("folding")
        self._cores = ThreadPoolExecutor(host.settings.threads)  # The kernel releases the GIL.

    def FoldDecoys(
        self, request: folding_pb2.FoldDecoysRequest, context: grpc.ServicerContext
    ) -> Iterator[folding_pb2.FoldDecoysResponse]:
        def work(progress: Progress) -> folding_pb2.DecoysResult:
            indices = _decode_range(request)
            fasta = self._store.read(request.sequence, "sequence")
            letters = read_one_sequence(fasta).letters
            npz = self._store.read(request.geometry, "geometry")
            geometry = read_geometry(npz, len(letters))
            folder = Folder(geometry, letters, progress)
            decoys = [
                folding_pb2.Decoy(
                    index=decoy.index,
                    structure=self._put(letters, decoy.atoms),
                    energy=decoy.energy,
                    cutoff=decoy.cutoff,
                    schedule=decoy.schedule,
                )
                for decoy in folder.fold_range(indices, request.seed, self._cores)
            ]
            return folding_pb2.DecoysResult(
                decoys=decoys,
                contact_probability=geometry.contact_probability(),
                provenance=provenance(ENGINE, [npz, fasta], seed=request.seed),
            )

        return self._slots.stream(context, folding_pb2.FoldDecoysResponse, work)

    def RelaxStructure(
        self, request: folding_pb2.RelaxStructureRequest, context: grpc.ServicerContext
    ) -> Iterator[folding_pb2.RelaxStructureResponse]:
        def work(progress: Progress) -> folding_pb2.RelaxResult:
            model = self._store.read(request.structure, "structure")
            structure = read_structure(model)
            with model.reading():
                sequence, torsions = to_torsions(structure)
            npz = self._store.read(request.geometry, "geometry")
            progress.report("relaxing")
            folder = Folder(read_geometry(npz, len(torsions)), sequence.letters, progress)
            atoms, energy = folder.relax(torsions)
            return folding_pb2.RelaxResult(
                structure=self._put(sequence.letters, atoms),
                energy=energy,
                provenance=provenance(ENGINE, [npz, model]),
            )

        return self._slots.stream(context, folding_pb2.RelaxStructureResponse, work)

    def _put(self, letters: str, atoms: Floats) -> common_pb2.Artifact:
        return self._store.put(write_mmcif(to_structure(letters, atoms)))


def _decode_range(request: folding_pb2.FoldDecoysRequest) -> range:
    if not request.count:
        raise InputError("count must be at least 1", field="count")
    require_at_most(request.count, MAX_DECOYS_PER_CALL, "decoys", field="count")
    indices = range(request.first_index, request.first_index + request.count)
    require_at_most(indices[-1], MAX_SEED, "as the last index", field="first_index")
    return indices
