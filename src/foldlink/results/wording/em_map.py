"""What the verdict says of an EM map: the fit, the subunits that it places, and what is left."""

from collections.abc import Callable, Iterable, Iterator

from foldlink.core.em_map import USED_MAP_PATH, EmMapFit, Hand, SubunitFit
from foldlink.results.parts import name_subunits
from foldlink.results.protein_names import ProteinNames, counted, in_words
from foldlink.results.result_data import ResultData

_MUCH_UNEXPLAINED = 0.15  # Chosen: a share of the density that noise alone seldom leaves.
_OTHER_RESOLUTION = 1.3  # Chosen: the factor from which a fitted resolution is worth a mention.
_MOST_NAMED = 12
_HANDS = {
    Hand.AS_GIVEN: "The map fits better as you gave it than as its mirror image.",
    Hand.MIRRORED: "The map has the wrong hand: its mirror image fits better.",
    Hand.EITHER: "The map and its mirror image fit about as well, so its hand stays open.",
}


def map_fit(result: ResultData) -> EmMapFit | None:
    """Return what a map says of model 1, if the job had one."""
    return result.assessment.em_map if result.assessment else None


def misfits_map(result: ResultData) -> bool:
    """Say whether the job had a map, and model 1 cannot be what that shows."""
    return (fit := map_fit(result)) is not None and not fit.fits


def state_fit(fit: EmMapFit, model: str = "Model 1") -> str:
    """Say how a model fits the map, in a clause without a full stop."""
    if fit.fits:
        return f"{model} fits the map, with a correlation of {fit.correlation:.2f}"
    return f"{model} does not fit the map: their correlation is {fit.correlation:.2f}"


def judge_subunit(one: SubunitFit, fit: EmMapFit, *, is_ranking: bool) -> str:
    """Sum up a subunit's fit, in the words of a table."""
    if one.log_likelihood < 0:
        return "has no density"
    if not fit.fits:
        return "the model does not fit"
    if one.against_links:
        return f"placed against {counted(one.against_links, 'link')}"
    if is_ranking:
        return "has density"
    return "placed by the map" if one.placed else "could lie elsewhere"


def describe_map_fit(fit: EmMapFit, names: ProteinNames) -> list[str]:
    """Say what a map shows of one model that was only fitted into it, as `score` does."""

    def name(some: Iterable[SubunitFit]) -> str:
        return in_words((names.subunit(one.chains) for one in some), _MOST_NAMED)

    return [f"{state_fit(fit, 'The model')}.", *_findings(fit, name, "the model")]


def judge_map(result: ResultData) -> Iterator[str]:
    """Yield a sentence on each thing that a job's map shows."""
    if (fit := map_fit(result)) is None:
        return
    yield f"{state_fit(fit)}."
    if fit.fits and result.is_complex and not result.is_ranking:
        yield _name_placed(result, fit)
    yield from _findings(fit, lambda some: _name(result, some), "model 1")
    if fit.hand is Hand.MIRRORED:
        yield f"The models lie in {USED_MAP_PATH}, which is mirrored, and not in your file."


def follow_map(result: ResultData) -> str | None:
    """Return the next step, if the map calls for one."""
    if (fit := map_fit(result)) is None:
        return None
    if not fit.fits:
        return "Next, check that the map holds these subunits, and that its voxel size is right."
    if disputed := [one for one in fit.subunits if one.against_links]:
        return (
            f"Next, look at the violated links of {_name(result, disputed)}: they may be from "
            "another state than the map."
        )
    if fit.unexplained >= _MUCH_UNEXPLAINED:
        return "Next, look at the unexplained density, and add any subunit that is missing."
    return None


def _findings(
    fit: EmMapFit, name: Callable[[Iterable[SubunitFit]], str], model: str
) -> Iterator[str]:
    if bare := [one for one in fit.subunits if one.log_likelihood < 0]:
        yield (
            f"The map has no density where {model} puts {name(bare)}, which may be flexible, "
            "missing from the particles, or misplaced."
        )
    left = f"{model.capitalize()} leaves {fit.unexplained:.0%} of the map's density unexplained"
    if not fit.fits:
        yield f"{left}."
        if fit.hand_lead is not None:
            yield "Both the map and its mirror image were tried."
        return
    for one in fit.subunits:
        if one.against_links:
            yield (
                f"The map and the links disagree about {name([one])}: {model} follows the map, "
                f"and violates {counted(one.against_links, 'link')} there."
            )
    is_much = fit.unexplained >= _MUCH_UNEXPLAINED
    yield f"{left}: a part may be missing or misplaced." if is_much else f"{left}."
    resolutions = (fit.resolution, fit.fitted_resolution)
    if max(resolutions) >= _OTHER_RESOLUTION * min(resolutions):
        yield (
            f"The map looks like one of {fit.fitted_resolution:.0f} Å, and was fitted as such, "
            f"though you gave {fit.resolution:g} Å."
        )
    if fit.hand_lead is not None:
        yield _HANDS[fit.hand]


def _name_placed(result: ResultData, fit: EmMapFit) -> str:
    placed, others = ([one for one in fit.subunits if one.placed == x] for x in (True, False))
    if not others:
        return "The map alone places every subunit."
    if not placed:
        return "The map alone places no subunit, so all the evidence together decides."
    return (
        f"The map alone places {_name(result, placed)}. It does not decide where "
        f"{_name(result, others)} {'lie' if others[1:] else 'lies'}."
    )


def _name(result: ResultData, some: Iterable[SubunitFit]) -> str:
    chains = {chain for one in some for chain in one.chains}
    return name_subunits(result, [unit for unit in result.subunits if chains & set(unit.chains)])
