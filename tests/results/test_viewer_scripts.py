import json
import re
import subprocess
from types import SimpleNamespace

import pytest

from foldlink.core.structure import alpha_carbons
from foldlink.formats.coordinates import read_structure
from foldlink.formats.modelcif import write_modelcif
from foldlink.results.colours import chain_colours
from foldlink.results.scripts import write_chimerax, write_pymol
from tests.formats.structure_cases import ALPHA, moved, pdb
from tests.results.report_cases import dimer, write_folder
from tests.support import program


def outcome(shift):
    model = read_structure(pdb(moved(ALPHA, shift)))
    sites = list(alpha_carbons(model))
    links = [
        SimpleNamespace(
            first=sites[6],
            second=sites[k],
            is_anchored=False,
            satisfied=k == 10,
            between_subunits=False,
        )
        for k in (10, 60)
    ]
    return SimpleNamespace(
        models=[model],
        best_links=links,
        plan=SimpleNamespace(is_complex=False, placed=[]),
        result=SimpleNamespace(assessment=None, states=None, is_complex=False),
    )


def test_every_chimerax_command_names_the_model_that_the_script_opened():
    opening, *commands = write_chimerax(outcome(0)).decode().splitlines()

    name = re.fullmatch(r"open model_1\.cif name (\w+)", opening)[1]
    assert [line for line in commands if f"##name={name}" not in line] == ["set bgColor white"]
    assert not any(re.search(r"#\d+\b", line) for line in commands)
    assert name not in write_chimerax(outcome(50)).decode()


def run_pymol(folder, commands):
    """Run commands in a folder, and return the JSON that they print after FOUND."""
    (folder / "test.pml").write_text("\n".join(commands) + "\n")
    # Debian's launcher takes the first Python on the path.
    run = subprocess.run(
        [program("pymol"), "-cqk", "test.pml"],
        capture_output=True,
        text=True,
        cwd=folder,
        env={"PATH": "/usr/bin:/bin", "HOME": str(folder)},
    )
    assert "Error" not in run.stdout + run.stderr
    return json.loads(re.search(r"(?m)^FOUND (.*)", run.stdout)[1])


def test_pymol_shows_two_results_side_by_side(tmp_path):
    commands = []
    for name, shift in (("first", 0), ("second", 50)):
        result = outcome(shift)
        (tmp_path / name).mkdir()
        (tmp_path / name / "model_1.cif").write_bytes(write_modelcif(result.models[0], "A", None))
        (tmp_path / name / "view.pml").write_bytes(write_pymol(result))
        commands += [f"cd {tmp_path / name}", "@view.pml", "@view.pml"]
    found = "[[name, cmd.count_states(name), cmd.get_extent(name)[0]] for name in cmd.get_names()]"
    commands.append(f"print('FOUND', __import__('json').dumps({found}))")

    names, states, corners = zip(*run_pymol(tmp_path, commands), strict=True)

    assert [name[len("model_1_abcdef") :] for name in names] == ["", "_satisfied", "_violated"] * 2
    assert set(states) == {1}
    for first, second in zip(corners[:3], corners[3:], strict=True):
        assert second == pytest.approx([x + 50 for x in first], abs=0.01)


def test_pymol_shows_a_complex_in_the_reports_colours_with_its_links_and_density(tmp_path):
    write_folder(dimer(), tmp_path)
    script = [
        "@view.pml",
        "tints = set()",
        "iterate polymer, tints.add((chain, color & 0xFFFFFF))",
        "print('FOUND', __import__('json').dumps([sorted(tints), cmd.get_names()]))",
    ]

    tints, names = run_pymol(tmp_path, script)

    assert tints == [
        [chain, int(colour, 16)] for chain, colour in chain_colours(dimer().models).items()
    ]
    endings = [name[len("model_1_abcdef") :] for name in names]
    assert endings == ["", "_satisfied", "_violated", "_density_B_map", "_density_B"]
