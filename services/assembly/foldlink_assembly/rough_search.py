"""A rough search in a map, which tells the hopeless numbers of copies at a fraction of the cost."""

from dataclasses import replace

from foldlink.core.assembly import AssemblySettings
from foldlink.core.copy_numbers import TRIAL_MODELS
from foldlink_assembly.parameters import Parameters
from foldlink_assembly.parameters.sampling import Funnel

_DOCKING_STARTS = 1_000


def roughly(
    settings: AssemblySettings, parameters: Parameters
) -> tuple[AssemblySettings, Parameters]:
    """Return what builds a complex in its map once, with a narrow beam, and revises nothing."""
    search = replace(
        parameters.map_search,
        thorough=False,
        beam_width=4,
        scanned=1,
        places=25,
        funnel=Funnel(400, 60, 12, evenly=True),
        symmetrized=10,
        relaxed_pairs=10,
        judged=20,
    )
    return (
        replace(
            settings,
            effort=replace(settings.effort, docking_starts=_DOCKING_STARTS),
            models=min(settings.models, TRIAL_MODELS),
            rosetta=False,
            brief=True,
        ),
        replace(
            parameters,
            map_search=search,
            map_scan=replace(parameters.map_scan, climbed=100),
            joining=replace(parameters.joining, scored=200, library_size=100),
        ),
    )
