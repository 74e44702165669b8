"""A mixture as a plain function: subunits and links in, and the models of each state out."""

from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace

from foldlink.core.assembly import Assembly, AssemblySettings
from foldlink.core.crosslinks import Link
from foldlink.core.em_map import EmMap
from foldlink.core.errors import InputError
from foldlink.core.footprints import Footprints
from foldlink.core.progress import Progress
from foldlink.core.states import Mixture
from foldlink.molecule.predicted import PredictedComplex
from foldlink_assembly.api import Minima, Parameters, Subunit, assemble
from foldlink_assembly.mixtures.search import StateSearch
from foldlink_assembly.model.table_cache import TableCache


def assemble_states(
    subunits: Sequence[Subunit],
    links: Sequence[Link],
    most: int,
    settings: AssemblySettings | None = None,
    *,
    footprints: Footprints | None = None,
    unlinked: Collection[int] = (),
    predictions: Sequence[PredictedComplex] = (),
    em_map: EmMap | None = None,
    parameters: Parameters | None = None,
    progress: Progress | None = None,
    cores: Executor | None = None,
    docked: Mapping[str, Minima] | None = None,
) -> Mixture:
    """Explain some crosslinks by as many states as pay for themselves, up to `most`.

    The other arguments are those of `assemble`. A map holds only the first state. Contacts,
    mono-links, binding sites and predictions hold in all.

    Returns:
        The states. If there is only one, it is just what `assemble` gives.

    Raises:
        InputError: There is no crosslink.
    """
    if all(link.contact for link in links):
        raise InputError("a mixture of states needs crosslinks", field="crosslinks")
    settings, parameters = settings or AssemblySettings(), parameters or Parameters()
    progress, cache = progress or Progress(), TableCache()
    moving = replace(parameters.moving, prior_odds=parameters.mixtures.odds_of_motion)
    further = replace(parameters, moving=moving)

    def build(own: Sequence[Link], how: AssemblySettings, number: int) -> Assembly:
        return assemble(
            subunits,
            own,
            how,
            footprints=footprints,
            unlinked=unlinked,
            predictions=predictions,
            em_map=em_map if number == 1 else None,
            parameters=further if number > 1 and len(subunits) == 1 else parameters,
            progress=progress.within(f"state {number}"),
            cores=cores,
            cache=cache,
            docked=docked if own is links else None,
        )

    search = StateSearch(subunits, links, settings, parameters, build)
    return search.run(build(links, settings, 1), most, has_map=em_map is not None)
