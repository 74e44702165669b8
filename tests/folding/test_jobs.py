"""Folding as users ask for it."""

import io
from collections import Counter

import modelcif.reader
import numpy as np
import pytest

from foldlink import Client, InputError
from foldlink.core.effort import EFFORTS
from foldlink.core.engines import installed_engines
from foldlink.core.geometry import Geometry
from foldlink.formats.coordinates import read_structure
from foldlink.formats.files import InputFile
from foldlink.formats.npz import write_geometry
from foldlink.plan.decoys import REFINEMENT_ROUNDS, choose_for_relaxation
from foldlink.v1.folding_pb2 import Decoy
from foldlink_folding.protocol import cutoff_and_schedule
from tests.support import HEADER, PEPTIDE, foldlink, pyrosetta, serving, traces


@pytest.fixture(scope="module")
def files(tmp_path_factory, small):
    """A sequence with ideal geometry, and with geometry that knows nothing of its last quarter."""
    folder = tmp_path_factory.mktemp("fold")
    (folder / "q.fasta").write_text(f">q\n{small.sequence}\n")
    (folder / "ideal.npz").write_bytes(write_geometry(small.geometry))
    arrays = {key: array.copy() for key, array in vars(small.geometry).items()}
    for array in arrays.values():
        array[28:] = array[:, 28:] = np.eye(array.shape[-1])[0]
    (folder / "tail.npz").write_bytes(write_geometry(Geometry(**arrays)))
    return folder


def fold(address, files, geometry, output, **options):
    with Client(address) as client:
        return client.predict(
            files / "q.fasta", geometry=files / geometry, output=output, **options
        )


def test_confidence_shows_which_part_is_unknown_in_both_formats(server, files, tmp_path):
    result = fold(server.address, files, "tail.npz", tmp_path, models=1)

    chain = read_structure(InputFile.load(tmp_path / "model_1.pdb"))[0][0]
    scores = np.array([residue.get_ca().b_iso for residue in chain])
    assert 0 <= scores.min() <= scores[32:].max() < scores[:24].min() - 20 < 80
    (system,) = modelcif.reader.read(io.StringIO((tmp_path / "model_1.cif").read_text()))
    ((model,),) = system.model_groups
    whole, *local = sorted(model.qa_metrics, key=lambda metric: metric.mode)
    assert [metric.value for metric in local] == pytest.approx(scores)
    assert [metric.residue.seq_id for metric in local] == list(range(1, 41))
    assert (
        whole.value == result.models[0].estimated_tm_score == result.subunits[0].estimated_tm_score
    )


def test_estimates_are_marked_as_uncalibrated_for_one_kind_of_restraint(server, files, tmp_path):
    usual, partial = (
        fold(
            server.address,
            files,
            "ideal.npz",
            tmp_path / kind,
            restraints=kind,
            effort="fast",
            models=1,
        )
        for kind in ("all", "distance")
    )

    assert (usual.uncalibrated, partial.uncalibrated) == (False, True)
    assert "distance restraints alone" in " ".join(partial.verdict)


def test_sampling_stops_when_the_best_decoys_agree_and_goes_on_when_not(server, files, tmp_path):
    sure, unsure = (
        fold(server.address, files, name, tmp_path / name, models=1).subunits[0]
        for name in ("ideal.npz", "tail.npz")
    )

    assert sure.hybrids is None
    assert sure.decoys == 15 < unsure.decoys <= 60
    assert sure.estimated_tm_score > unsure.estimated_tm_score + 0.1


def test_paper_effort_relaxes_the_best_ten_of_each_cutoff():
    paper = EFFORTS["paper"]
    protocols = [cutoff_and_schedule(index) for index in range(paper.decoys)]
    ranked = [Decoy(index=k, cutoff=cutoff) for k, (cutoff, _) in enumerate(sorted(protocols))]

    chosen = choose_for_relaxation(ranked, paper, 5)

    assert list(Counter(protocols).values()) == [10] * 15
    assert sorted(decoy.index for decoy in chosen) == [k for k in range(150) if k % 30 < 10]


def test_two_replicas_share_the_work_and_give_the_models_of_one(server, files, tmp_path_factory):
    state, out = tmp_path_factory.mktemp("s"), tmp_path_factory.mktemp("out")
    options = {"seed": 3, "models": 2, "refine": True}
    alone = fold(server.address, files, "ideal.npz", out / "one", **options)

    with (
        serving(state, "folding") as first,
        serving(state, "folding", FOLDLINK_THREADS="1") as second,
    ):
        addresses = f"{first.address}, unix:{state}/absent, {second.address}"
        with serving(state, "gateway", FOLDLINK_FOLDING_ADDRESS=addresses) as gateway:
            shared = fold(gateway.address, files, "ideal.npz", out / "two", **options)
        folds, hybrids = (
            [
                replica.metric("foldlink_rpc_calls_total", method=method, code="OK")
                for replica in (first, second)
            ]
            for method in ("FoldDecoys", "RefineDecoys")
        )

    # A call this short can end before the next starts, so one replica may take a whole round.
    assert sum(hybrids) > REFINEMENT_ROUNDS
    assert all(np.add(folds, hybrids))
    assert shared.subunits[0].hybrids == 40
    assert shared.models == alone.models
    assert (out / "two/model_2.cif").read_bytes() == (out / "one/model_2.cif").read_bytes()


def test_links_within_a_chain_are_measured_and_restrain_only_when_asked(server, files, tmp_path):
    (tmp_path / "links.csv").write_text(HEADER + "q,2,q,40,,9\n")
    options = {"crosslinks": tmp_path / "links.csv", "effort": "fast", "models": 2}

    measured = fold(server.address, files, "tail.npz", tmp_path / "free", **options)
    fold(server.address, files, "tail.npz", tmp_path / "tied", fold_with_links=True, **options)

    assert [(m.met_links, m.measured_links) for m in measured.models] == [(0, 1)] * 2
    trace = traces(tmp_path / "tied/model_1.pdb")["q"]
    assert np.linalg.norm(trace[1] - trace[39]) < 12


def test_rosetta_is_refused_before_the_job_is_queued_unless_it_is_installed(server, files):
    with Client(server.address) as client:
        before = len(list(client.list_jobs()))
        job = {"geometry": files / "ideal.npz", "engine": "rosetta"}
        if "rosetta" in installed_engines():
            client.cancel(client.submit(files / "q.fasta", **job).name)
        else:
            with pytest.raises(InputError, match="pip install pyrosetta-installer"):
                client.submit(files / "q.fasta", **job)

        assert len(list(client.list_jobs())) == before + len(installed_engines()) - 1


@pytest.mark.parametrize("engine", ["built-in", pyrosetta("rosetta")])
def test_the_doctor_folds_a_helix(server, engine):
    done = foldlink("doctor", "--engine", engine, "--server", server.address)

    assert done.returncode == 0, done.stdout
    assert f"{engine}: works. 181 atoms" in done.stdout


def test_one_network_gets_lower_estimates_for_the_same_model_and_no_warning(server, tmp_path):
    (tmp_path / "q.fasta").write_text(f">q\n{PEPTIDE}\n")
    options = {"effort": "fast", "models": 1}

    with Client(server.address) as client:
        fast = client.predict(
            tmp_path / "q.fasta", single_sequence=True, output=tmp_path / "fast", **options
        )
    given = fold(server.address, tmp_path, "fast/chains/q.npz", tmp_path / "given", **options)

    assert not fast.uncalibrated
    assert fast.models[0].score == given.models[0].score
    assert fast.models[0].estimated_tm_score < given.models[0].estimated_tm_score - 0.05
