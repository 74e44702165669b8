"""The ranking of a result's models as people read it: on a terminal, a page or in a notebook."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from foldlink.core.assembly import NONE_FITS, is_alternative
from foldlink.core.confidence import grade
from foldlink.core.evidence import INTERFACES
from foldlink.core.interfaces import CONFIDENT_FROM
from foldlink.results.records import Model
from foldlink.results.result_data import ResultData


def round_probability(probability: float, digits: int) -> float:
    """Round a probability, but never up to 1: no search rules out every other pose."""
    return round(min(probability, 1 - 10.0**-digits), digits)


def format_probability(probability: float) -> str:
    """Write a probability as a whole percentage, and never as 0% or 100%.

    One just short of confident is not rounded up to the threshold.
    """
    if probability < CONFIDENT_FROM:
        probability = min(probability, CONFIDENT_FROM - 0.01)
    if probability > 0.99:
        return ">99%"
    return "<1%" if probability < 0.01 else f"{probability:.0%}"


def ranks_conformers(result: ResultData) -> bool:
    """Say whether given models were ranked as forms of one molecule, with no interface in doubt."""
    evidence = result.models[0].evidence
    return bool(
        result.is_ranking and evidence and evidence.terms and INTERFACES not in evidence.terms
    )


def alternative_models(result: ResultData) -> list[Model]:
    """Return the best model of each other pose that the crosslinks allow as well as model 1's."""
    if result.assessment is None or NONE_FITS in result.assessment.doubts:
        return []
    if result.assessment.em_map or ranks_conformers(result):
        return []  # A count of the links between subunits is not what tells those apart.
    return [
        model
        for model in result.models
        if is_alternative(model.met_links, result.models[0].met_links, model.rmsd_to_best)
        and not (model.evidence and model.evidence.same_pose_as)
    ]


class Cell(NamedTuple):
    """What a table shows, and the same as plain values for a spreadsheet, by their headings."""

    text: str
    values: Mapping[str, object]


def ranking_columns(result: ResultData) -> dict[str, list[str]]:
    """Return each column's heading, and its text for each model."""
    return {name: [cell.text for cell in cells] for name, cells in ranking_cells(result).items()}


def ranking_cells(result: ResultData) -> dict[str, list[Cell]]:
    """Return each column's heading, and its cell for each model."""
    columns: dict[str, Callable[[Model], Cell]] = {}

    def add(heading: str, value: Callable[[Model], object], pattern: str = "{}") -> None:
        columns[heading] = lambda m: Cell(pattern.format(value(m)), {heading: value(m)})

    add("Model", lambda model: model.rank)
    best = result.models[0]
    if best.probability is not None:
        columns["Probability"] = lambda model: _probability(model, result.is_ranking)
    if best.clashes is not None:
        add("Clashes", lambda model: model.clashes)
    if best.estimated_tm_score is not None:
        add("Energy", lambda model: model.score, "{:.0f}")
        columns["Estimated TM-score"] = lambda model: _graded(model.estimated_tm_score or 0.0)
    has_map = result.assessment and result.assessment.em_map
    if result.is_complex and (result.crosslink_fates or not has_map):
        where = "between subunits"
        columns[f"Satisfied {where}"] = lambda m: _share(m.met_links, m.measured_links, where)
    elif best.measured_links:
        columns["Crosslinks satisfied"] = lambda m: _share(m.met_links, m.measured_links, "links")
    if any(model.inner_links for model in result.models):
        columns["Satisfied within"] = lambda m: _share(m.met_inner_links, m.inner_links, "within")
    if best.evidence and best.evidence.em_map_correlation is not None:
        add("Map correlation", lambda m: m.evidence and m.evidence.em_map_correlation, "{:.3f}")
    columns["RMSD to model 1"] = lambda model: Cell(
        f"{model.rmsd_to_best:.1f} Å", {"RMSD to model 1 (Å)": model.rmsd_to_best}
    )
    if alternatives := alternative_models(result):
        add("Pose", lambda model: "alternative" if model in alternatives else "")
    if any(model.source for model in result.models):
        add("Source", lambda model: model.source or "docking")
    return {heading: list(map(cell, result.models)) for heading, cell in columns.items()}


def _probability(model: Model, is_ranking: bool) -> Cell:
    """Name the better model, if any, whose pose a ranked model has."""
    leader = model.evidence.same_pose_as if model.evidence else None
    return Cell(
        format_probability(model.probability or 0.0) + f" (as {leader})" * bool(leader),
        {"Probability": model.probability, **({"Same pose as": leader} if is_ranking else {})},
    )


def _share(satisfied: int, measured: int, which: str) -> Cell:
    values = {f"Satisfied {which}": satisfied, f"Measured {which}": measured}
    return Cell(f"{satisfied} of {measured}", values)


def _graded(tm_score: float) -> Cell:
    values = {"Estimated TM-score": tm_score, "Fold": grade(tm_score)}
    return Cell(f"{tm_score:.2f} {grade(tm_score)}", values)
