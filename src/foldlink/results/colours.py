"""The colours that the report and the viewer scripts share, as six hexadecimal digits."""

from collections.abc import Iterable, Sequence

import gemmi
import numpy as np

from foldlink.core.arrays import Floats, Ints

LINK_COLOURS = {"satisfied": "1d4e89", "violated": "d9480f"}
MAP_COLOURS = {"map": "b4bcc6", "unexplained": "f2a900"}
# The bands of confidence, from the lowest, and the colours that AlphaFold DB has made customary.
CONFIDENCE_COLOURS = {0: "ff7d45", 50: "ffdb13", 70: "65cbf3", 90: "0053d6"}
# From Paul Tol's "muted" and "light" schemes, which he made to be distinct for the colour-blind.
# Those that are close to a link's colour are left out.
_DISTINCT_COLOURS = (
    *("44aa99", "ddcc77", "aa4499", "88ccee", "999933", "cc6677"),
    *("117733", "ffaabb", "882255", "77aadd", "bbcc33"),
)
# What moves is drawn in these, the main part first, and the rest of its subunit in the pale one.
MOVED_COLOURS = ("aa4499", "ddcc77", "117733", "cc6677", "999933", "882255")
STILL_COLOUR = "a5d3e8"
# Those of the states after the first.
STATE_COLOURS = ("8b939c", "ee8866", "332288", "44aa99", "ffaabb", "bbcc33", "77aadd")
_ALIKE_WITHIN = 80.0  # Distance in RGB, as of the two blues. Shading makes such colours look equal.
NEIGHBOURS_WITHIN = 10.0  # Å between two residues of parts that touch


def part_colours(count: int, models: Iterable[tuple[Floats, Ints]]) -> list[str]:
    """Colour the parts of a complex, so that those that touch differ.

    No colour is used again until all have been used.

    Args:
        count: The number of parts.
        models: For each model, best first, the (n_residues, 3) position of each residue in Å, and
            (n_residues,) its part. Where not all neighbours can differ, the best models' do.
    """
    if count == 1:
        return [_DISTINCT_COLOURS[0]]
    from scipy.spatial import KDTree  # Slow to import.

    touching = np.zeros((count, count))
    for place, (positions, parts) in enumerate(models):
        pairs = KDTree(positions).query_pairs(NEIGHBOURS_WITHIN, output_type="ndarray")
        touches = np.zeros((count, count), dtype=bool)
        touches[*parts[pairs].T] = True
        touching += (touches | touches.T) * 0.1**place
    rgb = np.array([list(bytes.fromhex(colour)) for colour in _DISTINCT_COLOURS])
    alike = np.linalg.norm(rgb[:, None] - rgb, axis=2) < _ALIKE_WITHIN
    # If colours must repeat, the parts with most neighbours choose first.
    order = np.argsort(-touching.sum(axis=1) * (count > len(rgb)), kind="stable")
    has_colour = np.zeros((count, len(rgb)))
    for part in order:
        beside = touching[part] @ has_colour
        has_colour[part, np.lexsort([beside @ alike, has_colour.sum(axis=0), beside])[0]] = 1
    return [_DISTINCT_COLOURS[k] for k in has_colour.argmax(axis=1)]


def chain_colours(structures: Sequence[gemmi.Structure]) -> dict[str, str]:
    """Give each chain of some models, best first, a colour that its neighbours do not have."""
    names = list(dict.fromkeys(chain.name for structure in structures for chain in structure[0]))

    def first_atoms(model: gemmi.Model) -> tuple[Floats, Ints]:
        positions = [residue[0].pos.tolist() for chain in model for residue in chain]
        chains = [names.index(chain.name) for chain in model]
        return np.array(positions), np.repeat(chains, [len(chain) for chain in model])

    # While each chain has a colour of its own, model 1 alone decides, as it must in a notebook.
    deciding = structures if len(names) > len(_DISTINCT_COLOURS) else structures[:1]
    colours = part_colours(len(names), (first_atoms(structure[0]) for structure in deciding))
    return dict(zip(names, colours, strict=True))
