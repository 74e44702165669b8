"""The MSA tier's messages."""

from collections.abc import Callable, Mapping

from foldlink.core.search import SearchResult
from foldlink.core.sequence import Alignment
from foldlink.formats.alignments import write_a3m
from foldlink.formats.database import Database, require_database
from foldlink.formats.files import InputFile
from foldlink.v1 import common_pb2, msa_pb2
from foldlink.wire.messages import provenance


def decode_databases(
    request: msa_pb2.BuildAlignmentRequest, offered: Mapping[str, Database]
) -> tuple[Database, Database | None]:
    """Look up a request's main database, and its metagenomic one if it names one.

    Raises:
        NotFoundError: A name is not among those `offered`.
    """
    require_database(request.database, offered, "database")
    if request.metagenomic_database:
        require_database(request.metagenomic_database, offered, "metagenomic_database")
    return offered[request.database], offered.get(request.metagenomic_database)


def encode_search(
    found: SearchResult,
    query_name: str,
    query_file: InputFile,
    put: Callable[[bytes], common_pb2.Artifact],
) -> msa_pb2.AlignmentResult:
    """Store each MSA as a3m, and describe them.

    Args:
        found: What the search returned.
        query_name: The name for each MSA's first sequence.
        query_file: The request's FASTA file, for the provenance.
        put: Stores bytes as an artifact.
    """
    candidates = [
        msa_pb2.CandidateAlignment(
            label=label,
            alignment=put(write_a3m(Alignment((query_name, *msa.names[1:]), msa.rows))),
            rows=msa.depth,
        )
        for label, msa in found.candidates.items()
    ]
    return msa_pb2.AlignmentResult(
        alignment=candidates[0].alignment,
        rows=candidates[0].rows,
        rounds=found.passes,
        notices=found.notices,
        provenance=provenance(found.engine, [query_file]),
        candidates=candidates,
    )


def encode_databases(offered: Mapping[str, Database]) -> msa_pb2.ListDatabasesResponse:
    """Describe a server's databases, under the names that requests use."""
    return msa_pb2.ListDatabasesResponse(
        databases=[
            msa_pb2.Database(name=name, size_bytes=db.size, version=db.version, kind=db.kind)
            for name, db in offered.items()
        ]
    )
