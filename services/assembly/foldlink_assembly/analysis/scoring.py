"""`score`: crosslinks and a map against one given structure."""

from collections.abc import Sequence
from concurrent.futures import Executor

from foldlink.core.crosslinks import Link
from foldlink.core.em_map import EmMap
from foldlink.core.progress import Progress
from foldlink.core.scores import Measurements
from foldlink.core.structure import amino_acids
from foldlink.molecule.predicted import PredictedComplex
from foldlink_assembly.analysis.measurement import score_crosslinks


def score_model(
    model: PredictedComplex,
    links: Sequence[Link],
    em_map: EmMap | None,
    progress: Progress,
    cores: Executor,
) -> Measurements:
    """Measure links as `score_crosslinks` does, and fit the model into any map as `rank` does."""
    grouped = score_crosslinks(model.structure, links, progress=progress, cores=cores)
    if not em_map:
        return Measurements(*grouped)
    # Slow to import, and links alone need neither.
    from foldlink_assembly.analysis.map_fitting import fit_models
    from foldlink_assembly.parameters import Parameters

    fitted = fit_models([model], em_map, Parameters(), progress, cores)
    chains = dict.fromkeys(site.chain for site, _ in amino_acids(model.structure))
    fit = fitted.describe(0, [(name,) for name in chains]).fit
    return Measurements(*grouped, fit, tuple(fitted.move(0).ravel().tolist()))
