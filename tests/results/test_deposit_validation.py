import gzip
import io
from pathlib import Path

import ihm.dictionary
import pytest
from click.testing import CliRunner

import foldlink
from foldlink.cli.main import main
from foldlink.core.reagents import REAGENTS
from foldlink.results.deposition.restraints import _DESCRIPTORS
from tests.results import deposit_cases as cases
from tests.results import map_cases, report_cases, shape_cases
from tests.support import shared

PDBX = Path("/usr/share/libcifpp/mmcif_pdbx.dic")
METADATA = f"""
title = "The \\"open\\" state of the beta' subunit"
authors = ["Author, A."]
crosslinks.accession = "PXD000000"
[subunits.alpha]
database = "PDB"
accession = "0XXX"
uniprot = "P69905"
sequence = "M{cases.ALPHA_SEQUENCE}"
"""


@pytest.fixture(scope="module")
def extension():
    return shared("dictionaries/mmcif_ihm_ext-1.28.dic.gz")


@pytest.fixture(scope="module")
def whole(extension, tmp_path_factory):
    """PDBx and its extension as one file, as mmcif_ihm.dic is."""
    if not PDBX.exists():
        pytest.skip("needs the PDBx dictionary, which Debian's libcifpp-data has")
    text = gzip.decompress(extension.read_bytes()).decode()
    path = tmp_path_factory.mktemp("dictionary") / "mmcif_ihm.dic"
    path.write_text(PDBX.read_text() + text[text.index("\n", text.index("data_")) :])
    return path


@pytest.fixture(scope="module")
def rules(whole):
    with whole.open() as file:
        return ihm.dictionary.read(file)


def tethered():
    """Candidate sites, and links to a tail and to a loop for which the numbers leave no room."""
    closed = [
        cases.overwrite(x, 22, f"{int(x[22:26]) - 7 * (int(x[22:26]) > 56):4}")
        for x in cases.without(*range(1, 10), *range(50, 57))
    ]
    rows = ["alpha,7,beta,120", "alpha,56,beta,120", "alpha,11;139,beta,120,DSBSO"]
    return cases.pair(rows, closed, sequence=cases.ALPHA_SEQUENCE)


@pytest.mark.parametrize(
    "make",
    [
        cases.ranked_with_others,
        report_cases.dimer,
        report_cases.chain,
        tethered,
        cases.with_footprints,
        map_cases.in_map,
        shape_cases.moved,
        shape_cases.conditions,
    ],
)
def test_an_entry_conforms(rules, tmp_path, make):
    rules.validate(io.StringIO(cases.deposit(make(), tmp_path)[0]))


def test_copies_conform_with_all_their_metadata_and_faults_do_not(rules, tmp_path):
    (tmp_path / "m.toml").write_text(METADATA)

    text, _ = cases.deposit(cases.trimer(), tmp_path, metadata=tmp_path / "m.toml")

    rules.validate(io.StringIO(text))
    for right, wrong, fault in (
        ("non-polymer", "ionic", "ionic is not a valid"),
        (" DSPP 1", " PhoX 1", "PhoX is not a valid"),
        ("1 1 1 'best scoring", "1 1 7 'best scoring", "not defined in the parent"),
    ):
        with pytest.raises(ihm.dictionary.ValidatorError, match=fault):
            rules.validate(io.StringIO(text.replace(right, wrong)))


def test_a_screens_pair_and_the_first_release_conform(rules, whole, tmp_path):
    cases.write_weak_pair(tethered(), tmp_path / "pair")

    foldlink.deposit(tmp_path / "pair", tmp_path / "pair.cif")
    notices = foldlink.deposit(cases.RELEASED, tmp_path / "old.cif", dictionary=whole)

    rules.validate(io.StringIO((tmp_path / "pair.cif").read_text()))
    assert "not checked" not in " ".join(notices)


def test_each_reagent_that_the_dictionary_names_has_that_name(rules):
    names = rules.categories["ihm_cross_link_list"].keywords["linker_type"].enumeration

    assert {one.auth_name for one in _DESCRIPTORS.values()} <= names
    unnamed = {one.name.lower() for one in REAGENTS} - _DESCRIPTORS.keys()
    assert unnamed.isdisjoint(name.lower() for name in names)


def test_the_extension_serves_alone_and_compressed(extension, tmp_path):
    text, output = gzip.decompress(extension.read_bytes()).decode(), tmp_path / "out.cif"

    def run(dictionary):
        arguments = [cases.RELEASED, "--models=1", "--dictionary", dictionary, "-o", output]
        return " ".join(CliRunner().invoke(main, ["deposit", *map(str, arguments)]).output.split())

    for right, wrong, fault in (
        (" DSS ", " DSX ", "linker_type value DSS is not a valid"),
        ("_ihm_model_list.model_name", "_ihm_model_list.label", "keywords are not defined"),
        ("_struct_asym.id", "_struct_asym.entity_id", "not defined in the parent"),
    ):
        (tmp_path / "stricter.dic").write_text(text.replace(right, wrong))
        assert fault in run(tmp_path / "stricter.dic")
    assert "Give mmcif_ihm.dic" in run(cases.RELEASED / "model_1.cif")
    assert not output.exists()
    assert "PDBx items were not checked" in run(extension)
    assert output.exists()
