"""Structure files as simulations, the PDB's assemblies and other programs write them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldlink import InputError
from foldlink.core.structure import amino_acids, ca_trace
from foldlink.plan.job import Request, read_plan
from foldlink.plan.subunits import read_subunits, subunit_notices
from tests.formats.structure_cases import (
    ALPHA,
    alpha,
    atoms,
    burial,
    hetero,
    mmcif_block,
    moved,
    overwrite,
    pdb,
    subunit,
    with_b_factors,
)
from tests.plan.cases import FILES
from tests.support import HEADER, text_file

CLEAN = atoms(alpha())
FIRST_ATOM = np.array(CLEAN[0][-1])


def models(*parts):
    return [line for k, p in enumerate(parts, 1) for line in (f"MODEL {k:8}", *p, "ENDMDL")]


def plddt(found):
    assert found.predicted
    return np.array([residue.get_ca().b_iso for _, residue in amino_acids(found.structure)])


def test_the_copies_of_a_biological_assembly_are_chains_that_share_their_links():
    assembly = pdb(models(ALPHA, moved(ALPHA, [45, 0, 0])), name="assembly.pdb1")
    links = text_file("links.csv", HEADER + "A,7,B,8,DSS\n")

    plan = read_plan(Request(inputs=[assembly, FILES[1]], crosslinks=[links]))

    # The copy does not take the name B, which the table means for the other file.
    assert [[chain.name for chain in unit.chains] for unit in plan.subunits] == [["A", "C"], ["B"]]
    (link,) = plan.restraints()
    assert {frozenset((a.chain, b.chain)) for a, b in link.pairs} == set(
        map(frozenset, ("AB", "CB"))
    )
    first, second = np.split(ca_trace(plan.subunits[0].structure), 2)
    assert second - first == pytest.approx(np.tile([45, 0, 0], (141, 1)))


@pytest.mark.parametrize("drift", [0, 200])
def test_models_that_overlap_or_change_shape_apart_are_conformers(drift):
    noise = np.random.default_rng(0).normal(size=(len(ALPHA), 3))

    found = subunit(models(ALPHA, moved(ALPHA, noise + drift)))

    assert [conformer.name for conformer in found.conformers] == ["x.pdb#1", "x.pdb#2"]
    assert atoms(found.structure) == CLEAN


def test_frames_between_end_records_are_conformers():
    assert len(subunit(ALPHA, "END", moved(ALPHA, 0.5), "END").conformers) == 2


def test_overlapping_models_of_different_residues_are_refused():
    shorter = [line for line in ALPHA if int(line[22:26]) != 70]

    with pytest.raises(InputError, match=r"x.pdb#2 cannot be conformers.*differs at residue 70"):
        subunit(models(ALPHA, shorter))


@pytest.mark.parametrize(
    "name", ["SOL", "WAT", "TIP3", "TIP4", "TIP", "T3P", "SPC", "SPCE", "POPC"]
)
@pytest.mark.parametrize("record", ["ATOM  ", "HETATM"])
def test_solvent_is_dropped(name, record):
    solvent = [overwrite(hetero(name, " OW", 200 + k, FIRST_ATOM + k), 0, record) for k in (2, 3)]

    assert atoms(subunit(ALPHA, solvent).structure) == CLEAN


def test_a_box_of_water_may_overflow_its_numbers():
    water = overwrite(hetero("SOL", " OW", "****", FIRST_ATOM + 3), 6, "*****")

    assert atoms(subunit(ALPHA, water).structure) == CLEAN


@pytest.mark.parametrize("name", ["NA", "CL", "K", "Na+", "Cl-", "SOD", "CLA", "POT"])
def test_the_salt_of_a_simulation_is_dropped_and_its_bound_zinc_is_kept(name):
    salt = hetero(name, name, 200, FIRST_ATOM + 1.4)
    zinc = hetero("ZN2", "ZN", 201, FIRST_ATOM - 1.2)

    found = atoms(subunit(ALPHA, salt, zinc, hetero("SOL", " OW", 202, FIRST_ATOM + 9)).structure)

    assert [(residue, element) for residue, _, _, element, _ in found[len(CLEAN) :]] == [
        ("ZN", "Zn")
    ]


def test_outside_a_simulation_only_the_ions_that_touch_nothing_are_dropped():
    ions = [hetero("NA", "NA", 200 + k, FIRST_ATOM + k, "NA") for k in (1, 60)]
    chlorophyll = [hetero("CLA", name, 300, FIRST_ATOM + 2) for name in ("MG", " CHA")]

    found = atoms(subunit(ALPHA, "TER", ions, chlorophyll).structure)

    assert [number for _, number, *_ in found[len(CLEAN) :]] == ["201", "300", "300"]


@pytest.mark.parametrize(
    "names",
    [
        {"HIS": "HIE", "CYS": "CYX", "LYS": "LYN", "ASP": "ASH", "GLU": "GLH"},
        {"HIS": "HIP", "CYS": "CYM", "VAL": "NVAL"},
        {"HIS": "HSD", "LYS": "LSN"},
        {"HIS": "HSE", "ASP": "ASPP"},
        {"HIS": "HISB", "CYS": "CYSH", "LYS": "LYSH", "ARG": "ARGN"},
    ],
)
@pytest.mark.parametrize("record", ["ATOM  ", "HETATM"])
def test_force_fields_residue_names_give_the_clean_structure(names, record):
    lines = [
        overwrite(overwrite(line, 17, f"{names[line[17:20]]:<4}"), 0, record)
        if line[17:20] in names
        else line
        for line in ALPHA
    ]

    assert atoms(subunit(lines).structure) == CLEAN


def test_charmm_atom_names_without_elements_give_the_clean_structure():
    leucine = [line for line in ALPHA if line[17:26] == "LEU A   2"]
    clean = [
        line.replace("LEU", "ILE").replace(" CG ", " CG1").replace("CD2", "CG2") for line in leucine
    ]
    clean.append(overwrite(clean[3], 12, " OXT"))
    names = {"CD1": "CD", "O": "OT1", "OXT": "OT2"}
    stripped = [(line[:66], line[12:16].strip()) for line in clean]
    charmm = [overwrite(line, 12, f"{names.get(name, name):<4}") for line, name in stripped]

    assert atoms(subunit(charmm).structure) == atoms(subunit(clean).structure)


def test_homoserine_is_not_taken_for_charmms_histidine():
    lines = [overwrite(line, 17, "HSE") if line[22:26] == "   3" else line for line in ALPHA]

    assert subunit(lines).structure[0][0][2].name == "HSE"  # It has a serine's oxygen.


@pytest.mark.parametrize(
    ("chain", "segments", "names"),
    [(" ", ["PROA", "PROC"], "AC"), ("P", ["PROA", "PROB"], "AB"), (" ", ["SEG1", "SEG2"], "AB")],
)
def test_segments_are_chains(chain, segments, names):
    parts = [
        [overwrite(overwrite(line, 21, chain), 72, segment) for line in moved(ALPHA, 40 * k)]
        for k, segment in enumerate(segments)
    ]

    found = subunit(*parts).chains

    assert [(chain.name, len(chain.residues)) for chain in found] == [(n, 141) for n in names]


@pytest.mark.parametrize(
    "lines", [ALPHA * 2, [*ALPHA, "TER", *ALPHA], [line for line in ALPHA for _ in range(2)]]
)
def test_atoms_that_are_there_twice_are_read_once(lines):
    found = subunit(lines)

    assert atoms(found.structure) == CLEAN
    assert any("twice" in notice for notice in subunit_notices([found]))


def test_a_nul_or_a_no_break_space_loses_no_atom():
    lines = ["REMARK\0", ALPHA[0], ALPHA[1].replace(" ", "\N{NO-BREAK SPACE}"), *ALPHA[2:]]

    assert atoms(subunit(lines).structure) == CLEAN


def without_column(column):
    block = mmcif_block(alpha())
    block.find_values(f"_atom_site.{column}").erase()
    return text_file("x.cif", block.as_string())


@pytest.mark.parametrize(
    "column", ["label_alt_id", "id", "type_symbol", "occupancy", "label_asym_id", "auth_seq_id"]
)
def test_mmcif_needs_no_column_that_can_be_done_without(column):
    assert atoms(read_subunits([without_column(column)])[0].structure) == CLEAN


def test_a_missing_column_is_named():
    with pytest.raises(InputError, match=r"lack the column _atom_site\.Cartn_y"):
        read_subunits([without_column("Cartn_y")])


@pytest.mark.parametrize(
    ("header", "scale", "predictor"),
    [
        ("TITLE     ESMFOLD V1 PREDICTION FOR INPUT", 1, "ESMFold"),
        ("TITLE     ESMFOLD V1 PREDICTION FOR INPUT", 100, "ESMFold"),
        ("PARENT N/A", 1, "unknown"),
        ("", 1, "unknown"),
        ("", 100, "unknown"),
    ],
)
def test_confidence_is_read_on_either_scale(header, scale, predictor):
    values = 0.5 + 0.45 * burial()

    found = subunit(header, with_b_factors(values * scale))

    assert plddt(found) == pytest.approx(100 * values, abs=0.51)
    assert found.predictor == predictor


def test_confidence_of_each_atom_is_told_from_b_factors_without_a_header():
    def per_atom(values, step):
        depth = {"G": 1, "D": 2, "E": 3, "Z": 4, "H": 5}
        return [
            overwrite(line, 60, f"{float(line[60:66]) + step * depth.get(line[14], 0):6.2f}")
            for line in with_b_factors(values)
        ]

    assert subunit(per_atom(60 + 35 * burial(), -3)).predicted
    assert not subunit(per_atom(80 - 35 * burial(), 3)).predicted


def test_an_error_in_angstroms_becomes_plddt():
    found = subunit("REMARK     ROBETTA MODEL", with_b_factors([1.5] * 100 + [0.55] * 41))

    assert plddt(found)[[0, -1]] == pytest.approx([70, 95], abs=0.1)


def test_b_factors_stay_measured_though_the_header_speaks_of_alphafold():
    title = "TITLE     CRYSTAL STRUCTURE SOLVED WITH AN ALPHAFOLD MODEL"

    assert not subunit(title, "EXPDTA    X-RAY DIFFRACTION", ALPHA).predicted
    assert not subunit(title, with_b_factors(40 - 30 * burial())).predicted


def test_two_names_of_one_subunit_cannot_ask_for_different_things():
    with pytest.raises(InputError, match="--copies A=2 and hba=3 name one subunit"):
        read_subunits(FILES, {"A": 2, "hba": 3})
    with pytest.raises(InputError, match="HBA both measured and confidence"):
        read_subunits(FILES, b_factors={"A": "measured", "hba": "confidence"})


def test_the_user_has_the_last_word_on_b_factors():
    files = [pdb(with_b_factors(0.9 - 0.5 * burial()), name="odd.pdb"), FILES[1]]

    def read(**b_factors):
        return [unit.predicted for unit in read_subunits(files, b_factors=b_factors)]

    assert read() == [False, True]
    assert read(**{"*": "measured"}) == [False, False]
    assert read(**{"*": "measured", "ODD": "confidence"}) == [True, False]
    with pytest.raises(InputError, match="needs a name that fits one structure: 'odd', 'HBB'"):
        read(typo="measured")
    with pytest.raises(InputError, match="run from 120 to 120"):
        subunit(with_b_factors([120] * 141), b_factors={"*": "confidence"})


WHOLE = subunit(ALPHA).chains[0].residues
NAMES = [residue.name for residue in alpha()[0][0]]
SEQRES = [
    f"SEQRES {k // 13 + 1:3} A  141  " + " ".join(NAMES[k : k + 13]) for k in range(0, 141, 13)
]


@settings(max_examples=40)
@given(st.integers(0, 8), st.integers(20, 110), st.integers(2, 12), st.integers(0, 8))
def test_missing_residues_complete_the_sequence(head, start, length, tail):
    absent = {*range(1, head + 1), *range(start, start + length), *range(142 - tail, 142)}

    (chain,) = subunit(SEQRES, [line for line in ALPHA if int(line[22:26]) not in absent]).chains

    assert [residue.number for residue in chain.missing] == sorted(absent)
    assert {**chain.residues, **chain.missing} == WHOLE


def test_missing_residues_keep_the_authors_numbers():
    remarks = ["REMARK 465     VAL A    -7", "REMARK 465     LEU A    -6"]

    (chain,) = subunit(remarks, SEQRES, [line for line in ALPHA if int(line[22:26]) > 2]).chains

    assert {str(number): code for number, code in chain.missing.items()} == {"-7": "V", "-6": "L"}


def test_a_gap_without_free_numbers_gets_insertion_codes():
    numbers = [int(line[22:26]) for line in ALPHA]
    lines = [
        overwrite(line, 22, f"{n - 2 * (n > 61):4}")
        for line, n in zip(ALPHA, numbers, strict=True)
        if n not in (60, 61)
    ]

    (chain,) = subunit(SEQRES, lines).chains

    assert {str(number): code for number, code in chain.missing.items()} == {"59A": "K", "59B": "K"}


def test_mmcif_gives_missing_residues_and_a_file_without_a_sequence_gives_none():
    structure = alpha()
    del structure[0][0][49]

    (found,) = read_subunits([text_file("x.cif", mmcif_block(structure).as_string())])

    assert list(found.chains[0].missing.items()) == [((50, ""), "H")]
    assert not subunit([line for line in ALPHA if int(line[22:26]) != 50]).chains[0].missing
