import io
import math
import shutil
import statistics
from dataclasses import replace
from pathlib import Path

import gemmi
import ihm.dictionary
import ihm.reader
import modelcif.reader
import pytest
from click.testing import CliRunner
from scipy.spatial.transform import RigidTransform

import foldlink
from foldlink.cli.main import main
from foldlink.core.assembly import MeasuredLink, SitePair
from foldlink.core.crosslinks import ResidueId, Site
from foldlink.core.reagents import REAGENTS
from foldlink.core.structure import from_model, join
from foldlink.crosslinks.mapping import TableOptions
from foldlink.options.declarations import Options
from foldlink.plan.job import Request, read_plan
from foldlink.results.build import BuiltModel
from foldlink.results.deposition.restraints import _DESCRIPTORS
from foldlink.results.methods import write_methods
from foldlink.results.records import Model, Provenance, Stage
from tests.formats.structure_cases import ALPHA, hetero, overwrite, pdb
from tests.results import ihm_rules, report_cases
from tests.support import EXAMPLE, HEADER, text_file

PDBX_DICTIONARY = Path("/usr/share/libcifpp/mmcif_pdbx.dic")
RELEASED = Path(__file__).parent / "format-1"
ALPHA_SEQUENCE = "".join((EXAMPLE / "haemoglobin.fasta").read_text().split(">")[1].splitlines()[1:])
# The names and codes are placeholders.
METADATA = f"""
title = "A test; of 'quotes'"
authors = ["Author, A.", "Author, B."]
crosslinks = {{ accession = "PXD000000" }}
[subunits.alpha]
description = "Haemoglobin alpha"
database = "pdb"
accession = "0XXX"
uniprot = "P69905"
sequence = "M{ALPHA_SEQUENCE}"
"""


def trimer():
    """Three simulated copies with gaps and a zinc ion. Model 2 swaps two, and lacks a residue."""
    lines = [overwrite(x, 60, " 20.00") for x in ALPHA if int(x[22:26]) not in (1, 2, 50, 51)]
    near = [float(lines[0][k : k + 8]) + 2.2 for k in (30, 38, 46)]
    file = replace(pdb(lines, "TER", hetero("ZN", "ZN", 200, near, "ZN")), filename="alpha.pdb")
    rows = "alpha,7,alpha,7,,\nalpha,16,alpha,60,home-made,25\nalpha,11,alpha,11,PhoX,\n"
    rows += "alpha,50,alpha,99,home-made,25\n"  # In the gap.
    rows += "alpha,1,alpha,90,bs2g,25\n"  # Before the first residue.
    request = Request(
        inputs=[file],
        copies={"alpha": 3},
        crosslinks=[text_file("links.csv", HEADER + rows)],
        table=TableOptions(linker="BS3"),
    )
    plan = read_plan(request)
    models = []
    for rank, shifts in enumerate([(0, 45, 120), (0, 120, 45)], start=1):
        moves = [RigidTransform.from_translation([x, 0, 0]) for x in shifts]
        structure = join([unit.structure for unit in plan.subunits], moves)
        if rank == 2:
            del structure[0]["A"][1]
        figures = Model(rank=rank, score=rank, probability=0.2, clashes=0)
        models.append(BuiltModel(figures=figures, structure=from_model(structure[0])))
    pair = SitePair(Site("A", ResidueId(60)), Site("B", ResidueId(90)))
    contact = MeasuredLink(pair=pair, max_distance=10.0, distance=40.0)
    assessment = report_cases._assessment(plan, links=(contact,))
    return report_cases._outcome(plan, models, assessment=assessment)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    top = tmp_path_factory.mktemp("deposit")
    for make in (trimer, report_cases.dimer, report_cases.chain):
        report_cases.write_folder(make(), top / make.__name__)
    (top / "deposit.toml").write_text(METADATA)
    return top


@pytest.fixture(scope="module")
def entries(folders):
    """The text and the notices of each case."""
    found = {}
    for folder in (folders / "trimer", folders / "dimer", folders / "chain", RELEASED):
        metadata = folders / "deposit.toml" if folder.name == "trimer" else None
        notices = foldlink.deposit(folder, folders / "out.cif", metadata=metadata, models=2)
        found[folder.name] = (folders / "out.cif").read_text(encoding="ascii"), " ".join(notices)
    return found


def test_reading_modelcif_first_does_not_change_an_entry(folders, entries, tmp_path):
    with (folders / "trimer/model_1.cif").open() as file:
        modelcif.reader.read(file)

    foldlink.deposit(
        folders / "trimer", tmp_path / "out.cif", metadata=folders / "deposit.toml", models=2
    )

    assert (tmp_path / "out.cif").read_text(encoding="ascii") == entries["trimer"][0]


def test_a_residue_that_only_the_metadata_names_is_written_after_reading_modelcif(
    folders, tmp_path
):
    modelcif.reader.read(
        io.StringIO("data_x\n_chem_comp.id ILE\n_chem_comp.ma_provenance 'CCD Core'\n")
    )
    metadata = tmp_path / "deposit.toml"  # The chain has no isoleucine, but for this in its gap.
    metadata.write_text(METADATA.replace("DLSHGS", "DLSIGS"))

    foldlink.deposit(folders / "trimer", tmp_path / "out.cif", metadata=metadata)

    system, _ = read_back((tmp_path / "out.cif").read_text())
    assert system.entities[0].sequence[49].id == "ILE"


def read_back(text):
    (system,) = ihm.reader.read(io.StringIO(text))
    return system, list(system.ensembles[0].model_group)


@pytest.fixture(scope="module")
def dictionary(folders):
    if not PDBX_DICTIONARY.exists():
        pytest.skip("needs the PDBx dictionary, which Debian's libcifpp-data has")
    (folders / "ihm.dic").write_text(PDBX_DICTIONARY.read_text() + ihm_rules.extension())
    return folders / "ihm.dic"


def test_every_entry_conforms_to_pdbx_and_to_the_rules_of_ihmcif(entries, dictionary):
    with dictionary.open() as file:
        rules = ihm.dictionary.read(file)

    for text, _ in entries.values():
        rules.validate(io.StringIO(text))

    text = entries["trimer"][0]
    for right, wrong, fault in (
        ("non-polymer", "ionic", "ionic is not a valid"),
        (" DSPP 1", " PhoX 1", "PhoX is not a valid"),
        ("PXD000000", "'PXD 0'", "does not match item type"),
        ("1 1 1 'best scoring", "1 1 7 'best scoring", "not defined in the parent"),
        ("1 1 1 'best scoring", "1 1 ? 'best scoring", "Mandatory"),
    ):
        assert right in text
        with pytest.raises(ihm.dictionary.ValidatorError, match=fault):
            rules.validate(io.StringIO(text.replace(right, wrong)))
    assert {one.auth_name for one in _DESCRIPTORS.values()} <= set(ihm_rules.REAGENT_NAMES)
    assert {one.name.lower() for one in REAGENTS} <= _DESCRIPTORS.keys()


def test_an_entry_is_written_only_if_it_conforms_to_the_users_dictionary(dictionary, tmp_path):
    stricter, output = tmp_path / "stricter.dic", tmp_path / "out.cif"
    stricter.write_text(dictionary.read_text().replace("\n'DSS'\n", "\n"))

    def run(given):
        arguments = [RELEASED, "--models=1", "--dictionary", given, "-o", output]
        return " ".join(CliRunner().invoke(main, ["deposit", *map(str, arguments)]).output.split())

    assert "linker_type value DSS is not a valid" in run(stricter)
    assert "Give mmcif_ihm.dic" in run(RELEASED / "model_1.cif")
    assert not output.exists()
    assert "which conforms to" in run(dictionary)
    assert output.exists()


def test_atoms_read_back_as_the_models_have_them(folders, entries):
    text, _ = entries["trimer"]
    result = foldlink.read_result(folders / "trimer")

    def atoms(model):
        return sorted((str(one), round(one.atom.pos.x, 2)) for one in model.all())

    deposited = gemmi.make_structure_from_block(gemmi.cif.read_string(text)[0])
    assert [atoms(model) for model in deposited] == [atoms(result.structure(k)[0]) for k in (1, 2)]


def test_metadata_names_the_entry_and_completes_the_sequence(entries):
    system, (first, second) = read_back(entries["trimer"][0])

    assert (system.title, system.authors) == ("A test; of 'quotes'", ["Author, A.", "Author, B."])
    protein, zinc = system.entities
    assert (protein.description, zinc.description) == ("Haemoglobin alpha", "ZN")
    assert "".join(one.code for one in protein.sequence) == ALPHA_SEQUENCE
    assert protein.references[0].alignments[0].db_begin == 2
    assert system.restraints[0].dataset.location.access_code == "PXD000000"
    starts = {part.starting_model for part in first.representation} - {None}
    assert {(s.dataset.location.access_code, s.asym_id) for s in starts} == {("0XXX", "A")}
    for model, gaps in ((first, set()), (second, {(4, 4)})):
        assert {
            (r.seq_id_begin, r.seq_id_end) for r in model.not_modeled_residue_ranges
        } == gaps | {(1, 2), (50, 51)}
    assert "unknown" not in entries["trimer"][1]


def test_each_chain_of_a_subunit_has_the_tables_name_or_metadata_of_its_own(tmp_path):
    report_cases.write_folder(report_cases.with_core(), tmp_path / "result")
    metadata = tmp_path / "m.toml"
    metadata.write_text(f"[chains.A]\nuniprot = 'P69905'\nsequence = 'M{ALPHA_SEQUENCE}'")

    foldlink.deposit(tmp_path / "result", tmp_path / "out.cif", metadata=metadata)

    alpha, beta, _ = read_back((tmp_path / "out.cif").read_text())[0].entities
    assert (alpha.description, beta.description) == ("HBA_HUMAN", "HBB_HUMAN")
    assert (alpha.references[0].accession, beta.references) == ("P69905", [])


def test_nothing_is_invented_without_metadata(entries):
    text, notices = entries["dimer"]
    system, _ = read_back(text)

    assert (system.title, system.authors, system.citations) == (ihm.unknown, [], [])
    assert "_ihm_dataset_related_db_reference" not in text
    assert "Experimental model" not in text
    assert " polymer man " not in text
    assert "title, authors, crosslinks.accession, subunits.HBA.accession" in notices


def test_rigid_and_flexible_parts_are_those_of_the_result(entries):
    _, (model, _) = read_back(entries["dimer"][0])

    parts = [(p.asym_unit._id, *p.asym_unit.seq_id_range, p.rigid) for p in model.representation]
    assert parts == [
        *(("A", 1, 88, True), ("A", 89, 94, False), ("A", 95, 135, True), ("A", 136, 141, False)),
        ("B", 1, 146, True),
    ]


@pytest.mark.parametrize(("case", "count"), [("dimer", 7), ("chain", 3), ("format-1", 3)])
def test_the_fit_of_each_link_is_that_of_the_deposited_atoms(entries, case, count):
    system, models = read_back(entries[case][0])
    cas = [
        {(a.asym_unit, a.seq_id): (a.x, a.y, a.z) for a in model.get_atoms() if a.atom_id == "CA"}
        for model in models
    ]

    links = [link for restraint in system.restraints for link in restraint.cross_links]
    assert (system.restraints[0].linker.auth_name, len(links)) == ("DSS", count)
    for link in links:
        measured = link.experimental_cross_link
        ends = (link.asym1, measured.residue1.seq_id), (link.asym2, measured.residue2.seq_id)
        distances = [math.dist(ca[ends[0]], ca[ends[1]]) for ca in cas]
        (fit,) = link.fits.values()
        assert fit.median_distance == pytest.approx(statistics.median(distances), abs=0.02)
        assert f"in {sum(d <= link.distance.distance for d in distances)} of 2" in fit.details


def test_reagents_copies_and_contacts(entries):
    system, _ = read_back(entries["trimer"][0])

    default, unknown, phox, bs2g, contact = system.restraints
    assert [r.linker.auth_name for r in (default, unknown, phox, bs2g)] == [
        "BS3",
        "Other",
        "DSPP",
        "BS2G",
    ]
    assert unknown.linker.common_name == "home-made"
    either = [{link.asym1.strand_id, link.asym2.strand_id} for link in default.cross_links]
    assert either == [{"A", "B"}, {"A", "C"}]
    assert not any(link.restrain_all for link in default.cross_links)
    assert contact.distance.distance == 10


def test_links_in_a_gap_and_a_tail_are_restraints_on_their_own_residues(folders, entries):
    system, _ = read_back(entries["trimer"][0])
    table = foldlink.read_result(folders / "trimer").link_table()

    tethered = [
        link
        for restraint in system.restraints[:-1]
        for link in restraint.cross_links
        if link.granularity == "by-feature"
    ]
    measured = [link.experimental_cross_link for link in tethered]
    ends = [{(r.comp.id, r.seq_id) for r in (one.residue1, one.residue2)} for one in measured]
    assert ends == [{("HIS", 50), ("LYS", 99)}, {("VAL", 1), ("LYS", 90)}]
    assert list(table.missing1 + table.missing2) == ["", "", "", "50", "1"]
    medians = [fit.median_distance for link in tethered for fit in link.fits.values()]
    assert medians == pytest.approx(list(table.distance_1[3:]), abs=0.01)


def test_a_link_whose_residue_has_no_number_restrains_its_anchors(tmp_path):
    kept = [line for line in ALPHA if not 50 <= int(line[22:26]) <= 56]
    closed = [overwrite(x, 22, f"{int(x[22:26]) - 7 * (int(x[22:26]) > 56):4}") for x in kept]
    request = Request(
        inputs=[replace(pdb(closed), filename="alpha.pdb")],
        copies={"alpha": 2},
        crosslinks=[text_file("links.csv", HEADER + "alpha,54,alpha,99,,25\nalpha,7,alpha,7,DSS")],
        table=TableOptions(sequences=text_file("search.fasta", f">alpha\n{ALPHA_SEQUENCE}\n")),
    )
    plan = read_plan(request)
    moves = [RigidTransform.from_translation([x, 0, 0]) for x in (0, 45)]
    structure = from_model(join([unit.structure for unit in plan.subunits], moves)[0])
    model = BuiltModel(figures=Model(rank=1, score=1, probability=0.2), structure=structure)
    outcome = report_cases._outcome(plan, [model], assessment=report_cases._assessment(plan))
    report_cases.write_folder(outcome, tmp_path / "result")

    notices = foldlink.deposit(tmp_path / "result", tmp_path / "out.cif")

    _, anchored = read_back((tmp_path / "out.cif").read_text())[0].restraints
    assert anchored.distance.distance == pytest.approx(25 + 7.8, abs=0.1)  # Three residues away.
    assert "alpha 54 to alpha 99" in anchored.feature1.details
    assert "1 link(s) end on residues for which" in " ".join(notices)


def test_a_folder_of_the_first_release_says_what_it_lacks(entries):
    assert "no methods.txt" in entries["format-1"][1]
    assert "no methods.txt" not in entries["dimer"][1]
    assert "built with Foldlink" in read_back(entries["dimer"][0])[0].model_details


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        ("titel = 'x'", "titel: no such key"),
        ("title: x", "not TOML"),
        ("authors = ['Müller, A.']", "ASCII"),
        ("crosslinks.accession = 'PRIDE PXD000000'", "one code alone"),
        ("crosslinks.database = 'Zenodo'", "one of PRIDE"),
        ("[chains.Z]", "which no model has"),
        ("[chains.B]\nsequence = 'MKV'", "chains.B.sequence does not contain"),
        ("[subunits.gamma]", "subunits are alpha"),
        ("[subunits.alpha]\naccession = '0XXX'", "both database and accession"),
        ("[subunits.alpha]\nsequence = 'MKV'", "does not contain"),
    ],
)
def test_faulty_metadata_stops_the_command(folders, tmp_path, metadata, cause):
    (tmp_path / "m.toml").write_text(metadata, encoding="utf-8")

    with pytest.raises(foldlink.InputError, match=cause):
        foldlink.deposit(folders / "trimer", tmp_path / "o.cif", metadata=tmp_path / "m.toml")

    assert not (tmp_path / "o.cif").exists()


def test_the_command_keeps_the_models_and_names_a_missing_file(tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "result")

    def run(output):
        return CliRunner().invoke(main, ["deposit", str(folder), "--models=1", "-o", str(output)])

    assert "Left unknown" in run(tmp_path / "entry.cif").output
    assert len(read_back((tmp_path / "entry.cif").read_text())[1]) == 1
    assert "is one of the inputs" in run(folder / "model_1.cif").output
    (folder / "crosslinks.csv").unlink()
    assert "crosslinks.csv" in run(tmp_path / "entry.cif").output


def test_the_methods_state_the_settings_and_the_doubts():
    options = Options(minimize="anneal", copies={"alpha": 3}, contacts=[("A:60", "B:90")], seed=4)

    text = write_methods(replace(trimer(), options=options))

    assert "30 Å for BS3, 25 Å for home-made, 20 Å for PhoX and 25 Å for bs2g" in text
    assert "simulated annealing" in text
    assert "except for: --copies alpha=3 --contact A:60 B:90 --minimize anneal." in text
    assert "is not a confident answer, since other poses score nearly as well" in text
    assert "\n" not in text  # Nothing that it could cite was used.


def test_the_methods_cite_only_what_ran():
    outcome = report_cases.chain()
    made_by = Provenance(engine="built-in, OpenMM 8.6.1")
    stage = Stage(title="relax", tier="folding", state="succeeded", provenance=made_by)

    text = write_methods(replace(outcome, result=replace(outcome.result, stages=(stage,))))

    paragraph, reference = text.split("\n\n")
    assert "OpenMM 8.6.1 (Eastman et al., 2024)" in paragraph
    assert reference.startswith("Eastman P")
