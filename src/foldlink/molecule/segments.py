"""Rebuilding the tails, linkers and loops of a complex whose rigid bodies have been placed."""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import gemmi
import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.crosslinks import ResidueId, Site, is_satisfied
from foldlink.core.errors import InputError
from foldlink.core.structure import from_model, site_of
from foldlink.molecule.coils import build_coil, radius_and_reach
from foldlink.molecule.conformations import C_O, CA_C_O
from foldlink.molecule.cramped_loops import CrampedLoop
from foldlink.molecule.internal import extend, normalized
from foldlink.molecule.kernel.grid import (
    ATOM_COLUMNS,
    MAX_RADIUS,
    empty_grid,
    push_all,
    worst_overlap,
)
from foldlink.molecule.kernel.growth import COIL_STEP, GOAL_COLUMNS, NO_RESIDUE, PARTNER
from foldlink.molecule.residues import (
    AMINO_ACID,
    BACKBONE,
    Atom,
    make_residue,
    residue_names,
    template_name,
)

_CLASH = 0.75  # Å of overlap. Less leaves room for disulfides, metals and a prediction's flaws.
_DEEP_CLASH = 1.5  # Å of overlap that a minimization will not remove.
_TETHER_SHARES = (1.0, 1.0, 0.6, 0.3, 0.0)  # Of a segment's tethers, in one attempt after another.
# Å between atoms of a residue and of the next, if a peptide bond joins them, cis or trans.
_PEPTIDE = {
    (Atom.C, Atom.N): (1.15, 1.55),
    (Atom.CA, Atom.N): (2.2, 2.7),
    (Atom.O, Atom.N): (2.0, 2.5),
    (Atom.C, Atom.CA): (2.2, 2.7),
}
_EASY_RISE = 3.0  # Å for each residue; a tether that needs more is not pursued.
_EXIT = 2.0  # Å past an anchor, where room is kept for the segment that will leave it
_EXIT_REACH = 3  # Residues of that segment, which may enter that room.
_CHAIN_BREAK = 10  # Between the serial numbers of residues that are not bonded.
_MAX_ATOMS = max(len(acid.atoms) for acid in AMINO_ACID.values()) + 1


@dataclass(frozen=True, kw_only=True)
class Segment:
    """A tail, a linker or a loop. The residues beside it in its chain are its anchors.

    Attributes:
        chain: The chain's name in the structure.
        residues: All residues between its anchors, in order, whether the structure has them or not.
        sequence: Their one-letter codes.
    """

    chain: str
    residues: tuple[ResidueId, ...]
    sequence: str

    def __post_init__(self) -> None:
        if not 0 < len(self.residues) == len(self.sequence):
            raise InputError(
                f"a segment of chain {self.chain} has {len(self.residues)} residues and a sequence "
                f"of {len(self.sequence)}"
            )

    def __str__(self) -> str:
        return f"{self.chain}:{self.residues[0]}-{self.residues[-1]}"

    @functools.cached_property
    def sites(self) -> tuple[Site, ...]:
        """Its residues, as sites."""
        return tuple(Site(self.chain, residue) for residue in self.residues)


class Tether(NamedTuple):
    """A crosslink with an end on a segment."""

    first: Site
    second: Site
    max_distance: float  # Å between the Cα atoms


@dataclass(frozen=True, kw_only=True)
class Rebuilt:
    """A complex with whole chains. Segments that adjoined each other are listed as one.

    Attributes:
        structure: The rigid bodies as they were, and every heavy atom of the segments.
        kept: The segments whose given conformation was sound, and stays.
        unclosed: The linkers and loops that could not span their gaps. Each is joined to the
            anchor before it, and stretches towards the other. Also those beside a residue that
            lacks its backbone atoms.
        clashing: The segments for which there was no room, as when a partner covers an anchor.
        cramped: The loops that are unclosed or clashing, for other models of the same complex.
    """

    structure: gemmi.Structure
    kept: tuple[Segment, ...]
    unclosed: tuple[Segment, ...]
    clashing: tuple[Segment, ...]
    cramped: Mapping[Segment, CrampedLoop]


def rebuild_segments(
    structure: gemmi.Structure,
    segments: Iterable[Segment],
    tethers: Iterable[tuple[Site, Site, float]],
    rng: np.random.Generator,
    *,
    b_factor: float = 20.0,
    placed: Mapping[Site, gemmi.Residue] | None = None,
    cramped: Mapping[Segment, CrampedLoop] | None = None,
) -> Rebuilt:
    """Give each flexible segment a conformation that is joined, clear and within its tethers.

    It is one of very many that would do, and no prediction.

    Args:
        structure: The complex, which is not changed. A segment's residues may be in it or not.
        segments: What to rebuild.
        tethers: Two residues and the bound between their Cα atoms in Å, to be satisfied where that
            is possible. Of two that contradict each other, the earlier is followed.
        rng: The same state gives the same atoms.
        b_factor: For every atom of the segments, to mark their low confidence.
        placed: Residues of the segments whose atoms are known. The rest is built around them.
        cramped: Those of another model. Each is taken over if it fits here no worse.

    Raises:
        InputError: If a residue is in two segments, or another lies in the middle of one.
    """
    model = structure[0].clone()
    chains = _lay_out(model, segments, placed or {})
    builder = _Builder(chains, [Tether(*tether) for tether in tethers], rng)
    for run in builder.runs:
        builder.reserve_exits(run)
    kept = [run for run in builder.runs if builder.keep_if_sound(run)]
    # Short linkers have the least choice, so they come first, and tails last.
    pending = [run for run in builder.runs if run not in kept]
    pending.sort(key=lambda run: (run.before is None or run.after is None, len(run.slots)))
    for run in pending:
        builder.build(run, (cramped or {}).get(run.segment))

    for run in builder.runs:
        for slot in run.slots:
            assert slot.residue is not None
            for atom in slot.residue:
                atom.b_iso = b_factor
    whole = gemmi.Model(1)
    for name, slots in chains:
        chain = gemmi.Chain(name)
        chain.append_residues([slot.residue for slot in slots if slot.residue is not None])
        whole.add_chain(chain)
    return Rebuilt(
        structure=from_model(whole),
        kept=tuple(run.segment for run in kept),
        unclosed=tuple(run.segment for run in builder.runs if run.is_unclosed),
        clashing=tuple(run.segment for run in builder.runs if run.is_clashing),
        cramped={run.segment: run.cramped for run in builder.runs if run.cramped},
    )


@dataclass(slots=True, eq=False)
class _Slot:
    """A residue's place in its chain."""

    site: Site
    residue: gemmi.Residue | None  # None until an unresolved residue is built.
    letter: str = ""  # Only a segment's residues have one.
    serial: int = 0  # Bonded residues have consecutive numbers.

    def backbone(self) -> Floats | None:
        """Return (4, 3) N, CA, C and O in Å, if it has the first three."""
        if self.residue is None or self.residue.entity_type != gemmi.EntityType.Polymer:
            return None
        found = [self.residue.find_atom(name, "*") for name in BACKBONE]
        if not all(found[: Atom.O]):
            return None
        atoms = np.array([atom.pos.tolist() for atom in found if atom])
        if found[Atom.O]:
            return atoms
        n, ca, c = atoms
        return np.array([n, ca, c, extend(n, ca, c, C_O, CA_C_O, -np.pi / 4)])  # As in a strand.


@dataclass(eq=False)
class _Run:
    """A segment in its chain."""

    slots: list[_Slot]
    before: Floats | None  # (4, 3) the backbone of the anchor before it, Å
    after: Floats | None
    name_after: str
    is_unclosed: bool = False
    is_clashing: bool = False
    cramped: CrampedLoop | None = None

    @property
    def segment(self) -> Segment:
        return Segment(
            chain=self.slots[0].site.chain,
            residues=tuple(slot.site.residue for slot in self.slots),
            sequence="".join(slot.letter for slot in self.slots),
        )

    def anchors(self) -> Iterator[tuple[int, Floats]]:
        """Yield each anchor's index, counted from the first residue, and its (3,) Cα."""
        for index, backbone in ((-1, self.before), (len(self.slots), self.after)):
            if backbone is not None:
                yield index, backbone[Atom.CA]


def _lay_out(
    model: gemmi.Model, segments: Iterable[Segment], placed: Mapping[Site, gemmi.Residue]
) -> list[tuple[str, list[_Slot]]]:
    """List each chain's residues, with the segments' unresolved ones in their places."""
    chains = [(c.name, [_Slot(site_of(c, residue), residue) for residue in c]) for c in model]
    for segment in segments:
        if all(name != segment.chain for name, _ in chains):
            chains.append((segment.chain, []))
        slots = next(slots for name, slots in chains if name == segment.chain)
        polymer = {slot.site.residue: k for k, slot in enumerate(slots) if _is_polymer(slot)}
        present = [polymer[residue] for residue in segment.residues if residue in polymer]
        earlier = (k + 1 for residue, k in polymer.items() if residue < segment.residues[0])
        start = min(present) if present else max(earlier, default=0)
        replaced = {slot.site.residue: slot.residue for slot in slots[start : start + len(present)]}
        if any(slots[k].letter for k in present) or not replaced.keys() <= set(segment.residues):
            raise InputError(f"segment {segment} overlaps another, or leaves out a residue")
        slots[start : start + len(present)] = [
            _Slot(site, placed[site].clone())
            if site in placed
            else _Slot(site, replaced.get(site.residue), letter)
            for site, letter in zip(segment.sites, segment.sequence, strict=True)
        ]
    serial = 0
    for _, slots in chains:
        for k, slot in enumerate(slots):
            serial += 1 if k and _is_polymer(slot) else _CHAIN_BREAK
            slot.serial = serial
    return chains


def _is_polymer(slot: _Slot) -> bool:
    return slot.residue is None or slot.residue.entity_type == gemmi.EntityType.Polymer


def _runs(slots: list[_Slot]) -> Iterator[_Run]:
    for is_flexible, group in itertools.groupby(range(len(slots)), lambda k: bool(slots[k].letter)):
        if is_flexible:
            indices = list(group)
            start, stop = indices[0], indices[-1] + 1
            before = slots[start - 1] if start else None
            after = slots[stop] if stop < len(slots) else None
            if before and before.residue and before.residue.find_atom("OXT", "*"):
                before.residue.remove_atom("OXT", "*", gemmi.Element("O"))  # It ends no chain now.
            run = _Run(
                slots=slots[start:stop],
                before=before.backbone() if before else None,
                after=after.backbone() if after else None,
                name_after=after.residue.name if after and after.residue else "",
            )
            # A neighbour without N, CA and C gives nothing to join to.
            neighbours = sum(1 for slot in (before, after) if slot and _is_polymer(slot))
            run.is_unclosed = neighbours > len(list(run.anchors()))
            yield run


def _grid_atoms(slots: Iterable[_Slot]) -> Floats:
    """Return the (n_atoms, ATOM_COLUMNS) heavy atoms that some residues have."""
    values: list[float] = []
    for slot in slots:
        if slot.residue is not None:
            name = slot.residue.name
            for atom in slot.residue:
                if not atom.is_hydrogen():
                    radius, reach = radius_and_reach(name, atom.name)
                    values += (*atom.pos.tolist(), radius, slot.serial, reach)
    return np.array(values).reshape(-1, ATOM_COLUMNS)


class _Builder:
    """Places segments one after another, each clear of all that is placed before it."""

    def __init__(
        self, chains: list[tuple[str, list[_Slot]]], tethers: list[Tether], rng: np.random.Generator
    ) -> None:
        self.runs = [run for _, slots in chains for run in _runs(slots)]
        self._rng = rng
        self._pending = {s.site: (run, i) for run in self.runs for i, s in enumerate(run.slots)}
        rigid = [slot for _, slots in chains for slot in slots if not slot.letter]
        self._placed = {slot.site: slot for slot in rigid if _is_polymer(slot)}
        self._tethers: dict[_Run, list[Tether]] = defaultdict(list)  # The first end is on the run.
        for first, second, bound in tethers:
            for own, other in ((first, second), (second, first)):
                if own in self._pending:
                    self._tethers[self._pending[own][0]].append(Tether(own, other, bound))
        atoms = _grid_atoms(rigid)
        self._grid = empty_grid(len(atoms) + _MAX_ATOMS * len(self._pending) + 2 * len(self.runs))
        push_all(self._grid, atoms)

    def keep_if_sound(self, run: _Run) -> bool:
        """Keep a given conformation that is whole, joined, clear and within its tethers."""
        for slot, name in zip(run.slots, residue_names(run.segment.sequence), strict=True):
            present = {atom.name for atom in slot.residue or ()}
            if not present.issuperset(AMINO_ACID[template_name(name)].atoms):
                return False
        own = [slot.backbone() for slot in run.slots]
        backbone = np.array([x for x in (run.before, *own, run.after) if x is not None])
        for (first, second), (shortest, longest) in _PEPTIDE.items():
            lengths = np.linalg.norm(backbone[:-1, first] - backbone[1:, second], axis=1)
            if ((lengths < shortest) | (lengths > longest)).any():
                return False
        own_ca = backbone[int(run.before is not None) :, Atom.CA]
        for index, position, bound, partner in self._tether_goals(run):
            other = position if partner == NO_RESIDUE else own_ca[partner]
            if not is_satisfied(math.dist(own_ca[index], other), bound):
                return False
        atoms = _grid_atoms(run.slots)
        if worst_overlap(self._grid, atoms) > _CLASH:
            return False
        self._add(run, atoms)
        return True

    def reserve_exits(self, run: _Run) -> None:
        """Keep other segments from covering the places where this one leaves its anchors."""
        ends = (run.before, Atom.C, run.slots[0]), (run.after, Atom.N, run.slots[-1])
        for anchor, atom, slot in ends:
            if anchor is not None:
                position = anchor[atom] + _EXIT * normalized(anchor[atom] - anchor[Atom.CA])
                push_all(self._grid, np.array([[*position, MAX_RADIUS, slot.serial, _EXIT_REACH]]))

    def build(self, run: _Run, earlier: CrampedLoop | None) -> None:
        """Give a segment new atoms, or those that it had in another model if it was cramped."""
        names = residue_names(run.segment.sequence)
        templates = [template_name(name) for name in names]
        ends = [backbone for backbone in (run.before, run.after) if backbone is not None]
        if earlier and (atoms := earlier.laid_on(np.vstack(ends), self._grid)) is not None:
            is_closed = earlier.is_closed
        else:
            atoms, is_closed = self._grow(run, templates)
        positions = iter(atoms[:, :3].round(3).tolist())
        for slot, name, template in zip(run.slots, names, templates, strict=True):
            own = list(itertools.islice(positions, len(AMINO_ACID[template].atoms)))
            slot.residue = make_residue(name, slot.site.residue, own)
        run.is_unclosed |= len(ends) == 2 and not is_closed
        overlap = worst_overlap(self._grid, atoms)
        self._add(run, atoms)
        run.is_clashing = worst_overlap(self._grid, atoms) > _CLASH
        if len(ends) == 2 and (run.is_unclosed or run.is_clashing):
            run.cramped = CrampedLoop(np.vstack(ends), atoms, is_closed, max(overlap, _CLASH))

    def _grow(self, run: _Run, templates: list[str]) -> tuple[Floats, bool]:
        """Return the atoms of the best attempt, and whether they are joined to both anchors."""
        goals = self._goals(run)
        n_far_anchors, attempts = int(len(list(run.anchors())) == 2), []
        # Tethers can drag a coil into a protein. Then the last of them are given up.
        for share in _TETHER_SHARES if len(goals) > n_far_anchors else (1.0,):
            atoms, is_closed = build_coil(
                templates,
                run.slots[0].serial,
                before=run.before,
                after=run.after,
                name_after=run.name_after,
                origin=np.zeros(3) if any(run.anchors()) else self._free_origin(run, goals),
                goals=goals[: n_far_anchors + int(share * (len(goals) - n_far_anchors))],
                grid=self._grid,
                rng=self._rng,
            )
            flaws = (
                bool(n_far_anchors) and not is_closed,
                max(worst_overlap(self._grid, atoms), _DEEP_CLASH),
            )
            attempts.append((flaws, atoms, is_closed))
            if flaws == (False, _DEEP_CLASH):
                break
        _, atoms, is_closed = min(attempts, key=lambda attempt: attempt[0])
        return atoms, is_closed

    def _add(self, run: _Run, atoms: Floats) -> None:
        push_all(self._grid, atoms)
        self._placed.update((slot.site, slot) for slot in run.slots)

    def _tether_goals(self, run: _Run) -> Iterator[tuple[int, Floats, float, int]]:
        """Yield each tether's residue, the (3,) place to be near, the bound and the partner."""
        for own, other, bound in self._tethers[run]:
            index = self._pending[own][1]
            if other in self._placed:
                residue = self._placed[other].residue
                if residue is not None and (ca := residue.get_ca()):
                    yield index, np.array(ca.pos.tolist()), bound, NO_RESIDUE
            elif other in self._pending:
                other_run, other_index = self._pending[other]
                if other_run is run:
                    yield index, np.zeros(3), bound, other_index
                    continue
                # That segment is still to come, so stay where it can easily reach.
                for anchor_index, position in other_run.anchors():
                    steps = abs(other_index - anchor_index)
                    slack = min(COIL_STEP * math.sqrt(steps), _EASY_RISE * steps)
                    yield index, position, bound + slack, NO_RESIDUE

    def _goals(self, run: _Run) -> Floats:
        """Return the (n_goals, GOAL_COLUMNS) far anchor and the tethers that are within reach."""
        length, anchors = len(run.slots), [(*anchor, 0.0) for anchor in run.anchors()]
        backwards = run.before is None and run.after is not None
        rows = [(*position, length, 0.0, NO_RESIDUE) for _, position, _ in anchors[1:]]
        accepted = anchors
        for index, position, bound, partner in self._tether_goals(run):
            step, partner_step = (length - 1 - k if backwards else k for k in (index, partner))
            if partner != NO_RESIDUE:
                if partner_step < step:  # Such a tether is listed from both ends.
                    rows.append((*position, step, bound, partner_step))
            elif all(
                math.dist(position, place) <= bound + slack + _EASY_RISE * abs(index - k)
                for k, place, slack in accepted
            ):
                accepted.append((index, position, bound))
                rows.append((*position, step, bound, NO_RESIDUE))
        return np.array(rows, float).reshape(-1, GOAL_COLUMNS)

    def _free_origin(self, run: _Run, goals: Floats) -> Floats:
        """Find open space for a chain with no rigid part, near a tether if it has one."""
        fixed = goals[goals[:, PARTNER] == NO_RESIDUE]
        placed = self._grid.atoms[: self._grid.size[0], :3]
        centre = fixed[0, :3] if len(fixed) else placed.mean(axis=0) if len(placed) else np.zeros(3)
        probe = np.array([[0, 0, 0, MAX_RADIUS, run.slots[0].serial, 0]])
        for distance in itertools.count(COIL_STEP, 0.25):
            origin: Floats = centre + distance * normalized(self._rng.normal(size=3))
            around = np.repeat(probe, 7, axis=0)
            around[:, :3] = origin + _EXIT * np.vstack([np.zeros(3), np.eye(3), -np.eye(3)])
            if not worst_overlap(self._grid, around):
                break
        return origin
