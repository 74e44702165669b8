"""Real processes on PostgreSQL and S3, killed and cut off in the middle of jobs."""

import signal
from collections import Counter
from contextlib import ExitStack

import pytest

from foldlink import Client
from foldlink.core.errors import StorageError
from foldlink.core.settings import TIERS
from tests.backends import cable_to
from tests.support import (
    CHAIN_TIERS,
    GLOBINS,
    HEADER,
    PEPTIDE,
    STRUCTURES,
    await_stage,
    free_port,
    gated,
    serving,
    side_by_side,
    stand_in,
    submit,
    text_file,
    tiers_at,
    until,
)


def models(result):
    return {file.path: file.artifact.name for file in result.files if "model_" in file.path}


def test_a_job_survives_every_fault_with_the_same_models_and_no_stage_done_twice(
    postgres, s3, secrets, weights, tmp_path
):
    (tmp_path / "links.csv").write_text(HEADER + "q,7,HBB,8,DSS\nq,16,HBB,17,DSS\n")
    inputs = [text_file("q.fa", f">q\n{PEPTIDE}\n"), STRUCTURES[1]]
    options = {"database": GLOBINS.stem, "crosslinks": tmp_path / "links.csv", "models": 2}
    addresses = {tier: f"127.0.0.1:{free_port()}" for tier in TIERS}
    user, own = ((secrets / f"{name}-token").read_text() for name in ("user", "gateway"))

    with ExitStack() as held:
        cable = held.enter_context(cable_to(s3.port))
        shared = s3.variables(cable.server_address[1]) | {
            "FOLDLINK_POSTGRES_URL": postgres.new_database(),
            "FOLDLINK_TOKENS": secrets / "tokens",
            "FOLDLINK_TOKEN": own,
            "FOLDLINK_TAKEOVER_SECONDS": 4,
            "FOLDLINK_WEIGHTS": weights,
            "FOLDLINK_DATABASE": GLOBINS,
            **{f"FOLDLINK_{tier.upper()}_ADDRESS": at for tier, at in addresses.items()},
        }

        # A call first reads its input, so a cable that holds data back keeps the call running.
        gates = {name: held.enter_context(cable_to(s3.port)) for name in (*TIERS, "last")}

        def start(service, through=cable):
            listen = addresses.get(service, "127.0.0.1:0")
            endpoint = {"AWS_ENDPOINT": f"http://127.0.0.1:{through.server_address[1]}"}
            return serving(tmp_path / service, service, listen=listen, **shared | endpoint)

        gateway, *workers = held.enter_context(
            side_by_side(start("gateway"), *(start(tier, gates[tier]) for tier in TIERS))
        )
        running = dict(zip(TIERS, workers, strict=True))
        with Client(gateway.address, token=own) as other:  # Another owner, so nothing is cached.
            undisturbed = other.wait(other.submit(inputs, **options).name)
        client = held.enter_context(Client(gateway.address, token=user))
        for gate in gates.values():
            gate.flowing.clear()
        name = client.submit(inputs, **options).name

        for tier, word in zip(TIERS, ("search", "geometry", "decoys", "assembly"), strict=True):
            await_stage(client, name, word)
            running[tier].process.kill()
            lost = {"tier": tier, "cause": "worker_lost"}
            until(lambda lost=lost: gateway.metric("foldlink_retries_total", **lost))
            if tier == "inference":
                postgres.crash()
            with cable.cut() if tier == "folding" else ExitStack():
                through = gates["last"] if tier == "assembly" else cable
                workers.append(held.enter_context(start(tier, through)))
                if tier == "folding":
                    until(lambda: workers[-1].metric("foldlink_slots_busy"))
            if tier == "inference":
                postgres.start()
        successor = held.enter_context(start("gateway"))
        until(lambda: workers[-1].metric("foldlink_slots_busy"))
        gateway.process.kill()
        gateway.process.wait()
        gates["last"].flowing.set()
        disturbed = held.enter_context(Client(successor.address, token=user)).wait(name)
        until(lambda: any(line["message"] == "job ended" for line in successor.logged()))

        assert len(models(disturbed)) == 4
        assert models(disturbed) == models(undisturbed)
        lines = [line for s in (gateway, successor, *workers) for line in s.logged()]
        ours = [line for line in lines if line.get("job") == name[5:]]
        answered = Counter(line["method"] for line in ours if line.get("code") == "OK")
        assert answered.total() == len(disturbed.stages), answered
        assert [line["message"] for line in ours].count("job ended") == 1


def test_gateways_share_jobs_and_one_that_wakes_after_a_failover_ends_none_twice(
    postgres, tmp_path
):
    shared = {"FOLDLINK_POSTGRES_URL": postgres.new_database(), "FOLDLINK_TAKEOVER_SECONDS": 2}
    with stand_in(tmp_path, *CHAIN_TIERS, FOLDLINK_SLOTS=4) as workers:
        shared |= tiers_at(workers.address)
        pair = (serving(tmp_path, "gateway", **shared) for _ in range(2))
        with side_by_side(*pair) as (steady, paused), Client(steady.address) as client:
            sequences = list(map(gated, range(45)))  # More than one gateway runs at once.
            names = [submit(client, letters) for letters in sequences]
            until(lambda: paused.metric("foldlink_cache_lookups_total"))

            paused.process.send_signal(signal.SIGSTOP)
            until(lambda: any("failover" in line["message"] for line in steady.logged()))
            workers.release(*sequences)
            paused.process.send_signal(signal.SIGCONT)

            assert all(client.wait(name).models for name in names)
            until(
                lambda: sum(g.metric("foldlink_jobs_ended_total") for g in (steady, paused)) == 45
            )


def test_a_lasting_loss_of_s3_fails_the_job_with_that_reason(postgres, s3, tmp_path):
    with cable_to(s3.port) as cable:
        shared = s3.variables(cable.server_address[1]) | {"FOLDLINK_RETRY_SECONDS": 1}
        with (
            stand_in(tmp_path, FOLDLINK_POSTGRES_URL=postgres.new_database(), **shared) as server,
            Client(server.address) as client,
        ):
            name = submit(client, gated(0))
            await_stage(client, name, "decoys")

            with cable.cut():
                server.release(gated(0))
                with pytest.raises(StorageError, match="artifact store cannot be reached"):
                    client.wait(name)

            assert server.metric("foldlink_retries_total", cause="storage") >= 2
            again = client.wait(submit(client, gated(0)))
            assert [stage.cached for stage in again.stages] == [True, True, False, False]
