"""Running the known complexes with default settings, and recording how model 1 turned out.

A complex that the interface score is fitted to is run with a score that has not seen its fold, and
a published study with yields that have not seen its links.
"""

import time
import zlib
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Protocol

import numpy as np

from foldlink.core.assembly import AssemblySettings
from foldlink.core.em_map import EmMapFit
from foldlink.core.footprints import Footprints
from foldlink.core.structure import alpha_carbons
from foldlink.formats.files import InputFile
from foldlink.formats.tables.writer import write_csv
from foldlink_assembly.analysis.ensemble import Ensemble
from foldlink_assembly.assessment.doubts import Doubt
from foldlink_assembly.assessment.map_signs import MapSigns
from foldlink_assembly.assessment.signs import ChainPair, Signs
from foldlink_assembly.finishing import finish_clusters
from foldlink_assembly.first_model import examine_first
from foldlink_assembly.model.layout import Layout
from foldlink_assembly.model.subunits import Subunit, subunit_of_chains
from foldlink_assembly.parameters import Parameters
from foldlink_assembly.preparation import prepare
from foldlink_assembly.sampling.ensembles import sample_poses
from foldlink_assembly.scoring.setup import Setup
from scripts.complex_cases import HEADER, Case, Job, cases
from scripts.fit_accessibility import held_out_slope
from scripts.fit_interface_score import held_out_parameters
from scripts.fit_yields import held_out_yields
from scripts.fits import CALIBRATION
from scripts.interface_cases import (
    State,
    clean_links,
    entries,
    is_set_aside,
    load_case,
    unbound_folders,
    with_clean_links,
)
from scripts.measured_tables import study_of
from scripts.predicted_cases import heavy_atoms
from scripts.reference_data import DATA, load_structure, on_all_cores
from scripts.simulated_sites import draw_binding_sites

SEEDS = 0, 1, 2
Links = Literal["given", "realistic"]


class AnyTrial(Protocol):
    """What a run needs to know, with a map or without."""

    @property
    def seed(self) -> int: ...

    def job(self) -> Job: ...


class Trial(NamedTuple):
    """One run.

    Attributes:
        group: The set that it is reported in.
        case: A folder of the data, or the code of a complex of data/interfaces.
        seed: That of the search.
        links: The case's own, or those that are drawn for it at the measured yields.
        state: For a complex of data/interfaces, which parts are docked.
        has_sites: Whether binding sites are simulated for it too.
    """

    group: str
    case: str
    seed: int = 0
    links: Links = "given"
    state: State = "unbound"
    has_sites: bool = False

    @property
    def code(self) -> str:
        """The PDB code, which several sets may share."""
        words = self.case.rpartition("/")[2].lower().split("_")
        return next((word for word in words if len(word) == 4 and word[0].isdigit()), self.case)

    def job(self) -> Job:
        rng = np.random.default_rng(zlib.crc32(self.case.encode()))
        if "/" in self.case:
            folder = Case(DATA / self.case)
            job, bound = folder.job(), load_structure(folder.folder / "native.pdb.gz")
            if self.links == "realistic":
                table = write_csv([HEADER, *folder.simulated_rows(rng)])
                job = folder.job(crosslinks=[InputFile("simulated.csv", table)])
        else:
            # The fits of the scores have seen draw 0.
            case = load_case(entries()[self.code], self.state, draw=1)
            links = with_clean_links(case).links if self.links == "given" else case.links
            subunits, bound = list(map(Subunit.whole, case.structures)), case.bound
            job = Job(subunits=subunits, links=links, native=heavy_atoms(bound))
        if not self.has_sites:
            return job
        resolved = {site for unit in job.subunits for site in alpha_carbons(unit.structure)}
        return replace(
            job, footprints=Footprints(binding_sites=draw_binding_sites(bound, resolved, rng))
        )

    def parameters(self) -> Parameters:
        """Return the default parameters, with nothing in them that was fitted to this case."""
        if entry := entries().get(self.code):
            return held_out_parameters()[entry.fold]
        shipped = Parameters()
        if not self.case.startswith("measured/") and "/real_" not in self.case:
            return shipped
        study = study_of(self.case)
        held_out = replace(
            shipped.fitted, yields=held_out_yields(study), accessibility=held_out_slope(study)
        )
        return replace(shipped, fitted=held_out)


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """How a trial turned out, and all that its assessment reads.

    Attributes:
        right: Whether model 1 joins all its subunits by acceptable interfaces.
        dockq: For two subunits, that of each model: of the best ten with seed 0, else of model 1.
        joined: The chains of model 1 that hang together by acceptable interfaces.
        chains: Those of the reference.
        right_pairs: The pairs of chains among `signs` that are rightly joined.
        cpu: Seconds.
    """

    trial: AnyTrial
    right: bool
    dockq: Sequence[float]
    joined: int
    chains: int
    signs: Mapping[ChainPair, Signs | None]
    right_pairs: set[ChainPair]
    subunit_of: Mapping[str, int]
    doubts: Sequence[Doubt]
    map_signs: Mapping[ChainPair, MapSigns] | None
    map_fit: EmMapFit | None
    cpu: float

    @property
    def is_pair(self) -> bool:
        return len(set(self.subunit_of.values())) == 2


def run(trial: AnyTrial, parameters: Parameters) -> Outcome:
    job, started = trial.job(), time.process_time()
    is_pair = len(job.subunits) == 2
    offered = Setup(
        layout=Layout(job.subunits, job.links, parameters),
        links=job.links,
        footprints=job.footprints,
        settings=AssemblySettings(seed=trial.seed, models=10 if is_pair and not trial.seed else 1),
        cores=ThreadPoolExecutor(1),
    )
    parts, halves, _, setup = sample_poses(prepare(offered, job.unlinked, job.em_map)[0])
    ensemble = Ensemble(parts, halves)
    (cluster, *_), models, *_ = finish_clusters(setup, ensemble)
    first = examine_first(setup, ensemble, cluster, models[0])
    best, signs = first.model, first.signs
    cpu = time.process_time() - started
    return Outcome(
        trial=trial,
        right=job.is_right(best.structure),
        dockq=[job.dockq(model.structure) for model in (best, *models[1:]) if is_pair],
        joined=job.joined(best.structure),
        chains=len(job.chains),
        signs=signs,
        right_pairs=job.acceptable_pairs(best.structure, [pair for pair in signs if signs[pair]]),
        subunit_of=subunit_of_chains(setup.layout.subunits),
        doubts=first.doubts,
        map_signs=first.map_signs,
        map_fit=first.map_fit,
        cpu=cpu,
    )


def outcomes(trials: Sequence[Trial]) -> list[Outcome]:
    """Run some trials, unless their outcomes have been kept."""
    held_out_parameters()  # Once, before the processes that need it start.
    return on_all_cores(_kept, trials)


def trials_of(pattern: str, seeds: Sequence[int] = SEEDS) -> list[Trial]:
    """List the trials of the folders that match a pattern such as "hard/multi_*"."""
    folders = (str(case.folder.relative_to(DATA)) for case in cases(pattern))
    return [Trial(pattern, folder, seed) for folder in folders for seed in seeds]


def unbound_trials(*, set_aside: bool) -> list[Trial]:
    """List two thirds of data/unbound, or the third that is never fitted to or chosen by."""
    group, folders = "unbound/*" + ", set aside" * set_aside, unbound_folders(set_aside=set_aside)
    return [Trial(group, f"unbound/{one.name}", seed) for one in folders for seed in SEEDS]


def with_sites(trials: Sequence[Trial]) -> list[Trial]:
    """Give the trials of seed 0 simulated binding sites."""
    firsts = (one for one in trials if not one.seed)
    return [one._replace(group=f"{one.group}, with sites", has_sites=True) for one in firsts]


def fitted_trials() -> list[Trial]:
    """List the trials that the calibration is fitted to."""
    codes = [code for code, entry in entries().items() if not entry.folder]
    patterns = "predicted/pair_*", "predicted/antibody_*", "hard/hinge_*"
    larger = trials_of("hard/multi_*", SEEDS[:2])
    realistic = [Trial("interfaces, realistic links", code, links="realistic") for code in codes]
    return [
        *larger,
        *(
            t._replace(group="hard/multi_*, realistic links", links="realistic")
            for t in larger[::2]
        ),
        *(
            trial
            for pattern in patterns[::-1]
            for trial in trials_of(pattern)
            if not is_set_aside(trial.code)
        ),
        *unbound_trials(set_aside=False),
        *with_sites(unbound_trials(set_aside=False)),
        *(Trial("interfaces, clean links", code) for code in codes if code in clean_links()),
        *realistic,
        *(
            one._replace(group="interfaces, perturbed", state="perturbed")
            for one in realistic[2::4]
        ),
        *(one._replace(group="interfaces, bound", state="bound") for one in realistic[::4]),
    ]


def _kept(trial: Trial) -> Outcome:
    name = "-".join(map(str, trial)).replace("/", ".")
    return CALIBRATION.cached(name, lambda: run(trial, trial.parameters()))
