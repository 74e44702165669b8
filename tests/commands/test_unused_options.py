"""No option is accepted and then ignored: it takes effect, is refused, or is named."""

import json

import pytest
from click.testing import CliRunner

from foldlink import Client, InputError
from foldlink.cli.main import main
from foldlink.formats.files import InputFile
from foldlink.molecule.residues import residue_names
from foldlink.options.declarations import OPTIONS, Options
from foldlink.plan.job import read_plan
from foldlink.plan.screen.folder import plan_from_folder
from foldlink.plan.unused_options import NEEDS, names_unused_option
from foldlink.wire.specs import to_request
from tests.assembly.test_second_stage import HEAVY
from tests.map_cases import ball_file
from tests.plan.cases import ALPHA, BETA, FASTA, FILES, edited
from tests.plan.test_homologues import family
from tests.support import EXAMPLE, HEADER, STRUCTURES, serving, text_file

# One link between the subunits and one within HBA, which leaves its reagent to --linker.
TABLE = text_file(
    "links.csv",
    "protein1,residue1,protein2,residue2,max_distance,s,fdr,score,state\n"
    "HBA,11,HBB,120,30,1,0,1,apo\nHBA,7,HBA,11,30,1,0,1,apo\n",
)
SEQUENCES = [text_file("HBA.fa", f">HBA\n{ALPHA}\n"), text_file("HBB.fa", f">HBB\n{BETA}\n")]
ALIGNMENT = text_file("HBA.a3m", family(ALPHA, []).replace(">s0", ">HBA"))
ATOMS = [line for file in FILES for line in file.text.splitlines() if line.startswith("ATOM")]
DIMER = text_file("dimer.pdb", "\n".join(ATOMS))
NAMED = {"protein_map": {"HBA": "A", "HBB": "B"}}

# Each option, at a value that is not its default.
VALUES = {
    "crosslinks": [TABLE],
    "binding_sites": [text_file("sites.csv", "protein,residues,effect\nA,30-40,interface\n")],
    "em_map": ball_file(),
    "resolution": 12,
    "linker": "DSS",
    "sequences": FASTA,
    "columns": {"score": "s"},
    "protein_map": {"HBA": "A"},
    "min_score": 0,
    "max_score": 9,
    "max_fdr": 0.5,
    "condition": "apo",
    "database": "db",
    "metagenomic": "db",
    "single_sequence": True,
    "candidates": [ALIGNMENT],
    "query": "HBA",
    "crop": 128,
    "geometry": InputFile("g.npz", b""),
    "restraints": "distance",
    "fold_with_links": True,
    "refine": True,
    "b_factors": "measured",
    "predicted": [DIMER],
    "homologues": [ALIGNMENT],
    "rank": True,
    "domains": {"HBA": "1-70,71-141"},
    "rigid": ["*"],
    "copies": {"HBA": 2},
    "symmetry": 2,
    "states": 2,
    "contacts": [("HBA:35", "HBB:131")],
    "minimize": "anneal",
    "method": "improvised",
    "iterations": 5,
    "subset_size": 3,
    "noise": 1,
    "max_violated": 0.1,
    "max_clashes": 5,
    "models": 2,
    "effort": "fast",
    "engine": "rosetta",
    "seed": 1,
}
TABLES = "crosslinks linker sequences columns protein_map min_score max_score max_fdr condition"
FOLDING = "geometry restraints refine copies models effort engine seed"
NETWORK = "candidates crop"
SEARCH = "database metagenomic single_sequence"
ASSEMBLY = "predicted domains rigid copies symmetry contacts minimize method models effort seed"
ASSEMBLY += " states binding_sites"
IMPROVISED = "iterations subset_size noise max_violated max_clashes"
# For each kind of job: its inputs, its options, and the further options that its tiers read.
JOBS = {
    "sequence": (SEQUENCES[:1], {}, f"crosslinks {FOLDING} {NETWORK} {SEARCH}"),
    "alignment": ([ALIGNMENT], {}, f"crosslinks query {FOLDING} {NETWORK}"),
    "geometry": (SEQUENCES[:1], {"geometry": VALUES["geometry"]}, f"crosslinks {FOLDING}"),
    "folded complex": (
        SEQUENCES,
        {"crosslinks": [TABLE]},
        f"{TABLES} {FOLDING} {NETWORK} {SEARCH} {ASSEMBLY} fold_with_links",
    ),
    "structures": (FILES, {"crosslinks": [TABLE]}, f"{TABLES} {ASSEMBLY} b_factors homologues"),
    "improvised": (
        FILES,
        {"crosslinks": [TABLE], "method": "improvised"},
        f"{TABLES} {ASSEMBLY} {IMPROVISED} b_factors",
    ),
    "ranking": (
        [DIMER],
        {"crosslinks": [TABLE], "rank": True, **NAMED},
        f"{TABLES} b_factors binding_sites",
    ),
}


def unused(inputs, **options):
    return list(filter(names_unused_option, plan_of(inputs, **options).notices))


def plan_of(inputs, **options):
    return read_plan(to_request(inputs, Options(**options)))


def test_every_option_says_what_it_needs():
    assert NEEDS.keys() == VALUES.keys() == OPTIONS.keys()
    assert all(OPTIONS[name].check(VALUES[name]) != OPTIONS[name].default for name in OPTIONS)


@pytest.mark.parametrize("job", JOBS)
def test_each_option_is_read_or_refused_or_named(job):
    inputs, given, read = JOBS[job]
    assert unused(inputs, **given) == []

    for name in sorted(OPTIONS.keys() - given.keys() - {"rank"}):
        try:
            labels = [
                notice.split()[0] for notice in unused(inputs, **given, **{name: VALUES[name]})
            ]
        except InputError:
            continue
        assert labels == ([] if name in read.split() else [OPTIONS[name].label]), name


def test_a_map_and_its_resolution_are_read_together():
    assert unused(FILES, em_map=VALUES["em_map"], resolution=12) == []


def test_a_screen_refuses_or_names_what_it_does_not_read():
    for name in OPTIONS.keys() - {*TABLES.split(), "b_factors", "effort", "seed"}:
        try:
            options = Options(crosslinks=[TABLE], **{name: VALUES[name]})
            notices = plan_from_folder(EXAMPLE, options, groups=False).notices
        except InputError:
            continue
        assert f"{OPTIONS[name].label} is not used: there is no chain to fold." in notices


def test_homologues_are_of_no_use_with_an_antibody():
    def with_variable_domain(structure):
        names = residue_names(HEAVY.ljust(len(BETA), "A"))
        for residue, name in zip(structure[0][0], names, strict=False):
            residue.name = name

    inputs = [FILES[0], edited(FILES[1], with_variable_domain)]

    assert unused(inputs, crosslinks=[TABLE], homologues=[ALIGNMENT]) == [
        "--homologues is not used: an antibody and its antigen have not evolved together."
    ]


def test_a_linker_that_no_row_needs_is_named():
    table = text_file("links.csv", f"{HEADER}HBA,11,HBB,120,BS3,\n")

    assert unused(FILES, crosslinks=[table], linker="DSS") == [
        "--linker is not used: every row names its own reagent."
    ]


def test_the_notice_reaches_the_terminal_the_result_and_a_batch(tmp_path):
    notice = "--restraints is not used: there is no chain to fold."
    (tmp_path / "links.csv").write_bytes(TABLE.data)
    (tmp_path / "m.csv").write_text(f"name,inputs\nhb,{STRUCTURES[0]};{STRUCTURES[1]}\n")
    options = {"crosslinks": str(tmp_path / "links.csv"), "restraints": "distance"}
    options |= {"effort": "fast", "models": 1, "minimize": "rigid"}
    words, told = [f"--{name}={value}" for name, value in options.items()], []

    words += ["--device=cpu", f"--output={tmp_path / 'one'}"]
    done = CliRunner().invoke(main, ["predict", *map(str, STRUCTURES), *words])
    with (
        serving(tmp_path / "state", "gateway", "assembly") as server,
        Client(server.address) as client,
    ):
        queued = client.submit(STRUCTURES, **options)
        client.batch(tmp_path / "m.csv", output=tmp_path / "many", notify=told.extend, **options)

    assert f"Note: {notice}" in done.output
    assert "Note: --device is not used: the inference tier does not run." in done.output
    assert notice in queued.notices
    assert told == [f"In 1 of 1 entries, {notice}"]
    for folder in ("one", "many/hb"):
        assert notice in json.loads((tmp_path / folder / "result.json").read_text())["notices"]


@pytest.mark.parametrize("command", ["batch", "screen"])
def test_a_batch_or_a_screen_of_structures_names_the_networks_device(tmp_path, command):
    (tmp_path / "links.csv").write_bytes(TABLE.data)
    (tmp_path / "m.csv").write_text(f"name,inputs\nhb,{STRUCTURES[0]};{STRUCTURES[1]}\n")
    inputs = {
        "batch": [str(tmp_path / "m.csv"), "--models=1", "--minimize=rigid"],
        "screen": [f"--structures={EXAMPLE}"],
    }
    words = [f"--crosslinks={tmp_path / 'links.csv'}", f"--output={tmp_path / 'out'}"]

    done = CliRunner().invoke(
        main, [command, *inputs[command], *words, "--effort=fast", "--device=cpu"]
    )

    assert done.exit_code == 0, done.output
    assert "Note: --device is not used: the inference tier does not run." in done.output


def test_check_names_what_needs_inputs():
    found = Client().check(crosslinks=[TABLE], copies={"HBA": 2})

    assert "--copies is not used: no sequence or structure is given." in found.notices
