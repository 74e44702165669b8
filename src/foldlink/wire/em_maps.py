"""An EM map, and the maps of a result, to and from messages."""

from foldlink.core.em_map import EmMapFiles
from foldlink.formats.em_maps.reader import MapFile
from foldlink.options.declarations import Options
from foldlink.plan.em_maps import PlannedMap, plan_map
from foldlink.v1 import assembly_pb2, em_map_pb2
from foldlink.v1.common_pb2 import Input
from foldlink.wire.chains import Artifacts
from foldlink.wire.specs import FileSource

MapRequest = assembly_pb2.AssembleComplexRequest | assembly_pb2.RankModelsRequest


def add_em_map(request: MapRequest, planned: PlannedMap | None, store: Artifacts) -> None:
    """Store a job's cropped map, if it has one, and name it in a request to the assembly tier."""
    if planned:
        artifact = store.put(planned.file.data).name
        request.em_map.CopyFrom(Input(filename=planned.density.name, artifact=artifact))
        request.resolution = planned.density.resolution


def decode_em_map(request: MapRequest, store: FileSource) -> PlannedMap | None:
    """Fetch and read any map of a request. A whole one is cropped as a client would crop it."""
    if not request.HasField("em_map"):
        return None
    resolution = request.resolution if request.HasField("resolution") else None
    file = MapFile.of(store.read(request.em_map, "em_map"))
    return plan_map(Options(em_map=file, resolution=resolution))


def encode_map_files(files: EmMapFiles | None, store: Artifacts) -> em_map_pb2.EmMapFiles | None:
    """Store the maps of an answer, if it has any."""
    return files and em_map_pb2.EmMapFiles(
        used=store.put(files.used), unexplained=store.put(files.unexplained)
    )


def decode_map_files(result: assembly_pb2.AssemblyResult, store: Artifacts) -> EmMapFiles | None:
    """Fetch the maps of an answer, if it has any."""
    if not result.HasField("em_map_files"):
        return None
    files = result.em_map_files
    return EmMapFiles(store.get(files.used.name), store.get(files.unexplained.name))
