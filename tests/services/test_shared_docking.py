"""A job's pair searches, conditions and numbers of copies, shared out among assembly replicas."""

import signal
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest

from foldlink import Client
from foldlink.core.errors import InputError
from foldlink.formats.files import InputFile
from foldlink.v1 import assembly_pb2
from foldlink.v1.common_pb2 import Input
from foldlink.v1.job_pb2 import CreateJobRequest
from foldlink.v1.job_pb2_grpc import JobServiceStub
from foldlink.wire.docked_pairs import decode_docked
from tests.backends import Names
from tests.screen.cases import table
from tests.soak import spec_of
from tests.support import (
    HEADER,
    LINKS,
    STRUCTURES,
    free_port,
    inline,
    serving,
    side_by_side,
    text_file,
    tiers_at,
    until,
)


def test_the_result_does_not_depend_on_the_number_of_replicas(tmp_path):
    names, port = Names(tmp_path / "hosts"), free_port()
    names.set({"assembly.test": ["127.0.0.2", "127.0.0.3"]})
    found = names.variables | tiers_at(f"assembly.test:{port}", ["assembly"])
    options = {
        "crosslinks": [LINKS, text_file("copies.csv", HEADER + "HBA,127,HBA,127,DSS")],
        "copies": {"HBA": 2},
        "effort": "fast",
        "models": 2,
    }

    def assemble(folder):
        job = client.submit(STRUCTURES, **options).name
        result = client.wait(job)
        client.download(result, tmp_path / folder)
        client.delete(job)  # With its cached stages.
        return result

    with (
        side_by_side(
            serving(tmp_path, "gateway", **found),
            *(serving(tmp_path, "assembly", listen=f"127.0.0.{k}:{port}") for k in (2, 3)),
        ) as (gateway, *_),
        Client(gateway.address) as client,
    ):
        until(lambda: gateway.metric("foldlink_replicas", tier="assembly") == 2)
        shared = assemble("shared")
        names.set({"assembly.test": ["127.0.0.2"]})
        until(lambda: gateway.metric("foldlink_replicas", tier="assembly") == 1)
        alone = assemble("alone")

    parts = [f"docking pairs, part {k} of 2" for k in (1, 2)]
    assert [stage.title for stage in shared.stages] == [*parts, "assembly"]
    assert [stage.title for stage in alone.stages] == ["assembly"]
    assert (shared.models, shared.assessment) == (alone.models, alone.assessment)
    for path in ("model_1.cif", *(density.path for density in shared.assessment.densities)):
        first, second = ((tmp_path / name / path).read_bytes() for name in ("shared", "alone"))
        assert first == second


@pytest.fixture(scope="module")
def two_replicas(tmp_path_factory):
    state = tmp_path_factory.mktemp("s")
    with side_by_side(*(serving(state, "assembly") for _ in range(2))) as replicas:
        found = tiers_at(",".join(replica.address for replica in replicas), ["assembly"])
        with serving(state, "gateway", **found) as gateway:
            until(lambda: gateway.metric("foldlink_replicas", tier="assembly") == 2)
            yield gateway, replicas


@pytest.mark.parametrize(
    ("kind", "method", "calls"),
    [
        ("conditions", "AssembleComplex", 2),
        ("copies", "AssembleComplex", 3),
        ("map", "DockPairs", 2),
        ("states", "DockPairs", 2),
    ],
)
def test_a_jobs_calls_count_in_the_backlog_and_go_to_both_replicas(
    two_replicas, kind, method, calls
):
    def answered():
        labels = {"method": method, "code": "OK"}
        return np.array([one.metric("foldlink_rpc_calls_total", **labels) for one in replicas])

    (gateway, replicas), spec = two_replicas, spec_of(kind, 0)
    if method == "DockPairs":  # Two subunits have only one pair.
        links = inline(table("A 7 B 8", "A 11 B 17", "B 8 B 8").text, "links.csv")
        spec |= {"copies": {"B": 2}, "crosslinks": links}
    before = answered()

    with ExitStack() as frozen:
        for replica in replicas:
            replica.process.send_signal(signal.SIGSTOP)
            frozen.callback(replica.process.send_signal, signal.SIGCONT)
        job = JobServiceStub(gateway.channel).CreateJob(CreateJobRequest(spec=spec)).name
        until(lambda: gateway.metric("foldlink_tasks", tier="assembly") == calls)
        assert gateway.metric("foldlink_tasks_by_method", method=method) == calls

    with Client(gateway.address) as client:
        assert client.wait(job).models
    until(lambda: (answered() > before).all())


@pytest.mark.parametrize("poses", [[1.0] * 5, [1.0] * 24, [np.nan] * 24])
def test_minima_that_are_no_rigid_poses_are_refused(poses):
    docked = assembly_pb2.DockedPairs(pairs=[{"poses": poses, "halves": [True] * 2}])

    store = SimpleNamespace(read=lambda *_: InputFile("", docked.SerializeToString()))

    with pytest.raises(InputError, match="not a result of DockPairs"):
        decode_docked([Input()], store)
