"""The geometry of the page's plots. The template draws them as SVG."""

import math
from typing import Any

import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.crosslinks import Site
from foldlink.core.sequence import GAP
from foldlink.core.structure import amino_acids
from foldlink.results.outcome import Folded, Measured, Outcome
from foldlink.results.report.viewer import chain_colours

PLOT_WIDTH, PLOT_HEIGHT = 360, 110
_RADIUS = 130
_MOST_CHORDS = 1500
_BIN = 3.0  # Å


def chain_plots(chain: Folded) -> dict[str, Any]:
    confidence = np.array([residue.get_ca().b_iso for _, residue in amino_acids(chain.structure)])
    plots = {"name": chain.name, "length": len(confidence), "confidence": _area(confidence / 100)}
    if chain.alignment:
        rows = len(chain.alignment.rows)
        plots |= {"rows": rows, "depth": _area((chain.alignment.encode() != GAP).mean(axis=0))}
    return plots


def link_map(outcome: Outcome, links: list[Measured]) -> dict[str, Any]:
    """Lay the chains around a circle, clockwise from the top, with a chord for each link."""
    sites, colours = list(outcome.alpha_carbons[0]), chain_colours(outcome)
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

    chords = [(chord(link.first, link.second), link) for link in links[:_MOST_CHORDS]]
    return {"arcs": list(map(arc, chains)), "chords": chords}


def histogram(links: list[Measured]) -> dict[str, Any]:
    """Count met and violated links by length."""
    longest = max(max(link.distance, link.link.max_distance) for link in links)
    width = _BIN * math.ceil(longest / _BIN / 30)
    edges = width * np.arange(longest // width + 3)
    met, violated = (
        np.histogram([link.distance for link in links if link.met == state], edges)[0]
        for state in (True, False)
    )
    bounds = sorted({link.link.max_distance for link in links})
    return {
        "bars": list(zip(met.tolist(), violated.tolist(), strict=True)),
        "tallest": int((met + violated).max()),
        "longest": float(edges[-1]),
        "ticks": edges[:: math.ceil(len(edges) / 8)].tolist(),
        "bounds": bounds if len(bounds) <= 3 else [],
    }


def _area(shares: Floats) -> str:
    """Return the points of a polygon under values from 0 to 1."""
    xs = np.linspace(0, PLOT_WIDTH, len(shares))
    points = (f"{x:.1f},{PLOT_HEIGHT * (1 - y):.1f}" for x, y in zip(xs, shares, strict=True))
    return " ".join([f"0,{PLOT_HEIGHT}", *points, f"{PLOT_WIDTH},{PLOT_HEIGHT}"])
