"""A simulated protein of two globins on a hinge, and links that tell its two states apart."""

import itertools
import math

import numpy as np

from foldlink.core.crosslinks import Link
from foldlink.core.structure import alpha_carbons
from foldlink.plan.job import Request, read_plan
from foldlink_assembly.api import Subunit
from tests.plan.domain_cases import ALPHA_LENGTH, MEASURED, as_file, protein, turned

OPEN = protein((0, 20), (1, 20))
CLOSED = turned(OPEN, ALPHA_LENGTH, 70)
BOUND = 30.0  # Å


def subunit_of(structure, header=MEASURED, **options):
    plan = read_plan(Request(inputs=[as_file(structure, header=header)], **options))
    return Subunit.of(plan.subunits[0])


def links_of(state, other=None, count=8, seed=0):
    """Draw short links on every fifth residue. With `other`, only those that it violates."""
    ca, elsewhere = alpha_carbons(state), other and alpha_carbons(other)
    pairs = [
        (a, b)
        for a, b in itertools.combinations(list(ca)[::5], 2)
        if math.dist(ca[a], ca[b]) < 24
        and (not elsewhere or math.dist(elsewhere[a], elsewhere[b]) > BOUND + 5)
    ]
    rows = np.random.default_rng(seed).permutation(len(pairs))[:count]
    return [Link((pairs[row],), BOUND, line=line) for line, row in enumerate(rows, start=2)]


def false_links_of(state, count, seed):
    """Draw pairs that are too long."""
    ca = alpha_carbons(state)
    pairs = [p for p in itertools.combinations(list(ca)[::5], 2) if math.dist(*map(ca.get, p)) > 35]
    rows = np.random.default_rng(seed).permutation(len(pairs))[:count]
    return [Link((pairs[row],), BOUND) for row in rows]


TELLING = links_of(CLOSED, OPEN)
OF_CLOSED = [*TELLING, *links_of(CLOSED, count=12)]
