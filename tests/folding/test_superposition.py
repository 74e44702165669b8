import re
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from foldlink.core.superposition import rigid_transform, superpose, tm_score
from tests.support import STRUCTURES, program, traces


@given(st.integers(0, 10_000))
def test_superposition_undoes_a_motion_and_never_reflects(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(0, 10, (6, 3))
    moved = rigid_transform(Rotation.random(rng=rng).as_matrix(), rng.normal(0, 30, 3)).apply(
        points
    )

    assert superpose(points, moved).apply(points) == pytest.approx(moved, abs=1e-8)
    assert np.linalg.det(superpose(points, -moved).as_matrix()) == pytest.approx(1)


def test_tm_score_agrees_with_the_authors_program():
    # TMscore matches by residue number, which sets these two chains partly out of register.
    printed = subprocess.check_output([program("TMscore"), *STRUCTURES[::-1]], text=True)
    alpha, beta = traces(STRUCTURES[0])["A"], traces(STRUCTURES[1])["B"]

    expected = float(re.search(r"TM-score\s+= (\S+)", printed)[1])

    assert tm_score(beta[:141], alpha) == pytest.approx(expected, abs=0.01)
