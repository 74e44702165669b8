"""Crosslinks and the files that they come with, to and from messages."""

import re
from typing import Literal

from foldlink.core.crosslinks import Anchor, Link, ResidueId, Site, Support, Tether
from foldlink.core.errors import InputError
from foldlink.core.limits import (
    MAX_PREDICTIONS,
    MAX_SUBUNITS,
    MAX_TEXT_BYTES,
    require_at_most,
)
from foldlink.core.reagents import require_reagent
from foldlink.formats.tables.cells import check_bound, parse_residue
from foldlink.plan.job import Request
from foldlink.v1 import assembly_pb2, crosslinks_pb2, job_pb2
from foldlink.v1.common_pb2 import Input
from foldlink.wire.specs import FileSource, decode_options, to_request


def load_request(
    message: job_pb2.JobSpec
    | assembly_pb2.AssembleComplexRequest
    | assembly_pb2.ScoreCrosslinksRequest,
    field: str,
    store: FileSource,
) -> Request:
    """Check a request's options, and fetch its files.

    Args:
        message: The request.
        field: Its field that holds the subunits: "inputs", "subunits" or "structure".
        store: Fetches files.
    """
    given = getattr(message, field)
    if isinstance(given, Input):
        inputs = [store.read(given, field)]
    else:
        limit = MAX_PREDICTIONS if getattr(message, "rank", False) else MAX_SUBUNITS
        require_at_most(len(given), limit, "input files", field=field)
        inputs = [store.read(one, f"{field}[{k}]") for k, one in enumerate(given)]
    options = decode_options(message, store)
    unpacked = 0
    for file in (*inputs, *options.candidates, *options.homologues, *options.predicted):
        with file.reading():
            unpacked += file.unpacked_size
            require_at_most(unpacked, MAX_TEXT_BYTES, "or more bytes of inputs, unpacked,")
    return to_request(inputs, options)


def load_structures(
    request: assembly_pb2.AssembleComplexRequest | assembly_pb2.ScoreCrosslinksRequest,
    field: str,
    store: FileSource,
) -> Request:
    """As `load_request`, for a request whose inputs must all be structures."""
    given = load_request(request, field, store)
    for file in given.inputs:
        if file.kind != "structure":
            with file.reading():
                raise InputError("expected a PDB or mmCIF file")
    return given


def encode_site(site: Site) -> crosslinks_pb2.Site:
    """Encode a residue of a model."""
    return crosslinks_pb2.Site(chain=site.chain, residue=str(site.residue))


def decode_site(site: crosslinks_pb2.Site) -> Site:
    """Decode a residue of a model, which may be counted from another, as in 54+3."""
    if counted := re.fullmatch(r"(-?\d{1,9})([+-]\d{1,6})", site.residue):
        return Site(site.chain, ResidueId(int(counted[1]), counted[2]))
    return Site(site.chain, parse_residue(site.residue))


def encode_pair(first: Site, second: Site) -> crosslinks_pb2.SitePair:
    """Encode two residues of a model."""
    return crosslinks_pb2.SitePair(first=encode_site(first), second=encode_site(second))


def encode_link(link: Link) -> crosslinks_pb2.Link:
    """Encode a mapped link, with the row that it came from."""
    return crosslinks_pb2.Link(
        pairs=[encode_pair(*pair) for pair in link.pairs],
        max_distance=link.max_distance,
        line=link.line,
        file=link.file,
        contact=link.contact,
        tethers=map(_encode_tether, link.tethers),
        reagent=link.reagent,
        **link.support._asdict(),
    )


def decode_link(link: crosslinks_pb2.Link) -> Link:
    """Decode a mapped link, and check its bound and its tethers."""
    return Link(
        pairs=tuple((decode_site(pair.first), decode_site(pair.second)) for pair in link.pairs),
        max_distance=check_bound(link.max_distance),
        contact=link.contact,
        file=link.file,
        line=link.line,
        tethers=tuple(map(_decode_tether, link.tethers)),
        reagent=decode_reagent(link.reagent),
        support=Support(_share(link, "score_rank"), _share(link, "fdr"), link.spectra or 1),
    )


def decode_reagent(name: str) -> str:
    """Return a reagent's usual name, or refuse an unknown one. It may be empty."""
    return name and require_reagent(name).name


def _share(link: crosslinks_pb2.Link, field: Literal["score_rank", "fdr"]) -> float | None:
    value: float = getattr(link, field)
    if not 0 <= value <= 1:
        raise InputError(f"{field} {value:g} is not a share from 0 to 1")
    return value if link.HasField(field) else None


def _encode_tether(tether: Tether) -> crosslinks_pb2.Tether:
    anchors = [
        crosslinks_pb2.Anchor(site=encode_site(anchor.site), separation=anchor.separation)
        for anchor in tether.anchors
    ]
    return crosslinks_pb2.Tether(site=encode_site(tether.site), anchors=anchors)


def _decode_tether(tether: crosslinks_pb2.Tether) -> Tether:
    site = decode_site(tether.site)
    anchors = [Anchor(decode_site(anchor.site), anchor.separation) for anchor in tether.anchors]
    if not 1 <= len(anchors) <= 2 or any(anchor.site.chain != site.chain for anchor in anchors):
        raise InputError(f"the tether of {site} needs one or two anchors in its chain")
    return Tether(site, tuple(sorted(anchors, key=lambda anchor: anchor.separation)))
