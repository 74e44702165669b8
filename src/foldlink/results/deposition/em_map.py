"""A result's EM map, as a dataset and as a restraint with its fit."""

from collections.abc import Iterator, Sequence
from typing import Any

import ihm
import ihm.dataset
import ihm.location
import ihm.restraint

from foldlink.core.em_map import USED_MAP_PATH, EmMapFit, Hand
from foldlink.results.deposition.metadata import EmMapMetadata, to_ascii
from foldlink.results.protein_names import ProteinNames
from foldlink.results.result import Result


def em_map_restraint(
    result: Result, fit: EmMapFit, given: EmMapMetadata, assembly: Any, models: Sequence[Any]
) -> Any:
    """Restrain a result's best `models` by its map, each with its correlation if that is known."""
    location = ihm.location.EMDBLocation(given.accession) if given.accession else None
    about = to_ascii(f"{fit.file}, with a resolution of {fit.resolution:g} Å")
    restraint = ihm.restraint.EM3DRestraint(
        ihm.dataset.EMDensityDataset(location, about),
        assembly,
        fitting_method="Likelihood of the map, with inferred scale and noise",
        details=to_ascii(". ".join(_describe(fit, ProteinNames(result.subunits)))),
    )
    others = [
        one.evidence.em_map_correlation if one.evidence else None for one in result.models[1:]
    ]
    for model, correlation in zip(models, [fit.correlation, *others], strict=False):
        known = ihm.unknown if correlation is None else correlation
        restraint.fits[model] = ihm.restraint.EM3DRestraintFit(known)
    return restraint


def em_map_notices(fit: EmMapFit) -> Iterator[str]:
    """Yield what a depositor should know of how the models lie in the map."""
    if not fit.fits:
        yield "Model 1 does not fit the map."
    if fit.hand is Hand.MIRRORED:
        yield (
            f"The models lie in the mirror image of {fit.file}, so they will not fit an archived "
            f"map of its hand. {USED_MAP_PATH} has their hand."
        )


def _describe(fit: EmMapFit, names: ProteinNames) -> Iterator[str]:
    yield f"The models lie in the {'mirror image of the ' * (fit.hand is Hand.MIRRORED)}map"
    yield f"It was fitted at {fit.fitted_resolution:.1f} Å, and contoured at {fit.contour:.3g}"
    yield (
        f"Model 1 {'fits' if fit.fits else 'does not fit'} it, and leaves {fit.unexplained:.0%} of "
        "the density unexplained"
    )
    each = (f"{names.subunit(one.chains)} {one.correlation:.2f}" for one in fit.subunits)
    yield f"Its correlation around each subunit: {', '.join(each)}"
