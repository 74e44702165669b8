"""The fitted weights are no older than what they rest on, and every parameter can be varied."""

import re
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest

import foldlink_assembly
from foldlink.core.assembly import AssemblySettings
from foldlink.core.effort import EFFORTS
from foldlink.molecule.predicted import PredictedComplex
from foldlink_assembly import api
from foldlink_assembly.parameters.evidence import Hinges
from foldlink_assembly.parameters.sampling import Docking
from scripts.fits import CALIBRATION, FITS, INTERFACE_SCORE, syntax_of
from tests.assembly.cases import CORES, DEFAULTS, subunits_of
from tests.support import shared


@pytest.mark.parametrize("fit", FITS, ids=lambda fit: fit.name)
def test_no_fit_is_older_than_its_code_its_parameters_or_the_fits_before_it(fit):
    assert not fit.outdated_by(), "run `make fit`"


@pytest.mark.parametrize("fit", FITS, ids=lambda fit: fit.name)
def test_no_fit_is_older_than_its_data(fit):
    shared("interfaces")

    assert fit.stored()["fitted_on"]["data"] == fit.data_digest, "run `make fit`"


def test_a_parameter_outdates_the_fits_that_rest_on_it_and_no_others():
    changed = replace(DEFAULTS, hinges=Hinges(bending_cost=1.0))

    assert CALIBRATION.rests_on(changed)["parameters"] != CALIBRATION.rests_on()["parameters"]
    assert INTERFACE_SCORE.rests_on(changed) == INTERFACE_SCORE.rests_on()


def test_a_change_to_what_code_does_counts_and_one_to_its_wording_does_not():
    code = 'def f(x):\n    """Twice."""\n    return 2 * x\n'

    assert syntax_of(code) == syntax_of("def f( x ):  # Doubles.\n\n    return (2 * x)")
    assert syntax_of(code) not in (syntax_of(code.replace(*change)) for change in ("23", "*+"))


def test_every_parameter_is_read_somewhere():
    package = Path(foldlink_assembly.__file__).parent
    paths = package.rglob("*.py")
    read = set(re.findall(r"\.(\w+)", "".join(path.read_text(encoding="utf-8") for path in paths)))

    groups = (getattr(DEFAULTS, group.name) for group in fields(DEFAULTS))
    assert {one.name for group in groups for one in fields(group)} - read == set()


def test_a_parameter_that_is_passed_in_steers_the_search(haemoglobin):
    settings = AssemblySettings(effort=replace(EFFORTS["fast"], docking_starts=200), models=3)
    one_minimum = replace(DEFAULTS, docking=Docking(same_minimum=1000.0))

    usual, changed = (
        api.assemble(
            subunits_of(haemoglobin[0]), haemoglobin[1], settings, parameters=given, cores=CORES
        )
        for given in (None, one_minimum)
    )

    assert (len(usual.models), len(changed.models)) == (3, 1)


def test_a_score_that_is_passed_in_is_the_one_that_weighs_predictions(haemoglobin, dimer):
    shipped = DEFAULTS.fitted.interface_score
    worse = replace(shipped, shape=shipped.shape + np.array([0, 0.1, 0]))
    changed = replace(DEFAULTS, fitted=replace(DEFAULTS.fitted, interface_score=worse))
    models = [PredictedComplex(name="dimer", structure=dimer)]

    usual, other = (
        api.rank(models, haemoglobin[1], [["A"], ["B"]], parameters=given, cores=CORES).models[0]
        for given in (None, changed)
    )

    assert other.evidence.interface_score > usual.evidence.interface_score + 5
