"""The colours that the report and the viewer scripts share, as six hexadecimal digits."""

import itertools
from collections.abc import Iterable

LINK_COLOURS = {"satisfied": "1d4e89", "violated": "d9480f"}
# The bands of confidence, from the lowest, and the colours that AlphaFold DB has made customary.
CONFIDENCE_COLOURS = {0: "ff7d45", 50: "ffdb13", 70: "65cbf3", 90: "0053d6"}
# From Paul Tol's "muted" and "light" schemes, which he made to be distinct for the colour-blind.
# Those that are close to a link's colour are left out.
DISTINCT_COLOURS = (
    *("44aa99", "ddcc77", "aa4499", "88ccee", "999933", "cc6677"),
    *("117733", "ffaabb", "882255", "77aadd", "bbcc33"),
)


def chain_colours(chains: Iterable[str]) -> dict[str, str]:
    """Give each chain a colour. Past eleven chains, the colours repeat."""
    return dict(zip(chains, itertools.cycle(DISTINCT_COLOURS)))
