"""What the assembly tier needs to know of a subunit that one structure file cannot say."""

from dataclasses import replace

import numpy as np

from foldlink.core.crosslinks import ResidueId, Site
from foldlink.core.errors import InputError
from foldlink.core.limits import MAX_ATOMS, MAX_BODIES, MAX_SEARCHED_CONFORMERS, require_at_most
from foldlink.core.splits import MIN_ORIENTED_RESIDUES, Split, stretches
from foldlink.core.structure import alpha_carbons, with_chain_names
from foldlink.formats.coordinates import read_structure
from foldlink.formats.modelcif import write_modelcif
from foldlink.molecule.subunits import Conformer, PlannedSubunit
from foldlink.v1 import assembly_pb2
from foldlink.v1.common_pb2 import Input
from foldlink.wire.chains import Artifacts
from foldlink.wire.links import decode_site, encode_pair
from foldlink.wire.specs import FileSource


def encode_subunit(
    subunit: PlannedSubunit, filename: str, store: Artifacts
) -> tuple[Input, assembly_pb2.SubunitDetails]:
    """Store a subunit's conformers as ModelCIF.

    Returns:
        The first conformer as a file of the given name, and all else.
    """
    scored = [chain.name for chain in subunit.chains if subunit.predicted]
    first, *others = (
        Input(filename=c.name, artifact=store.put(write_modelcif(c.structure, scored, None)).name)
        for c in subunit.conformers
    )
    details = assembly_pb2.SubunitDetails(
        first_conformer=first.filename if others else "", more_conformers=others
    )
    for chain in subunit.chains:
        for (number, code), letter in chain.missing.items():
            details.missing.add(chain=chain.name, number=number, insertion_code=code, letter=letter)
    if any(subunit.conservation.values()):
        details.conservation.extend(subunit.conservation.get(site, 0) for site in subunit.sites)
    if subunit.split:
        details.bodies_by_user = subunit.split.by_user
        for body, row in zip(subunit.split.bodies, subunit.split.as_given, strict=True):
            ranges = [encode_pair(run[0], run[-1]) for run in stretches(body, subunit.sites)]
            details.bodies.add(ranges=ranges, as_given=row.round(4).tolist())
    return Input(filename=filename, artifact=first.artifact), details


def decode_subunit(
    subunit: PlannedSubunit, details: assembly_pb2.SubunitDetails, field: str, store: FileSource
) -> PlannedSubunit:
    """Add the details to a subunit that was read from its first conformer's file.

    Raises:
        InputError: They do not fit that file.
    """
    require_at_most(1 + len(details.more_conformers), MAX_SEARCHED_CONFORMERS, "conformers")
    require_at_most(len(details.missing), MAX_ATOMS, "missing residues")
    conformers = [replace(subunit.conformers[0], name=details.first_conformer)]
    for place, given in enumerate(details.more_conformers):
        file = store.read(given, f"{field}.more_conformers[{place}]")
        structure = read_structure(file)
        if tuple(alpha_carbons(structure)) != subunit.sites:
            raise InputError(f"{file.filename} has other residues than the first conformer")
        labelled = with_chain_names(structure, [chain.name for chain in structure[0]])
        conformers.append(Conformer(name=file.filename, structure=labelled))
    missing: dict[str, dict[ResidueId, str]] = {chain.name: {} for chain in subunit.chains}
    resolved = set(subunit.sites)
    for entry in details.missing:
        site = Site(entry.chain, ResidueId(entry.number, entry.insertion_code))
        if site.chain not in missing or site in resolved or len(entry.letter) != 1:
            raise InputError(f"{site} {entry.letter!r} cannot be a missing residue")
        missing[site.chain][site.residue] = entry.letter
    return replace(
        subunit,
        conformers=tuple(conformers),
        chains=tuple(replace(chain, missing=missing[chain.name]) for chain in subunit.chains),
        split=_decode_split(subunit, details) if details.bodies else None,
        rigid=not details.bodies,
        conservation=_decode_conservation(subunit, details) if details.conservation else {},
    )


def _decode_conservation(
    subunit: PlannedSubunit, details: assembly_pb2.SubunitDetails
) -> dict[Site, float]:
    scores = np.array(details.conservation)
    if len(scores) != len(subunit.sites) or not np.isfinite(scores).all():
        raise InputError(f"conservation needs a number for each of {len(subunit.sites)} residues")
    return dict(zip(subunit.sites, scores.tolist(), strict=True))


def _decode_split(subunit: PlannedSubunit, details: assembly_pb2.SubunitDetails) -> Split:
    require_at_most(len(details.bodies), MAX_BODIES, "rigid bodies")
    places = {site: place for place, site in enumerate(subunit.sites)}
    taken: set[int] = set()
    bodies = []
    for body in details.bodies:
        members: list[int] = []
        for ends in body.ranges:
            first, last = decode_site(ends.first), decode_site(ends.second)
            if first not in places or last not in places:
                raise InputError(f"the subunit has no range {first} to {last}")
            span = range(places[first], places[last] + 1)
            if not taken.isdisjoint(span):
                raise InputError(f"the range {first} to {last} overlaps another")
            taken.update(span)
            members += span
        bodies.append(tuple(subunit.sites[place] for place in sorted(members)))
        if len(bodies[-1]) < min(MIN_ORIENTED_RESIDUES, len(places)):
            raise InputError(f"a rigid body has fewer than {MIN_ORIENTED_RESIDUES} residues")
        if len(body.as_given) != len(details.bodies) or not all(0 <= p <= 1 for p in body.as_given):
            raise InputError("as_given needs a probability for each body")
    as_given = np.array([list(body.as_given) for body in details.bodies])
    return Split(bodies=tuple(bodies), as_given=as_given, by_user=details.bodies_by_user)
