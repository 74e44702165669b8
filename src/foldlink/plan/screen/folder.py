"""A screen whose structures are in a folder on this machine."""

from collections.abc import Sequence
from pathlib import Path

from foldlink.core.errors import InputError
from foldlink.core.settings import load_settings
from foldlink.crosslinks.mapping import TableOptions
from foldlink.formats.files import InputFile
from foldlink.options.declarations import Options
from foldlink.options.kinds import PathLike
from foldlink.plan.findings import Check
from foldlink.plan.screen.plan import ScreenPlan, check_screen, plan_screen
from foldlink.plan.screen.structures import list_structures
from foldlink.plan.screen.study import read_study


def plan_from_folder(structures: PathLike | None, options: Options, *, groups: bool) -> ScreenPlan:
    """Read a study's tables, and look for its proteins in a folder of structures."""
    files = [] if structures is None else list_structures(Path(structures).expanduser())
    study = read_study(options.crosslinks, options.fill(TableOptions))
    return plan_screen(study, files, options, groups=groups)


def check_folder_of_structures(
    structures: PathLike | None,
    inputs: Sequence[InputFile],
    options: Options,
    *,
    groups: bool,
    alphafold_db: bool,
) -> Check:
    """Do `check` for a screen, with its cost on this machine. `inputs` must be empty."""
    if inputs:
        raise InputError("give either inputs, or --structures for a screen", field="inputs")
    plan = plan_from_folder(structures, options, groups=groups)
    return check_screen(plan, load_settings().threads, alphafold_db=alphafold_db)
