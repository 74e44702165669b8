"""The geometry of the page's plots. The template draws them as SVG."""

import math
from collections.abc import Sequence
from typing import Any

import gemmi
import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.crosslinks import Site
from foldlink.core.sequence import GAP
from foldlink.core.structure import amino_acids
from foldlink.results.links import ModelLink, most_telling
from foldlink.results.outcome import FoldedSubunit
from foldlink.results.report.viewer import MAX_DRAWN_LINKS, chain_colours

PLOT_WIDTH, PLOT_HEIGHT = 360, 110
_RADIUS = 130
_BIN_WIDTH = 3.0  # Å, or a multiple of it.
_MAX_BINS = 30


def chain_plots(chain: FoldedSubunit) -> dict[str, Any]:
    """Outline a folded chain's confidence, and its MSA depth, along its sequence."""
    confidence = np.array([residue.get_ca().b_iso for _, residue in amino_acids(chain.structure)])
    plots = {"name": chain.name, "length": len(confidence), "confidence": _area(confidence / 100)}
    if chain.alignment:
        rows = len(chain.alignment.rows)
        plots |= {"rows": rows, "depth": _area((chain.alignment.encode() != GAP).mean(axis=0))}
    return plots


def link_map(structure: gemmi.Structure, links: Sequence[ModelLink]) -> dict[str, Any]:
    """Lay the chains around a circle, clockwise from the top, with a chord for each link."""
    sites, colours = [site for site, _ in amino_acids(structure)], chain_colours(structure)
    chains = list(dict.fromkeys(site.chain for site in sites))
    gap = min(0.1, 1 / len(chains))
    step = (2 * math.pi - gap * len(chains)) / len(sites)
    gaps = {name: gap * (k + 0.5) for k, name in enumerate(chains)}
    angles = {site: gaps[site.chain] + step * (k + 0.5) for k, site in enumerate(sites)}
    firsts, lasts = ({site.chain: site for site in order} for order in (sites[::-1], sites))

    def point(angle: float, radius: float) -> str:
        return f"{radius * math.sin(angle):.1f},{-radius * math.cos(angle):.1f}"

    def arc(name: str) -> dict[str, Any]:
        start, end = angles[firsts[name]] - step / 2, angles[lasts[name]] + step / 2
        sweep = f"A{_RADIUS},{_RADIUS} 0 {int(end - start > math.pi)} 1 {point(end, _RADIUS)}"
        return {
            "name": name,
            "range": f"{firsts[name].residue} to {lasts[name].residue}",
            "colour": colours[name],
            "path": f"M{point(start, _RADIUS)} {sweep}",
            "label": point((start + end) / 2, _RADIUS + 20),
        }

    def chord(first: Site, second: Site) -> str:
        a, b = angles[first], angles[second]
        bend = point((a + b) / 2, 0.75 * _RADIUS * math.cos((a - b) / 2) ** 3)
        return f"M{point(a, _RADIUS - 6)} Q{bend} {point(b, _RADIUS - 6)}"

    drawn = most_telling(links, MAX_DRAWN_LINKS)
    chords = [(chord(link.first, link.second), link) for link in drawn]
    return {"arcs": list(map(arc, chains)), "chords": chords, "all_links": len(links)}


def histograms(links: Sequence[ModelLink], *, is_complex: bool) -> dict[str, dict[str, Any]]:
    """Count crosslinks by distance: those between subunits, and apart from them those within."""
    crosslinks = [found for found in links if not found.link.contact]
    groups = {
        "between subunits": [link for link in crosslinks if link.between_subunits],
        "within subunits" if is_complex else "within the chain": [
            link for link in crosslinks if not link.between_subunits
        ],
    }
    return {where: _histogram(group) for where, group in groups.items() if group}


def _histogram(links: Sequence[ModelLink]) -> dict[str, Any]:
    longest = max(max(link.distance, link.link.max_distance) for link in links)
    width = _BIN_WIDTH * math.ceil(longest / _BIN_WIDTH / _MAX_BINS)
    edges = width * np.arange(longest // width + 3)
    satisfied, violated = (
        np.histogram([link.distance for link in links if link.satisfied == state], edges)[0]
        for state in (True, False)
    )
    bounds = sorted({link.link.max_distance for link in links})
    return {
        "bars": list(zip(satisfied.tolist(), violated.tolist(), strict=True)),
        "tallest": int((satisfied + violated).max()),
        "longest": float(edges[-1]),
        "ticks": edges[:: math.ceil(len(edges) / 8)].tolist(),
        "bounds": bounds if len(bounds) <= 3 else [],
    }


def _area(shares: Floats) -> str:
    """Return the points of a polygon under values from 0 to 1."""
    xs = np.linspace(0, PLOT_WIDTH, len(shares))
    points = (f"{x:.1f},{PLOT_HEIGHT * (1 - y):.1f}" for x, y in zip(xs, shares, strict=True))
    return " ".join([f"0,{PLOT_HEIGHT}", *points, f"{PLOT_WIDTH},{PLOT_HEIGHT}"])
