"""The known complexes with EM maps, which scripts/simulated_maps.py simulates."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from foldlink.core.em_map import EmMap
from foldlink_assembly.parameters import Parameters
from scripts.complex_cases import Job, cases
from scripts.fits import MAP_CALIBRATION
from scripts.interface_cases import is_set_aside, unbound_folders
from scripts.reference_data import DATA, load_structure, on_all_cores
from scripts.simulated_maps import moved_at_random, simulate_map
from scripts.trials import Outcome, Trial, run, trials_of


class MapTrial(NamedTuple):
    """One run with a map.

    Attributes:
        case: A folder of the data, with the subunits and their links.
        resolution: Of its map, Å.
        shown: The folder of the complex that the map shows.
        has_links: Whether the links are given.
        stated: The factor by which the stated resolution is off.
        is_mirrored: Whether the map has the wrong hand.
        seed: That of the map and of the search.
    """

    case: str
    resolution: float
    shown: str
    has_links: bool = True
    stated: float = 1.0
    is_mirrored: bool = False
    seed: int = 0

    @property
    def code(self) -> str:
        return Trial("", self.case).code

    def em_map(self) -> EmMap:
        own = zlib.crc32(self.shown.rpartition("/")[2].encode()) + self.seed
        shown = moved_at_random(load_structure(DATA / self.shown / "native.pdb.gz"), own)
        found = simulate_map(shown, self.resolution, own)
        values = found.values[::-1].copy() if self.is_mirrored else found.values
        return replace(found, values=values, resolution=self.stated * self.resolution)

    def job(self) -> Job:
        job = Trial("", self.case).job()
        return replace(job, links=job.links if self.has_links else [], em_map=self.em_map())


def own_maps(folders: Sequence[str], resolution: float, **changes: Any) -> list[MapTrial]:
    return [MapTrial(folder, resolution, folder, **changes) for folder in folders]


def other_maps(folders: Sequence[str], resolution: float) -> list[MapTrial]:
    """Give each case the map of the next in size, which is the hardest to tell from its own."""
    ordered = sorted(folders, key=lambda folder: len(cases(folder)[0].native))
    others = [*ordered[1:], ordered[-2]]
    return [MapTrial(a, resolution, b) for a, b in zip(ordered, others, strict=True)]


def folders_of(pattern: str) -> list[str]:
    return [trial.case for trial in trials_of(pattern, [0])]


def unbound(*, set_aside: bool) -> list[str]:
    return [f"unbound/{folder.name}" for folder in unbound_folders(set_aside=set_aside)]


def fitted_sets() -> dict[str, list[MapTrial]]:
    """List by name the trials that the calibration with maps is fitted to."""
    pairs, larger = unbound(set_aside=False), folders_of("hard/multi_*")
    predicted = [one for one in folders_of("predicted/antibody_*") if not is_set_aside(one[-4:])]
    return {
        "unbound": own_maps(pairs, 20),
        "unbound-30": own_maps(pairs, 30, seed=1),
        "unbound-no-links": own_maps(pairs[::2], 25, has_links=False, seed=2),
        "antibody-25": own_maps(predicted[::2], 25),
        "hinge": own_maps(folders_of("hard/hinge_*"), 10),
        "multi": own_maps(larger, 15),
        "multi-no-links": own_maps(larger, 15, has_links=False),
        "multi-no-links-30": own_maps(larger[::2], 30, has_links=False, seed=1),
    }


def map_outcomes(trials: Sequence[MapTrial]) -> list[Outcome]:
    """Run some trials, unless their outcomes have been kept."""
    return on_all_cores(_kept, trials)


def _kept(trial: MapTrial) -> Outcome:
    name = "-".join(map(str, trial)).replace("/", ".")
    return MAP_CALIBRATION.cached(name, lambda: run(trial, Parameters()))
