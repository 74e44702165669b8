"""Crosslinks and the files that they come with, to and from messages."""

from collections.abc import Sequence
from typing import Protocol

from foldlink.core.crosslinks import Link, Site
from foldlink.core.limits import (
    MAX_OWN_CANDIDATES,
    MAX_SUBUNITS,
    MAX_TABLES,
    MAX_TEXT_BYTES,
    require_at_most,
)
from foldlink.formats.files import InputFile
from foldlink.formats.tables.cells import check_bound, parse_residue
from foldlink.plan.job import Request
from foldlink.v1 import assembly_pb2, crosslinks_pb2, job_pb2
from foldlink.v1.common_pb2 import Input
from foldlink.wire.specs import to_request


class FileSource(Protocol):
    """Whatever fetches the files that a request carries or points to, such as an artifact store."""

    def read(self, message: Input, field: str, /) -> InputFile: ...


def load_request(
    message: job_pb2.JobSpec | assembly_pb2.AssembleComplexRequest, field: str, store: FileSource
) -> Request:
    """Fetch the files of a request whose subunits are in `field`."""
    given: Sequence[Input] = getattr(message, field)
    require_at_most(len(given), MAX_SUBUNITS, "input files", field=field)
    inputs = [store.read(one, f"{field}[{k}]") for k, one in enumerate(given)]
    tables = load_tables(message, store)
    others: Sequence[Input] = getattr(message, "candidates", ())
    require_at_most(len(others), MAX_OWN_CANDIDATES, "candidates", field="candidates")
    candidates = [store.read(one, f"candidates[{k}]") for k, one in enumerate(others)]
    unpacked = 0
    for file in (*inputs, *candidates):
        with file.reading():
            unpacked += len(file.text)
            require_at_most(unpacked, MAX_TEXT_BYTES, "or more bytes of inputs, unpacked,")
    return to_request(
        message, inputs, tables, load_sequences(message.table_options, store), candidates
    )


def load_tables(
    message: job_pb2.JobSpec
    | assembly_pb2.AssembleComplexRequest
    | assembly_pb2.ScoreCrosslinksRequest,
    store: FileSource,
) -> list[InputFile]:
    """Fetch a request's crosslink tables: `crosslinks`, and then `more_crosslinks`."""
    more: Sequence[Input] = getattr(message, "more_crosslinks", ())
    require_at_most(1 + len(more), MAX_TABLES, "crosslink tables", field="more_crosslinks")
    first = [store.read(message.crosslinks, "crosslinks")] if message.HasField("crosslinks") else []
    return [*first, *(store.read(one, f"more_crosslinks[{k}]") for k, one in enumerate(more))]


def load_sequences(options: crosslinks_pb2.TableOptions, store: FileSource) -> InputFile | None:
    if not options.HasField("sequences"):
        return None
    return store.read(options.sequences, "table_options.sequences")


def encode_site(site: Site) -> crosslinks_pb2.Site:
    return crosslinks_pb2.Site(chain=site.chain, residue=str(site.residue))


def decode_site(site: crosslinks_pb2.Site) -> Site:
    return Site(site.chain, parse_residue(site.residue))


def encode_pair(first: Site, second: Site) -> crosslinks_pb2.SitePair:
    return crosslinks_pb2.SitePair(first=encode_site(first), second=encode_site(second))


def encode_link(line: int, link: Link) -> crosslinks_pb2.Link:
    pairs = [encode_pair(*pair) for pair in link.pairs]
    return crosslinks_pb2.Link(
        pairs=pairs, max_distance=link.max_distance, line=line, file=link.file, contact=link.contact
    )


def decode_link(link: crosslinks_pb2.Link) -> tuple[int, Link]:
    pairs = tuple((decode_site(pair.first), decode_site(pair.second)) for pair in link.pairs)
    return link.line, Link(
        pairs, check_bound(link.max_distance), link.contact, link.file, link.line
    )
