"""A job with a simulated map and no table, from the request to the reopened folder."""

import gzip
import hashlib

import gemmi
import numpy as np
import pytest

from foldlink import Client, read_result
from foldlink.core.structure import ca_trace
from foldlink.formats.coordinates import read_structure, write_pdb
from foldlink.formats.files import InputFile
from foldlink.formats.mrc import read_mrc
from foldlink.v1 import job_pb2
from foldlink.v1.common_pb2 import EFFORT_FAST
from foldlink.v1.job_pb2_grpc import JobServiceStub
from scripts.simulated_maps import simulate_map
from tests.map_cases import ball_file, mrc_bytes
from tests.support import STRUCTURES, inline

SHIFT = np.array([210.3, -155.2, 87.9])


def subunit_and_map():
    """A helical hairpin, and the map of its dimer in a large box whose axes are permuted."""
    half = read_structure(InputFile.load(STRUCTURES[0]))
    del half[0][0][:93]
    centre = ca_trace(half).mean(axis=0)
    dimer = gemmi.Structure()
    model = dimer.add_model(gemmi.Model(1))
    for sign in (1, -1):
        own, turn = half.clone(), np.diag([sign, sign, 1.0])
        shift = SHIFT + turn @ ([11, 0, 0] - centre)
        own[0].transform_pos_and_adp(
            gemmi.Transform(gemmi.Mat33(turn.tolist()), gemmi.Vec3(*shift))
        )
        model.add_chain(own[0][0])
    shown = simulate_map(dimer, 9.0)
    padded = np.pad(shown.values, 12, "median")
    content = mrc_bytes(padded, (3, 3, 3), origin=shown.origin - 36, axes=(3, 1, 2))
    subunit = InputFile("hairpin.pdb", write_pdb(half, predicted=False))
    return subunit, InputFile("emd.map.gz", gzip.compress(content))


@pytest.fixture(scope="module")
def result(server, tmp_path_factory):
    """The result of a whole map that was sent over gRPC, with its inputs beside it."""
    folder, (subunit, em_map) = tmp_path_factory.mktemp("map"), subunit_and_map()
    for file in (subunit, em_map):
        (folder / file.filename).write_bytes(file.data)
    spec = job_pb2.JobSpec(
        inputs=[inline(folder / subunit.filename)],
        em_map=inline(folder / em_map.filename),
        resolution=9,
        copies={"hairpin": 1},
        max_copies={"hairpin": 2},
        rigid=["*"],
        effort=EFFORT_FAST,
        models=1,
        # As a client spells out the defaults, so that its job below finds these calls in the cache.
        engine="ENGINE_BUILT_IN",
        assembly={"method": "METHOD_DENSE", "minimize": "MINIMIZE_MAIN_CHAIN"},
    )
    name = JobServiceStub(server.channel).CreateJob(job_pb2.CreateJobRequest(spec=spec)).name
    with Client(server.address) as client:
        return client.download(client.wait(name), folder / "result")


def test_a_map_alone_builds_a_dimer_in_its_own_frame(result):
    used, left = (read_mrc(result.em_map_path(unexplained=b).read_bytes()) for b in (False, True))

    assert read_result(result.folder) == result
    assert result.assessment.em_map.correlation > 0.8
    assert ca_trace(result.structure()).mean(axis=0) == pytest.approx(SHIFT, abs=2)
    assert used[0].shape == left[0].shape
    assert left[0].std() < 0.7 * used[0].std()


def test_the_map_tells_the_dimer_from_a_monomer(result):
    counts = [len(read_result(result.folder / one.folder).subunits) for one in result.copies.trials]

    assert (result.copies.decided, result.copies.possible) == (True, [{"hairpin": 2}])
    assert counts == [2, 2, 1]
    assert [trial.rough for trial in result.copies.trials] == [False, True, False]


def test_a_batch_crops_the_map_as_the_gateway_does_and_notices_another(result, server):
    folder = result.folder.parent
    (folder / "m.csv").write_text("inputs,em_map,copies\nhairpin.pdb,emd.map.gz,hairpin=1-2\n")
    given = {
        "output": folder / "batch",
        "resolution": 9,
        "rigid": "*",
        "effort": "fast",
        "models": 1,
    }
    digest = hashlib.sha256((folder / "emd.map.gz").read_bytes()).hexdigest()

    with Client(server.address) as client:
        (row,) = client.batch(folder / "m.csv", **given)
        (folder / "emd.map.gz").write_bytes(gzip.compress(ball_file().data))
        (refused,) = client.batch(folder / "m.csv", **given)

    again = read_result(folder / "batch" / row.folder)
    assert row.verdict.endswith("confident with hairpin=2")
    assert [stage.cached for stage in again.stages] == [True] * 4
    assert again.provenance.input_digests == result.provenance.input_digests
    assert again.provenance.input_digests["em_map"] == digest
    assert f"made with --em-map emd.map.gz [SHA-256 {digest[:8]}]" in refused.error
