"""Finding the rigid bodies and flexible segments of a predicted structure.

Each contact counts as much as the predictor trusts it. The ordered residues are cut apart wherever
little holds them together. Parts that are too small or have no core are flexible, unless they are
short loops and tails of a body.

A division is an array of labels: (n_residues,) the index of each residue's body, or FLEXIBLE.
"""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.ndimage import uniform_filter1d
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from foldlink.core.arrays import Bools, Floats, Ints
from foldlink.core.geometry import REACH
from foldlink.core.limits import MAX_BODIES
from foldlink.molecule.contact_network import (
    CONTACT_DISTANCE,
    ContactNetwork,
    components,
    runs,
    sweeps,
)

FLEXIBLE = -1
MIN_BODY_RESIDUES = 25
MIN_LINKER_RESIDUES = 5  # With fewer, a linker cannot be rebuilt once its bodies have moved.
MAX_RIGID_TAIL = 12  # Residues. A doubtful tail that is no longer stays in its body.
MAX_RIGID_LOOP = 20  # Likewise a loop, such as an antibody's CDR H3.

# AlphaFold DB's bands.
_LOW_PLDDT = 50.0  # Below this a residue is often disordered.
_CONFIDENT_PLDDT = 70.0  # From this its main chain is right.
_HIGH_PLDDT = 90.0  # From this its side chain is right too.
_TRUSTED_PLDDT = 80.0  # From which a contact counts in full.
_NEAR_CORE_PLDDT = 10.0  # An ordered surface scores about this much less than its core.
_SMOOTHING = 7  # Residues, about two turns of a helix.
_PACKED = 2.0  # Tertiary contacts of a residue. A core has 4 to 6, and a disordered tail none.
_HELICAL_SEPARATION = 3  # Residues. Even an extended chain makes nearer contacts.
_RIBBON = 1.0  # Such contacts of a residue. A lone helix has about 4.
_FIRM_CONTACTS = 15.0  # Hold two domains together. One helix that joins them makes about 9.
_FIRM_CONTACTS_PER_RESIDUE = 0.3  # Hold a small part, such as a peptide.
_MIN_CUT_RESIDUES = 8
_SLOW_MODES = 3
_MIN_TRUST = 0.25  # In a contact. So many hold a compact domain that a rough one stays whole.
_RIGID_PAE = 5.0  # Å. Residues that are placed this well against each other move as one.
_HALF_LIKELY_PAE = 8.0  # Å between two bodies that are as likely to lie as given as not.
_LEAST_LIKELY = 0.02
_MOST_LIKELY = 0.95


def find_bodies(
    network: ContactNetwork, *, pae: Floats | None = None, support: Floats | None = None
) -> Ints:
    """Divide a predicted structure into rigid bodies.

    Args:
        network: Its contacts. Its B-factors are pLDDT.
        pae: (n_residues, n_residues) predicted aligned error in Å, if there is one. Entry [i, j] is
            the error at residue j when the model is aligned on residue i.
        support: In place of a PAE, (n_contacts,) how well predicted distances bear out each
            contact, from 0 to 1.

    Returns:
        (n_residues,) labels. There is at least one body, and every chain has residues in one.
    """
    trust = contact_trust(network, pae=pae, support=support)
    plddt = _smoothed(network, network.b_factors)
    tertiary = network.pairs[network.is_tertiary]
    is_packed = _smoothed(network, np.bincount(tertiary.ravel(), minlength=len(network))) >= _PACKED
    if support is None and (is_packed & (plddt >= _CONFIDENT_PLDDT)).sum() >= MIN_BODY_RESIDUES:
        # Beside a confident core, a very doubtful coil is disordered even where it lies on that.
        is_packed &= plddt >= _LOW_PLDDT
    sure_from = _CONFIDENT_PLDDT
    if is_packed.sum() >= MIN_BODY_RESIDUES:  # A rough model is judged against its own core.
        sure_from = min(sure_from, float(np.median(plddt[is_packed])) - _NEAR_CORE_PLDDT)
    ordered = np.flatnonzero((plddt >= sure_from) | is_packed)
    parts = list(_firm_parts(network.graph(trust), ordered))
    if pae is not None:
        parts = _joined_by_pae(parts, pae)
    core = network.graph(network.is_tertiary * trust)
    labels = np.full(len(network), FLEXIBLE)
    found = sorted((part for part in parts if _is_domain(core, part)), key=len, reverse=True)
    for label, part in enumerate(found[:MAX_BODIES]):
        labels[part] = label
    _anchor_chains(network, labels, plddt)
    for span in network.chain_spans:
        _absorb_loops_and_tails(labels, span, _is_held(network, labels, span, sure_from, pae))
    return without_fragments(network, labels)


def with_confidence_of_packing(network: ContactNetwork) -> ContactNetwork | None:
    """Stand in for the pLDDT of a prediction whose B-factors are all the same.

    A predictor draws what it cannot fold as a ribbon that touches nothing, not even itself. A
    measured structure has no such stretch that is longer than a loop.

    Returns:
        The network with a low pLDDT on such residues and a high one elsewhere. None if its
        B-factors differ, or it has no long ribbon.
    """
    is_apart = np.diff(network.pairs)[:, 0] >= _HELICAL_SEPARATION
    folding = network.pairs[network.is_tertiary | is_apart]
    is_loose = _smoothed(network, np.bincount(folding.ravel(), minlength=len(network))) < _RIBBON
    ribbons = [stop - start for start, stop, loose in runs(is_loose) if loose]
    if np.ptp(network.b_factors) or max(ribbons, default=0) <= MAX_RIGID_LOOP:
        return None
    return replace(network, b_factors=np.where(is_loose, 0.0, _HIGH_PLDDT))


def contact_trust(
    network: ContactNetwork, *, pae: Floats | None = None, support: Floats | None = None
) -> Floats:
    """Return (n_contacts,) how much each contact counts, 0 to 1. `find_bodies` has the rest."""
    first, second = network.pairs.T
    # A compact but rough model is doubtful throughout, and its better contacts must still hold it.
    # The few contacts of a mostly disordered one get no such allowance.
    is_compact = 2 * network.is_tertiary.sum() >= _PACKED * len(network)
    if pae is not None:
        error = (pae[first, second] + pae[second, first]).astype(float) / 2
        typical = float(np.median(error[network.is_tertiary])) if is_compact else 0.0
        allowed = max(_RIGID_PAE, typical)
        by_error: Floats = np.interp(error, [allowed, 2 * allowed], [1, 0])
        return by_error
    if support is None:
        plddt = np.minimum(network.b_factors[first], network.b_factors[second])
        if is_compact:
            plddt += max(0.0, _TRUSTED_PLDDT - np.median(plddt[network.is_tertiary]))
        support = np.interp(plddt, [_LOW_PLDDT, _TRUSTED_PLDDT], [0, 1])
    trust: Floats = np.maximum(support, _MIN_TRUST)
    return trust


def support_of_contacts(network: ContactNetwork, maps: Floats) -> Floats:
    """Return (n_contacts,) `support` for a chain that Foldlink folded, from `Geometry.maps`."""
    first, second = network.pairs.T
    by_distance = np.interp(maps[second, first], [CONTACT_DISTANCE + 2, REACH - 4], [1, 0])
    support: Floats = np.maximum(maps[first, second], by_distance)
    return support


def without_fragments(network: ContactNetwork, labels: Ints) -> Ints:
    """Give a few residues that a cut has left inside another body's stretch to that body."""
    labels = labels.copy()
    for span in network.chain_spans:
        own = labels[span]
        for start, stop, label in sorted(runs(own), key=lambda run: run[1] - run[0]):
            beside = [int(own[k]) for k in (start - 1, stop) if 0 <= k < len(own)]
            is_fragment = stop - start < _MIN_CUT_RESIDUES and label not in (FLEXIBLE, *beside)
            if is_fragment and beside and max(beside) != FLEXIBLE:
                own[start:stop] = max(beside)
    return by_size(labels)


def by_size(labels: Ints) -> Ints:
    """Number the bodies from 0, the largest first."""
    used, sizes = np.unique(labels[labels != FLEXIBLE], return_counts=True)
    numbers = np.full(labels.max() + 2, FLEXIBLE)  # The last entry is for FLEXIBLE.
    numbers[used[np.argsort(-sizes, kind="stable")]] = np.arange(len(used))
    return numbers[labels]


def with_linkers(network: ContactNetwork, labels: Ints) -> Ints:
    """Make residues flexible where two bodies follow each other too closely on a chain."""
    labels = labels.copy()
    for span in network.chain_spans:
        own, bonded = labels[span], network.is_bonded[span.start : span.stop - 1]
        held = [run for run in runs(own) if run[2] != FLEXIBLE]
        for (start, end, before), (begin, stop, after) in itertools.pairwise(held):
            lacking = MIN_LINKER_RESIDUES - (begin - end)
            if before != after and lacking > 0 and bonded[end - 1 : begin].all():
                # Each run keeps over half of its residues, though it may be cut at both ends.
                from_after = min((lacking + 1) // 2, (stop - begin - 1) // 4)
                from_before = min(lacking - from_after, (end - start - 1) // 4)
                from_after = min(lacking - from_before, (stop - begin - 1) // 4)
                own[end - from_before : begin + from_after] = FLEXIBLE
    return by_size(labels)


def likelihood_as_given(
    network: ContactNetwork, labels: Ints, *, trust: Floats, pae: Floats | None = None
) -> Floats:
    """Judge from a prediction alone how likely its bodies are to lie as it has them.

    Args:
        network: Its contacts. Its B-factors are pLDDT.
        labels: (n_residues,) its division.
        trust: As `contact_trust` returns it.
        pae: As for `find_bodies`.

    Returns:
        (n_bodies, n_bodies) probabilities, symmetric, with 1 on the diagonal.
    """
    n_bodies = labels.max() + 1
    if pae is not None:
        errors = _mean_errors([np.flatnonzero(labels == k) for k in range(n_bodies)], pae)
        direct = 1 / (1 + (errors / _HALF_LIKELY_PAE) ** 3)
    else:
        ends = labels[network.pairs]
        between = (ends != FLEXIBLE).all(axis=1)
        contacts = np.zeros((n_bodies, n_bodies))
        np.add.at(contacts, tuple(ends[between].T), trust[between])
        # A firm interface or a sure linker each make the arrangement likely, and neither certain.
        by_contacts = 0.8 * np.minimum((contacts + contacts.T) / _FIRM_CONTACTS, 1)
        by_linker = 0.6 * _linker_confidence(network, labels)
        direct = 1 - (1 - by_contacts) * (1 - by_linker)
    # Two bodies also lie as given if each does against a third.
    costs = -np.log(direct.clip(_LEAST_LIKELY, _MOST_LIKELY))
    likelihood: Floats = np.exp(-csgraph.floyd_warshall(costs))
    return likelihood


def _smoothed(network: ContactNetwork, values: Floats | Ints) -> Floats:
    chains = (values[span].astype(float) for span in network.chain_spans)
    return np.concatenate([uniform_filter1d(chain, _SMOOTHING) for chain in chains])


def _firm_parts(graph: sparse.csr_array, members: Ints) -> Iterator[Ints]:
    """Cut some residues apart until no part has a weak joint."""
    pending = components(graph, members) if len(members) else []
    while pending:
        part = pending.pop()
        sides = _weakest_joint(graph, part) if len(part) > MIN_BODY_RESIDUES else []
        pending += [piece for side in sides for piece in components(graph, np.sort(side))]
        if not sides:
            yield part


def _weakest_joint(graph: sparse.csr_array, part: Ints) -> list[Ints]:
    """Return the residues on each side of a joint that does not hold, if there is one."""
    counts = np.arange(1, len(part))
    smaller = np.minimum(counts, len(part) - counts)
    needed = np.minimum(_FIRM_CONTACTS, _FIRM_CONTACTS_PER_RESIDUE * smaller)
    least, sides = 1.0, []
    for sweep in sweeps(graph, part, _SLOW_MODES):
        strength = np.where(smaller >= _MIN_CUT_RESIDUES, sweep.cut_weights / needed, np.inf)
        if strength.min() < least:
            least, sides = strength.min(), np.split(sweep.order, [strength.argmin() + 1])
    return sides


def _mean_errors(parts: list[Ints], pae: Floats) -> Floats:
    """Return the (n_parts, n_parts) mean PAE in Å, in the direction in which it is lower.

    A small part is a poor frame for a large one, even where the large one places it well.
    """
    means = np.zeros((len(parts), len(pae)), dtype=pae.dtype)
    for row, part in zip(means, parts, strict=True):
        row[part] = 1 / len(part)
    errors = (means @ pae @ means.T).astype(float)
    lower: Floats = np.minimum(errors, errors.T)
    return lower


def _joined_by_pae(parts: list[Ints], pae: Floats) -> list[Ints]:
    """Join the parts that the predictor places well against each other, however few contacts."""
    parts = [part for part in parts if len(part) >= _MIN_CUT_RESIDUES]
    if not parts:
        return parts
    is_rigid = sparse.csr_array(_mean_errors(parts, pae) < _RIGID_PAE)
    groups = components(is_rigid, np.arange(len(parts)))
    return [np.sort(np.concatenate([parts[k] for k in group])) for group in groups]


def _is_domain(tertiary: sparse.csr_array, part: Ints) -> bool:
    """Tell a domain from a lone helix or strand, which has no tertiary contacts."""
    return len(part) >= MIN_BODY_RESIDUES and tertiary[part][:, part].sum() >= _FIRM_CONTACTS


def _anchor_chains(network: ContactNetwork, labels: Ints, plddt: Floats) -> None:
    """Put the surest stretch of each chain that has no body into the nearest body, or a first."""
    for span in network.chain_spans:
        if (labels[span] == FLEXIBLE).all():
            width = min(MIN_BODY_RESIDUES, span.stop - span.start)
            start = span.start + np.convolve(plddt[span], np.ones(width), "valid").argmax()
            stretch, held = slice(start, start + width), np.flatnonzero(labels != FLEXIBLE)
            if len(held):
                distances, nearest = KDTree(network.ca[held]).query(network.ca[stretch])
                labels[stretch] = labels[held[nearest[distances.argmin()]]]
            else:
                labels[stretch] = 0


def _is_held(
    network: ContactNetwork, labels: Ints, span: slice, sure_from: float, pae: Floats | None
) -> Bools:
    """Return for each residue of a chain whether it is sure enough to go on from a body."""
    is_sure: Bools = uniform_filter1d(network.b_factors[span], 3) >= sure_from
    if pae is None:
        return is_sure
    frames = (labels == label for label in np.unique(labels[span]) if label != FLEXIBLE)
    errors = np.min([pae[:, span].mean(axis=0, where=frame[:, None]) for frame in frames], axis=0)
    is_sure &= errors < _HALF_LIKELY_PAE
    return is_sure


def _absorb_loops_and_tails(labels: Ints, span: slice, is_held: Bools) -> None:
    """Extend the bodies of a chain over what is sure, and over the short loops and tails left."""
    own = labels[span]
    for start, stop, label in runs(own):
        beside = {int(own[k]) for k in (start - 1, stop) if 0 <= k < len(own)}
        if label != FLEXIBLE or len(beside) > 1:
            continue
        doubtful = start + np.flatnonzero(~is_held[start:stop])
        own[start:stop] = beside.pop()
        if len(doubtful):
            first = doubtful[0] if start > 0 else start
            last = doubtful[-1] + 1 if stop < len(own) else stop
            is_tail = start == 0 or stop == len(own)
            if last - first > (MAX_RIGID_TAIL if is_tail else MAX_RIGID_LOOP):
                own[first:last] = FLEXIBLE


def _linker_confidence(network: ContactNetwork, labels: Ints) -> Floats:
    """Return (n_bodies, n_bodies) how sure the best linker between each two is, from 0 to 1."""
    confidence = np.zeros((labels.max() + 1,) * 2)
    for span in network.chain_spans:
        held = [run for run in runs(labels[span]) if run[2] != FLEXIBLE]
        for (_, end, before), (begin, _, after) in itertools.pairwise(held):
            weakest = network.b_factors[span][end - 1 : begin + 1].min()
            sure = np.interp(weakest, [_LOW_PLDDT, _HIGH_PLDDT], [0, 1])
            confidence[before, after] = max(confidence[before, after], sure)
    return np.maximum(confidence, confidence.T)
