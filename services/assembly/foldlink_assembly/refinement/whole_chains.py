"""Putting the subunits' atoms where their domains lie, and rebuilding what is between those."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import gemmi
import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.crosslinks import Link, Site
from foldlink.core.structure import alpha_carbons, amino_acids, from_model, site_of
from foldlink.molecule.cramped_loops import CrampedLoop
from foldlink.molecule.segments import Segment, rebuild_segments
from foldlink_assembly.model.domains import Domain
from foldlink_assembly.model.layout import Layout
from foldlink_assembly.model.stretches import Stretch
from foldlink_assembly.model.transforms import ROTATION, TRANSLATION, apply, compose, relative
from foldlink_assembly.refinement.predicted_segments import lay_stretches

FLEXIBLE_PLDDT = 20.0  # Marks the segments of a predicted subunit.
UNRESOLVED_B_FACTOR = 200.0  # Å²; marks the rebuilt residues of a measured one.


class WholeChains(NamedTuple):
    """A complex with its flexible segments."""

    structure: gemmi.Structure
    unclosed: Sequence[Segment]  # The linkers and loops that could not be closed.
    as_predicted: Mapping[Site, str]  # Flexible residues that a prediction places, and its name.
    cramped: Mapping[Segment, CrampedLoop]  # The loops for which there was no room.


def place_subunits(
    layout: Layout, conformers: Sequence[int], transforms: Mapping[Domain, Floats], frame: Floats
) -> gemmi.Structure:
    """Move every residue with its domain.

    Args:
        layout: It holds the subunits.
        conformers: One for each subunit.
        transforms: The (3, 4) transform of each domain's body.
        frame: (3, 4) the structure is written as it is seen from here.
    """
    moves = {
        domain: compose(transform, layout.body(domain, conformers[domain.subunit]).from_file)
        for domain, transform in transforms.items()
    }
    moves = {domain: relative(frame, move) for domain, move in moves.items()}
    whole = gemmi.Model(1)
    for place, subunit in enumerate(layout.subunits):
        given, domains = subunit.conformers[conformers[place]].structure, layout.domains_of(place)
        model = given[0].clone()
        if len(domains) == 1:
            move = moves[domains[0]]
            rotation, shift = gemmi.Mat33(move[ROTATION].tolist()), gemmi.Vec3(*move[TRANSLATION])
            model.transform_pos_and_adp(gemmi.Transform(rotation, shift))
        else:
            move_of = {site: moves[domain] for domain in domains for site in domain.sites}
            residues = (residue for chain in model for residue in chain)
            for residue, carrier in zip(residues, layout.carriers(place, given), strict=True):
                moved = apply(move_of[carrier], np.array([atom.pos.tolist() for atom in residue]))
                for atom, position in zip(residue, moved.tolist(), strict=True):
                    atom.pos = gemmi.Position(*position)
        for chain in model:
            whole.add_chain(chain)
    return from_model(whole)


def with_flexible_segments(
    layout: Layout,
    structure: gemmi.Structure,
    links: Sequence[Link],
    stretches: Sequence[Stretch],
    rng: np.random.Generator,
    cramped: Mapping[Segment, CrampedLoop] | None = None,
) -> WholeChains:
    """Rebuild the tails, linkers and loops of a placed complex, within their links if possible.

    The predicted `stretches` that fit the complex keep their places, and the rest joins them.
    Loops that were `cramped` in another model keep their shape, if they fit no worse.
    """
    if not layout.segments:
        return WholeChains(structure, (), {}, {})
    ca = alpha_carbons(structure)
    tethers = _tethers(layout, ca, links)
    rigid = {site: position for site, position in ca.items() if site not in layout.flexible}
    laid = lay_stretches(stretches, rigid, links)
    while True:
        placed = {site: residue for one in laid for site, residue in one.residues().items()}
        rebuilt = rebuild_segments(
            structure,
            layout.segments,
            tethers,
            rng,
            b_factor=FLEXIBLE_PLDDT,
            placed=placed,
            cramped=cramped,
        )
        # A whole chain comes before a predicted place.
        broken = {site for segment in rebuilt.unclosed for site in segment.sites}
        joined = [one for one in laid if broken.isdisjoint(one.stretch.segment.sites)]
        if len(joined) == len(laid):
            break
        laid = joined
    measured = {c.name for unit in layout.subunits if not unit.predicted for c in unit.structure[0]}
    unchanged = {site for segment in rebuilt.kept for site in segment.sites}
    given = dict(amino_acids(structure))
    for chain in (chain for chain in rebuilt.structure[0] if chain.name in measured):
        for residue in chain:
            if (site := site_of(chain, residue)) in layout.flexible and residue.get_ca():
                for atom in residue:
                    before = site in unchanged and given[site].find_atom(atom.name, "*")
                    atom.b_iso = before.b_iso if before else UNRESOLVED_B_FACTOR
    sources = {site: one.stretch.source for one in laid for site in one.sure_sites}
    return WholeChains(rebuilt.structure, rebuilt.unclosed, sources, rebuilt.cramped)


def _tethers(
    layout: Layout, ca: Mapping[Site, Floats], links: Sequence[Link]
) -> list[tuple[Site, Site, float]]:
    """Choose for each link on a segment its easiest pair. The easiest links come first."""
    holding, strains = layout.holding(layout.domains), []
    for link in links:
        if not any(site in layout.flexible for pair in link.pairs for site in pair):
            continue
        options = []
        for pair in link.pairs:
            tethers = tuple(tether for tether in link.tethers if tether.site in pair)
            anchored = holding.anchored(link._replace(pairs=(pair,), tethers=tethers))
            if anchored and (length := anchored.length(ca)) is not None:
                options.append((length / anchored.max_distance, (*pair, link.max_distance)))
        strains += [min(options)] if options else []
    return [tether for _, tether in sorted(strains)]
