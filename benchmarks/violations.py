"""How well violations that agree with each other are told from false links, on simulated tables.

Each table has up to 80 true DSS links, and 2 to 8 false ones between random lysines.

    rigid      The model is the true structure.
    loose      The same, but 3 to 8 more links are up to 10 Å too long, as on mobile side chains.
    hinge      The truth has turned by 30 to 90 degrees at a chain's weakest joint.
    homodimer  The truth is two chains of a deposited structure, and the model is one.
    misplaced  The model has one partner of a complex on a random side of the other.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from foldlink.core.arrays import Floats, Ints
from foldlink.core.assembly import Cause
from foldlink.formats.coordinates import read_structure
from foldlink.formats.files import InputFile
from foldlink.molecule.concerted import find_concerted
from foldlink.molecule.contact_network import ContactNetwork
from foldlink.molecule.rearrangements import STRAIN, Pairs
from scripts.reference_data import DATA

BOUND, TRUE_LINKS = 30.0, 80
RIGHT_CAUSE = {
    "hinge": Cause.MOVED_DOMAIN,
    "homodimer": Cause.ANOTHER_COPY,
    "misplaced": Cause.ANOTHER_STATE,
}
Case = tuple[str, ContactNetwork, Floats]  # A kind, the model, and the true Cα distances in Å.


def load(path: Path) -> ContactNetwork:
    return ContactNetwork.of(read_structure(InputFile.load(path)))


def turned(network: ContactNetwork, rng: np.random.Generator) -> Floats | None:
    """Turn the end of a chain about the residue with the fewest contacts across it, if it can."""
    size = len(network)
    across = np.cumsum(np.subtract(*(np.bincount(end, minlength=size) for end in network.pairs.T)))
    smaller = np.minimum(np.arange(size), size - np.arange(size)).clip(1)
    joint = int(np.where(smaller >= 60, across / smaller ** (2 / 3), np.inf).argmin()) + 1
    fixed, pivot = KDTree(network.ca[:joint]), network.ca[joint]
    for _ in range(30 if smaller[joint] >= 60 else 0):
        axis = Rotation.random(rng=rng).apply([0, 0, 1])
        rotation = Rotation.from_rotvec(np.radians(rng.uniform(30, 90)) * axis)
        moved = rotation.apply(network.ca[joint:] - pivot) + pivot
        if (fixed.query(moved)[0] < 4).sum() <= 3:
            return np.vstack([network.ca[:joint], moved])
    return None


def misplaced(network: ContactNetwork, rng: np.random.Generator) -> ContactNetwork:
    """Swing the second chain around the first to a random side, and draw it in until they touch."""
    first, second = (network.ca[span] for span in network.chain_spans)
    centre, tree = first.mean(axis=0), KDTree(first)
    moved = Rotation.random(rng=rng).apply(second - centre)
    outwards = moved.mean(axis=0) / np.linalg.norm(moved.mean(axis=0))
    places = (moved + centre + shift * outwards for shift in range(60, -60, -1))
    touching = next((place for place in places if tree.query(place)[0].min() < 5), second)
    within = network.pairs[np.equal(*network.chains[network.pairs.T])]
    return replace(network, ca=np.vstack([first, touching]), pairs=within)


def cases(data: Path, rng: np.random.Generator) -> Iterator[Case]:
    for path in sorted(data.glob("interfaces/*_bound.pdb.gz")):
        network = load(path)
        yield rng.choice(["rigid", "loose"]), network, cdist(network.ca, network.ca)
        if len(network.chain_spans) == 2:
            yield "misplaced", misplaced(network, rng), cdist(network.ca, network.ca)
        for span in network.chain_spans:
            chain = network.part(np.arange(len(network))[span])
            if len(chain) >= 150:
                yield rng.choice(["rigid", "loose"]), chain, cdist(chain.ca, chain.ca)
                for truth in (turned(chain, rng) for _ in range(4)):
                    if truth is not None:
                        yield "hinge", chain, cdist(truth, truth)
    for path in sorted(data.glob("hard/multi_*/native.pdb.gz")):
        network, seen = load(path), set()
        chains = [network.part(np.arange(len(network))[span]) for span in network.chain_spans]
        for one in chains:
            for other in (chain for chain in chains if chain is not one):
                numbers = [[site.residue for site in chain.sites] for chain in (one, other)]
                shared = set(zip(numbers[0], one.sequence, strict=True))
                shared &= set(zip(numbers[1], other.sequence, strict=True))
                touch = cdist(one.ca, other.ca).min() < 6
                if len(shared) > max(0.9 * len(one), 80) and touch and one.sequence not in seen:
                    seen.add(one.sequence)
                    kept = {number for number, _ in shared}
                    model, twin = (
                        chain.part(np.flatnonzero([number in kept for number in own]))
                        for chain, own in zip((one, other), numbers, strict=True)
                    )
                    between = cdist(model.ca, twin.ca)
                    lengths = np.min([cdist(model.ca, model.ca), between, between.T], axis=0)
                    yield from [("homodimer", model, lengths)] * 10


def draw_links(
    network: ContactNetwork, lengths: Floats, rng: np.random.Generator, n_loose: int
) -> tuple[Ints, int]:
    """Return (n_links, 2) residues, the true links first, and how many are true."""
    lysines = np.flatnonzero([letter == "K" for letter in network.sequence])
    pairs = lysines[np.column_stack(np.triu_indices(len(lysines), 1))]
    in_reach = rng.permutation(pairs[lengths[tuple(pairs.T)] <= BOUND])[:TRUE_LINKS]
    false = rng.permutation(pairs[lengths[tuple(pairs.T)] > BOUND])[: rng.integers(2, 9)]
    is_loose = np.abs(lengths[tuple(pairs.T)] - BOUND - 5) < 5
    loose = rng.permutation(pairs[is_loose])[:n_loose]
    return np.vstack([in_reach, false, loose]), len(in_reach)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    rng, rows = np.random.default_rng(1), defaultdict(list)
    for kind, network, lengths in cases(parser.parse_args().data, rng):
        ends, n_true = draw_links(network, lengths, rng, rng.integers(3, 9) * (kind == "loose"))
        links = Pairs(ends, np.full(len(ends), BOUND))
        is_true, is_violated = np.arange(len(ends)) < n_true, links.excess(network.ca) > STRAIN
        count = (is_true & is_violated).sum()
        if (kind in RIGHT_CAUSE and count < 2) or is_violated.sum() < 2:
            continue
        groups = find_concerted(network, network.chains, links)
        grouped = np.isin(np.arange(len(ends)), [row for group in groups for row in group.links])
        band = (
            ""
            if kind not in RIGHT_CAUSE
            else "2-3"
            if count < 4
            else "4-6"
            if count < 7
            else "7 or more"
        )
        rows[kind, band].append(
            (
                1,
                bool(groups),
                bool(groups) and groups[0].cause == RIGHT_CAUSE.get(kind),
                any(group.is_hinge and group.n_independent >= 3 for group in groups),
                count,
                (grouped & is_true & is_violated).sum(),
                (~is_true).sum(),
                (grouped & ~is_true).sum(),
            )
        )
    print("| Truth | True links violated | Tables | With a group | Right cause | Split | ", end="")
    print("True links grouped | False links grouped |")
    for (kind, band), counts in sorted(rows.items()):
        tables, found, right, split, true, saved, false, excused = np.sum(counts, axis=0)
        shares = (found / tables, right / max(found, 1), split / tables, saved / max(true, 1))
        cells = " | ".join(f"{share:.0%}" for share in (*shares, excused / false))
        print(f"| {kind} | {band} | {tables} | {cells} |")


if __name__ == "__main__":
    main()
