import csv
import gzip
import json
import shutil

import numpy as np
import pytest

from foldlink import Client
from foldlink.core.geometry import BINS, CONTACT_BINS, contact_precision
from foldlink.core.progress import Progress
from foldlink.molecule.ideal import ideal_backbone, ideal_geometry
from foldlink.v1 import inference_pb2
from foldlink.v1.inference_pb2_grpc import InferenceServiceStub
from foldlink_inference.algebra import InPlace
from foldlink_inference.devices import Device
from foldlink_inference.ensemble import Ensemble
from foldlink_inference.features import Features
from foldlink_inference.training.chains import Rules, select_chains
from foldlink_inference.training.examples import Example, split, subsample
from foldlink_inference.training.labels import UNKNOWN, make_labels, true_contacts
from tests.inference.cases import largest_difference, random_codes
from tests.support import foldlink, serving, shared

ANY = Rules(max_resolution=None, min_homologues=0, max_identity=1)
SMALL = ["--networks", 1, "--blocks", 4, "--channels", 16, "--learning-rate", 0.01]
SMALL += ["--max-resolution", 0, "--min-homologues", 0, "--max-identity", 1]


@pytest.fixture(scope="module")
def tf():
    import tensorflow

    (cpu,) = tensorflow.config.list_physical_devices("CPU")
    tensorflow.config.set_logical_device_configuration(
        cpu, [tensorflow.config.LogicalDeviceConfiguration()] * 2
    )
    return tensorflow


def test_labels_are_the_bins_that_folding_reads_and_mask_missing_residues():
    backbone = ideal_backbone(
        np.radians(np.random.default_rng(0).uniform([-150, 100, 180], [-60, 160, 180], (20, 3)))
    )
    expected = np.array([getattr(ideal_geometry(backbone), key).argmax(axis=-1) for key in BINS])
    backbone[4] = np.nan
    expected[:, 4] = expected[:, :, 4] = UNKNOWN

    assert np.array_equal(make_labels(backbone), expected)
    assert {0, 36} <= set(expected[0].ravel())


def test_subsamples_keep_the_query_and_are_uniform_in_log_size():
    rng = np.random.default_rng(0)

    samples = [subsample(999, rng) for _ in range(3000)]

    assert all(rows[0] == 0 and len(set(rows)) == len(rows) for rows in samples)
    decades = np.bincount([len(str(len(rows))) for rows in samples])[1:]
    assert decades == pytest.approx([1000] * 3, rel=0.1)


def test_each_network_has_a_split_of_its_own():
    splits = [split(list(range(100)), np.random.default_rng(k)) for k in range(2)]

    assert [(len(training), len({*training, *held})) for training, held in splits] == [
        (95, 100)
    ] * 2
    assert splits[0][1] != splits[1][1]


def test_chains_are_selected_by_the_papers_rules(tmp_path):
    def add(name, case, resolution, rows=slice(None)):
        header = f"EXPDTA    X-RAY DIFFRACTION\nREMARK   2 RESOLUTION.    {resolution} ANGSTROMS.\n"
        atoms = gzip.decompress(shared(f"fold/{case}/native.pdb.gz").read_bytes()).decode()
        (tmp_path / f"{name}.pdb").write_text(header * bool(resolution) + atoms)
        records = (
            gzip.decompress(shared(f"fold/{case}/msa.a3m.gz").read_bytes()).decode().split(">")
        )
        (tmp_path / f"{name}_A.a3m").write_text(">".join(records[rows]))

    add("best", "1K1A_A", "1.50", slice(300))
    add("twin", "1K1A_A", "2.00", slice(300))
    add("other", "T1001", "2.50")
    add("coarse", "T1078", "2.60")
    add("nmr", "T1078", None)
    add("lonely", "T1055", "1.00")
    add("swapped", "T1078", "1.00")
    shutil.copy(tmp_path / "other.pdb", tmp_path / "swapped.pdb")
    (tmp_path / "short.a3m").write_text(">q\nMKVLAAGIVG\n")
    shutil.copy(tmp_path / "other.pdb", tmp_path / "short.pdb")

    chains, reasons = select_chains(tmp_path, Rules(), Progress())

    assert [chain.name for chain in chains] == ["best_A.a3m", "other_A.a3m"]
    assert np.isnan(chains[0].backbone[:6]).all()
    assert chains[0].backbone[6, 0] == pytest.approx([14.581, 13.195, 3.479])
    assert reasons == {
        "coarse_A.a3m": "its resolution is 2.6 Å",
        "lonely_A.a3m": "it has 27 homologues",
        "nmr_A.a3m": "it states no X-ray resolution",
        "short.a3m": "it has 10 residues",
        "swapped_A.a3m": "no chain of swapped.pdb has its query's sequence",
        "twin_A.a3m": "it is 100% identical to best_A.a3m",
    }


def test_the_keras_and_onnx_forms_of_a_released_network_agree(tf, networks):
    from foldlink_inference.training.network import from_tensors

    codes = random_codes(50, 30)
    features = Features(codes, InPlace(), Progress()).whole().transpose(1, 2, 0)[None]

    logits = from_tensors(networks[0])(features)

    served = Ensemble(networks[:1], Device(2)).predict(codes, range(1), Progress()).geometry
    trained = {key: tf.nn.softmax(x[0]).numpy() for key, x in zip(BINS, logits, strict=True)}
    assert largest_difference(served, trained) < 1e-4


def test_two_devices_take_one_step_on_chains_of_unequal_length_and_a_checkpoint_resumes_it(
    tf, tmp_path
):
    from foldlink_inference.training.learner import Learner
    from foldlink_inference.training.network import to_tensors

    def example(length):
        features = Features(random_codes(9, length), InPlace(), Progress()).whole()
        return Example(
            features.transpose(1, 2, 0), make_labels(ideal_backbone(np.full((length, 3), 2.5)))
        )

    def learner():
        return Learner((1, 8), 0.01, tmp_path, tf.distribute.MirroredStrategy(["/CPU:0", "/CPU:1"]))

    examples, first = [example(14), example(17)], learner()
    losses = [first.learn(examples) for _ in range(10)]
    first.save()
    resumed = learner()

    assert (first.batch, resumed.steps) == (2, 10)
    assert losses[-1] < losses[0] - 1
    assert resumed.learn(examples) == pytest.approx(first.learn(examples))
    ours, theirs = to_tensors(first.network), to_tensors(resumed.network)
    assert all(np.allclose(ours[name], theirs[name], atol=1e-6) for name in ours)


def test_a_small_network_learns_real_chains_resumes_and_is_served(tmp_path):
    data, out = tmp_path / "data", tmp_path / "mine"
    for name in ("6MRR_A", "T1008", "1QYS_A"):
        shutil.copytree(shared(f"fold/{name}"), data / name)

    first = foldlink("train", data, "-o", out, *SMALL, "--epochs", 5)
    second = foldlink("train", data, "-o", out, *SMALL, "--epochs", 150, TF_NUM_INTRAOP_THREADS=1)

    assert first.returncode == second.returncode == 0, first.stderr + second.stderr
    assert "Network 1 resumes after step 10." in second.stderr
    history = list(csv.DictReader((out / "history.csv").read_text().splitlines()))
    assert [int(row["epoch"]) for row in history] == list(range(1, 151))
    assert 0 <= float(history[-1]["validation_precision"]) <= 1
    with (
        serving(tmp_path, "gateway", "inference", "folding", "--weights", out / "model") as server,
        Client(server.address) as client,
    ):
        precisions = []
        for chain in select_chains(data, ANY, Progress())[0]:
            client.geometry(chain.alignment, output=tmp_path / "found.npz")
            chances = np.load(tmp_path / "found.npz")["dist"][..., CONTACT_BINS].sum(axis=-1)
            touching = true_contacts(make_labels(chain.backbone))
            precisions.append(contact_precision(chances, touching, 0.5))
        (listed,) = (
            InferenceServiceStub(server.channel)
            .ListModels(inference_pb2.ListModelsRequest())
            .models
        )
        result = client.predict(
            chain.alignment, effort="fast", models=1, output=tmp_path / "result"
        )

    assert sorted(precisions)[1] > 0.6, precisions  # The third chain was kept for validation.
    digest = json.loads((out / "model/manifest.json").read_text())["digest"]
    assert (listed.name, listed.weights_digest, listed.uncalibrated) == ("mine", digest, True)
    assert (result.provenance.model, result.provenance.weights_digest) == ("mine", digest)
    assert result.uncalibrated
    assert (
        "uncalibrated: geometry is from the model mine"
        in (tmp_path / "result/report.html").read_text()
    )
