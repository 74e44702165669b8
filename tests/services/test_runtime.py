"""What every server offers, over real channels."""

import hashlib
import stat
from pathlib import Path

import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from foldlink.core.settings import load_settings
from foldlink.v1 import artifact_pb2, job_pb2
from foldlink.v1.artifact_pb2_grpc import ArtifactServiceStub
from foldlink.v1.job_pb2_grpc import JobServiceStub
from tests.support import foldlink, refusal, serving

DATA = bytes(range(256)) * 20_000  # Past gRPC's default limit of 4 MiB.


def upload(server, data, sha256):
    chunks = (data[start : start + 2**20] for start in range(0, len(data), 2**20))
    messages = (artifact_pb2.UploadArtifactRequest(chunk=c, sha256=sha256) for c in chunks)
    return ArtifactServiceStub(server.channel).UploadArtifact(messages)


@pytest.mark.parametrize(
    ("tier", "service"),
    [
        ("gateway", "JobService"),
        ("msa", "MsaService"),
        ("inference", "InferenceService"),
        ("folding", "FoldingService"),
        ("assembly", "AssemblyService"),
    ],
)
def test_each_service_runs_alone_with_health_reflection_errors_and_metrics(tmp_path, tier, service):
    with serving(tmp_path, tier) as server:
        listed = ProtoReflectionDescriptorDatabase(server.channel).get_services()
        request = health_pb2.HealthCheckRequest(service=f"foldlink.v1.{service}")
        health = health_pb2_grpc.HealthStub(server.channel).Check(request)
        absent = artifact_pb2.GetArtifactRequest(name="artifacts/" + "0" * 64)
        refused = refusal(lambda: ArtifactServiceStub(server.channel).GetArtifact(absent))

        assert {name for name in listed if name.startswith("foldlink")} == {
            f"foldlink.v1.{service}",
            "foldlink.v1.ArtifactService",
            *(["foldlink.v1.WorkerService"] if tier != "gateway" else []),
        }
        assert health.status == health_pb2.HealthCheckResponse.SERVING
        assert refused[:3] == ("NOT_FOUND", "NOT_FOUND", "name")
        assert (
            server.metric("foldlink_rpc_calls_total", method="GetArtifact", code="NOT_FOUND") == 1
        )
    assert server.process.returncode == 0


def test_an_artifact_makes_the_round_trip_and_a_download_resumes(server):
    digest, stub = hashlib.sha256(DATA).hexdigest(), ArtifactServiceStub(server.channel)

    artifact = upload(server, DATA, digest)

    assert (artifact.name, artifact.size_bytes) == (f"artifacts/{digest}", len(DATA))
    for offset in (0, 1_234_567, len(DATA)):
        request = artifact_pb2.DownloadArtifactRequest(name=artifact.name, offset=offset)
        assert b"".join(part.chunk for part in stub.DownloadArtifact(request)) == DATA[offset:]


def test_an_upload_with_the_wrong_digest_is_not_stored(server):
    digest = hashlib.sha256(b"whole").hexdigest()

    assert refusal(lambda: upload(server, b"who", digest))[:2] == ("DATA_LOSS", "CHECKSUM_MISMATCH")

    request = artifact_pb2.GetArtifactRequest(name=f"artifacts/{digest}")
    assert (
        refusal(lambda: ArtifactServiceStub(server.channel).GetArtifact(request))[0] == "NOT_FOUND"
    )


@pytest.mark.parametrize("name", ["jobs.sqlite", "artifacts/../jobs.sqlite", "é" * 50_000], ids=len)
def test_an_artifact_name_is_never_a_path(server, name):
    request = artifact_pb2.DownloadArtifactRequest(name=name)

    refused = refusal(lambda: list(ArtifactServiceStub(server.channel).DownloadArtifact(request)))

    assert refused[:3] == ("INVALID_ARGUMENT", "INVALID_INPUT", "name")


def test_inline_content_is_limited(server):
    request = job_pb2.CreateJobRequest(spec={"inputs": [{"content": DATA}]})

    refused = refusal(lambda: JobServiceStub(server.channel).CreateJob(request))

    assert refused[:3] == ("INVALID_ARGUMENT", "LIMIT_EXCEEDED", "spec.inputs[0]")


def test_by_default_a_server_is_private_and_a_second_cannot_take_its_place(tmp_path_factory):
    state = tmp_path_factory.mktemp("s") / "x"
    with serving(state, "msa", listen=None) as server:
        second = foldlink("serve", "msa", FOLDLINK_STATE=state)

        for path in (state, Path(server.address.removeprefix("unix:"))):
            assert stat.S_IMODE(path.stat().st_mode) == 0o700
        assert server.metrics_url.startswith("http://127.0.0.1:")
        assert second.returncode == 1
        assert "another Foldlink server listens on" in second.stderr


def test_a_port_in_use_is_not_shared(server, tmp_path):
    second = foldlink("serve", "msa", "--listen", server.address, FOLDLINK_STATE=tmp_path)

    assert second.returncode == 1
    assert "is it in use?" in second.stderr


@pytest.mark.parametrize(("call_hours", "kept_hours"), [(1, 24), (12, 24), (48, 96)])
def test_unused_artifacts_outlast_the_longest_call(call_hours, kept_hours):
    assert load_settings(call_hours=call_hours).keep_unused_hours == kept_hours
