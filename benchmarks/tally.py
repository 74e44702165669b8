"""Counting how assembly did on a set of cases."""

from typing import NamedTuple

import numpy as np


class Outcome(NamedTuple):
    acceptable: list[bool]  # For each model, best first.
    confident: bool
    flags: list[tuple[bool, bool]]  # For each link: whether it is false, and whether it is suspect.


HEADER = f"{'set':22}cases  rank 1  top 10  confident: right, of the right  flagged: false, others"


def tally(name: str, outcomes: list[Outcome]) -> str:
    first, confident = np.array([(o.acceptable[0], o.confident) for o in outcomes]).T
    false, suspect = np.array([flag for o in outcomes for flag in o.flags], bool).reshape(-1, 2).T

    def share(chosen: np.ndarray) -> str:
        return f"{chosen.sum()}/{len(chosen)}"

    return (
        f"{name:22}{len(outcomes):5}{first.sum():8}{sum(any(o.acceptable) for o in outcomes):8}"
        f"{share(first[confident]):>18}{share(confident[first]):>14}"
        f"{share(suspect[false]):>16}{share(suspect[~false]):>8}"
    )
