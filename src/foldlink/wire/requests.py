"""The requests that a client makes, from plain values."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from foldlink.core.errors import blame
from foldlink.formats.files import InputFile
from foldlink.options.declarations import Options, options_of
from foldlink.options.kinds import ByName, Text
from foldlink.v1 import assembly_pb2, folding_pb2, inference_pb2, job_pb2, msa_pb2
from foldlink.wire.enums import to_enum
from foldlink.wire.specs import Send, encode_options, encode_spec

_JOBS_PER_PAGE = 500


def job_request(
    *, request_id: str = "", name: str = "", labels: Mapping[str, str] | None, priority: str
) -> job_pb2.CreateJobRequest:
    """Make a request to queue a job, but for its spec."""
    return job_pb2.CreateJobRequest(
        request_id=Text().check(request_id),
        display_name=Text().check(name),
        labels=_labels(labels),
        priority=to_enum(job_pb2.Priority, priority),
    )


def check_request(inputs: list[InputFile], options: Options, send: Send) -> job_pb2.CheckJobRequest:
    """Make a request to read and map a job's files."""
    return job_pb2.CheckJobRequest(spec=encode_spec(inputs, options, send))


def list_request(
    states: Iterable[str], labels: Mapping[str, str] | None, min_end_time: datetime | None
) -> job_pb2.ListJobsRequest:
    """Make a request for the first page of a list of jobs."""
    words = [states] if isinstance(states, str) else states
    request = job_pb2.ListJobsRequest(
        page_size=_JOBS_PER_PAGE,
        states=[to_enum(job_pb2.JobState, word) for word in words],
        labels=_labels(labels),
    )
    if min_end_time:
        # A time without a zone is local in Python, but protobuf would take it for UTC.
        request.min_end_time.FromDatetime(min_end_time.astimezone())
    return request


def search_request(query: InputFile, options: Options, send: Send) -> msa_pb2.BuildAlignmentRequest:
    """Make a request for the homologues of one sequence."""
    request = msa_pb2.BuildAlignmentRequest(query=send(query))
    encode_options(request, options, options_of("search"), send)
    return request


def geometry_request(
    alignment: InputFile, candidates: list[InputFile], options: Options, send: Send
) -> inference_pb2.PredictGeometryRequest:
    """Make a request for the geometry of an alignment whose first row is the query."""
    request = inference_pb2.PredictGeometryRequest(
        alignment=send(alignment), candidates=map(send, candidates)
    )
    # The client has already used these two on the alignment.
    declared = [o for o in options_of("geometry") if o.name not in ("query", "single_sequence")]
    encode_options(request, options, declared, send)
    return request


def restraints_request(
    geometry: InputFile, chain: InputFile, options: Options, send: Send
) -> folding_pb2.ExportRestraintsRequest:
    """Make a request for a chain's Rosetta constraint file."""
    request = folding_pb2.ExportRestraintsRequest(geometry=send(geometry), sequence=send(chain))
    encode_options(request, options, options_of("restraints"), send)
    return request


def score_request(
    structure: InputFile, options: Options, send: Send
) -> assembly_pb2.ScoreCrosslinksRequest:
    """Make a request to measure crosslinks in a structure."""
    request = assembly_pb2.ScoreCrosslinksRequest(structure=send(structure))
    encode_options(request, options, options_of("score"), send)
    return request


def _labels(labels: Mapping[str, str] | None) -> dict[str, str]:
    with blame("labels", field="labels"):
        return ByName(Text()).check(labels or {})
