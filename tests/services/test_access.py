"""Who can call a server, and what each caller can reach."""

import stat
import subprocess
import threading

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from foldlink import Client, InputError
from foldlink.client import transfer
from foldlink.core import errors
from foldlink.core.settings import Settings
from foldlink.runtime.access import on_behalf_of, owner_of
from foldlink.runtime.server import require_protection
from foldlink.v1 import artifact_pb2, inference_pb2, job_pb2
from foldlink.v1.artifact_pb2_grpc import ArtifactServiceStub
from foldlink.v1.inference_pb2_grpc import InferenceServiceStub
from foldlink.v1.job_pb2_grpc import JobServiceStub
from foldlink.wire.channels import Endpoint, token_file
from foldlink.wire.errors import calling
from tests.backends import make_secrets
from tests.support import (
    CHAIN_TIERS,
    free_port,
    numbered,
    refusal,
    stand_in,
    submit,
    text_file,
    tiers_at,
)

EVE = "e" * 20


@pytest.fixture(scope="module")
def secrets(tmp_path_factory):
    folder = make_secrets(tmp_path_factory.mktemp("s") / "secrets")
    with (folder / "tokens").open("a") as tokens:
        tokens.write(f"\n# A second caller\neve\t{EVE}\r\n")
    return folder


@pytest.fixture(scope="module")
def site(secrets):
    """A gateway and its workers, apart, behind TLS and tokens."""
    common = {
        "FOLDLINK_TLS_CERT": secrets / "tls.crt",
        "FOLDLINK_TLS_KEY": secrets / "tls.key",
        "FOLDLINK_TOKENS": secrets / "tokens",
        "FOLDLINK_LOG_LEVEL": "debug",
        "FOLDLINK_MAX_UPLOAD_GB": 0.002,
        "FOLDLINK_DAILY_UPLOAD_GB": 0.004,
    }
    with stand_in(secrets.parent, *CHAIN_TIERS, **common) as workers:
        own = {"FOLDLINK_TLS_CA": secrets / "ca.crt", "FOLDLINK_TOKEN": token(secrets, "gateway")}
        with stand_in(
            secrets.parent, "gateway", **common | own | tiers_at(workers.address)
        ) as gateway:
            yield gateway, workers


@pytest.fixture
def trusting(secrets, monkeypatch):
    monkeypatch.setenv("FOLDLINK_TLS_CA", str(secrets / "ca.crt"))


def token(secrets, name):
    return (secrets / f"{name}-token").read_text()


def describe(address, name, **settings):
    with Endpoint(address, Settings(**settings)).open() as channel, calling(address):
        return ArtifactServiceStub(channel).GetArtifact(artifact_pb2.GetArtifactRequest(name=name))


def test_by_default_loopback_needs_a_token_that_only_its_user_can_read(server):
    path = token_file(Settings(), server.address)
    with grpc.insecure_channel(server.address) as stranger:
        listing = refusal(lambda: JobServiceStub(stranger).ListJobs(job_pb2.ListJobsRequest()))
        with pytest.raises(grpc.RpcError, match="needs a token"):
            ProtoReflectionDescriptorDatabase(stranger).get_services()
        health = health_pb2_grpc.HealthStub(stranger).Check(health_pb2.HealthCheckRequest())

    assert listing[:2] == ("UNAUTHENTICATED", "UNAUTHENTICATED")
    assert health.status == health_pb2.HealthCheckResponse.SERVING
    assert [stat.S_IMODE(p.stat().st_mode) for p in (path, path.parent)] == [0o600, 0o700]


def test_a_stranger_is_refused_before_it_has_sent_a_request(server):
    never = threading.Event()
    with grpc.insecure_channel(server.address) as stranger:
        call = stranger.stream_unary("/foldlink.v1.JobService/GetJob")
        silent = (b"" for _ in iter(never.wait, True))

        assert call.future(silent, timeout=120).code() == grpc.StatusCode.UNAUTHENTICATED
    never.set()


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "lab.example"])
@pytest.mark.parametrize(("tls", "logins"), [(False, False), (True, False), (False, True)])
def test_any_other_address_needs_both_tls_and_credentials(host, tls, logins):
    require_protection(host, tls=True, logins=True)
    with pytest.raises(InputError, match="open to other machines"):
        require_protection(host, tls=tls, logins=logins)


def test_a_caller_reaches_nothing_of_anothers_even_by_name(site, secrets, trusting):
    gateway, workers = site
    with Client(gateway.address, token=token(secrets, "user")) as user:
        name = submit(user, numbered(1))
        model = user.wait(name).files[-1].artifact.name
    assert describe(workers.address, model, token=token(secrets, "user")).size_bytes

    with Client(gateway.address, token=EVE) as eve:
        assert list(eve.list_jobs()) == []
        for reach in (eve.get_job, eve.wait, eve.cancel, eve.delete):
            with pytest.raises(errors.NotFoundError):
                reach(name)
    for server in site:
        with pytest.raises(errors.NotFoundError):
            describe(server.address, model, token=EVE)
        with pytest.raises(errors.AuthenticationError):
            describe(server.address, model, token="x" * 20)
    with Endpoint(workers.address, Settings(token=EVE)).open() as channel:
        request = inference_pb2.PredictGeometryRequest(alignment={"artifact": model})
        predict, posing = (
            InferenceServiceStub(channel).PredictGeometry,
            on_behalf_of(owner_of("user"), name[5:]),
        )
        assert refusal(lambda: list(predict(request)))[0] == "NOT_FOUND"
        assert refusal(lambda: list(predict(request, metadata=posing)))[0] == "PERMISSION_DENIED"


def test_logs_carry_the_job_through_every_tier_and_hold_no_token_or_sequence(
    site, secrets, trusting
):
    with Client(site[0].address, token=token(secrets, "user")) as user:
        name = submit(user, numbered(2))
        user.wait(name)
        with pytest.raises(InputError):
            submit(user, numbered(2) + "1")

    gateway, workers = ([line for line in s.logged() if line.get("job") == name[5:]] for s in site)
    assert {line["message"] for line in gateway} >= {"job accepted", "stage ended"}
    assert len({line["method"] for line in workers}) == 4
    text = "".join(server.log.read_text() for server in site)
    assert not any(
        secret in text
        for secret in (numbered(2), token(secrets, "user"), token(secrets, "gateway"))
    )


def test_tls_is_needed_and_checked(site, secrets, tmp_path):
    absent, known = "artifacts/" + "0" * 64, token(secrets, "user")
    with pytest.raises(errors.UnavailableError):
        describe(site[0].address, absent, token=known)
    with pytest.raises(errors.UnavailableError, match="over TLS"):
        describe(
            site[0].address, absent, token=known, tls_ca=make_secrets(tmp_path / "x") / "ca.crt"
        )


def test_tokens_change_without_a_restart_and_each_has_an_allowance(site, secrets, trusting):
    before, new = (secrets / "tokens").read_text(), "n" * 20
    (secrets / "tokens").write_text(f"{before}newcomer {new}\n")

    def upload(megabytes, token=new):
        with Endpoint(site[0].address, Settings(token=token)).open() as channel, calling(""):
            return transfer.upload(channel, text_file("x", "x" * int(megabytes * 1e6)))

    with pytest.raises(errors.LimitError, match="limit of 2,000,000"):
        upload(2.1)
    assert upload(1.9).artifact
    with pytest.raises(errors.QuotaError, match=r"0\.004 GB a day"):
        upload(1.9)
    assert upload(1.9, EVE).artifact
    (secrets / "tokens").write_text(before)
    with pytest.raises(errors.AuthenticationError):
        upload(0.1)


def test_a_client_certificate_names_its_caller_and_probes_need_none(
    secrets, trusting, monkeypatch, tmp_path
):
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=robot"
    command += " -keyout robot.key -out robot.crt -CA ca.crt -CAkey ca.key"
    subprocess.run(command.split(), cwd=secrets, check=True, capture_output=True)
    files = {"CERT": "tls.crt", "KEY": "tls.key", "CLIENT_CA": "ca.crt"}
    tls = {f"FOLDLINK_TLS_{name}": secrets / file for name, file in files.items()}
    probes = f"127.0.0.1:{free_port()}"

    with stand_in(tmp_path, FOLDLINK_PROBES=probes, **tls) as server:
        with Client(server.address) as nameless, pytest.raises(errors.UnavailableError):
            list(nameless.list_jobs())
        monkeypatch.setenv("FOLDLINK_CLIENT_CERT", str(secrets / "robot.crt"))
        monkeypatch.setenv("FOLDLINK_CLIENT_KEY", str(secrets / "robot.key"))
        with Client(server.address) as robot:
            assert robot.wait(submit(robot, numbered(3))).models
        with grpc.insecure_channel(probes) as plain:
            assert (
                health_pb2_grpc.HealthStub(plain).Check(health_pb2.HealthCheckRequest()).status == 1
            )
            with pytest.raises(grpc.RpcError, match="UNIMPLEMENTED"):
                JobServiceStub(plain).ListJobs(job_pb2.ListJobsRequest())

    owners = [path.name for path in (tmp_path / "artifacts").iterdir() if path.is_dir()]
    assert owners == [owner_of("robot")]
