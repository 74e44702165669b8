"""Unused artifacts are deleted, and none that is about to be used."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import obstore
import pytest

from foldlink.client import transfer
from foldlink.core.settings import Settings
from foldlink.formats.files import InputFile
from foldlink.runtime.artifacts import Storage
from foldlink.runtime.sweeping import GATEWAY_MARK, sweep_without_gateway
from foldlink.v1.job_pb2 import CreateJobRequest
from foldlink.v1.job_pb2_grpc import JobServiceStub
from foldlink_gateway.store import retention
from foldlink_gateway.store.database import Database
from tests.support import HEADER, STRUCTURES, make_old, stand_in, text_file, until

OWNER = "0" * 32
AGEING_HOURS = 18  # Not yet old enough for the sweep with which a gateway starts.


def test_an_upload_outlives_a_sweeper_that_was_about_to_delete_its_old_copy(tmp_path, monkeypatch):
    storage, delete, uploads = Storage(Settings(state=tmp_path)), obstore.delete, []
    name = storage.of(OWNER).put(b"links").name
    (path,) = make_old(tmp_path)

    def delete_after_an_upload(objects, doomed):
        if not uploads:
            uploads.append(threads.submit(storage.of(OWNER).put, b"links"))
            until(lambda: saw_the_sweeper.is_set() or uploads[0].done())
        delete(objects, doomed)

    def look_up_and_tell(wanted):
        found = look_up(wanted)
        if wanted.startswith("deleting-"):
            saw_the_sweeper.set()
        return found

    look_up, saw_the_sweeper = storage.look_up, threading.Event()
    monkeypatch.setattr(storage, "look_up", look_up_and_tell)
    monkeypatch.setattr(obstore, "delete", delete_after_an_upload)
    with ThreadPoolExecutor(1) as threads:
        storage.remove(OWNER, path.name, if_written_before=storage.cutoff())

    assert storage.of(OWNER).get(uploads[0].result().name) == b"links"
    assert uploads[0].result().name == name


def test_a_gateway_marks_its_store_and_renews_an_old_upload_that_a_job_names(tmp_path):
    with stand_in(tmp_path, "gateway") as gateway:
        uploaded = transfer.upload(gateway.channel, text_file("q.fa", ">q\nMQIFVKTLTG\n"))
        (path,) = make_old(tmp_path, AGEING_HOURS)
        request = CreateJobRequest(spec={"inputs": [uploaded], "single_sequence": True})

        JobServiceStub(gateway.channel).CreateJob(request)

        assert path.stat().st_mtime > time.time() - 60
        until((tmp_path / "artifacts" / GATEWAY_MARK).exists)


def test_a_job_is_accepted_while_the_store_is_slow_to_delete_its_owners_files(
    tmp_path, monkeypatch
):
    settings, remove, accepted = Settings(state=tmp_path), Storage.remove, []

    def remove_once_a_job_names_it(storage, *doomed, **when):
        request = CreateJobRequest(spec={"inputs": [uploaded], "single_sequence": True})
        accepted.append(JobServiceStub(gateway.channel).CreateJob(request))
        remove(storage, *doomed, **when)

    monkeypatch.setattr(Storage, "remove", remove_once_a_job_names_it)
    with stand_in(tmp_path, "gateway") as gateway:
        uploaded = transfer.upload(gateway.channel, text_file("q.fa", ">q\nMQIFVKTLTG\n"))
        (path,) = make_old(tmp_path, AGEING_HOURS)
        sooner = settings.model_copy(update={"keep_unused_hours": AGEING_HOURS - 1})
        retention.sweep(Database(settings), Storage(sooner), settings)

    assert len(accepted) == 1
    assert path.exists()


def test_a_screen_renews_its_old_table_and_structures(tmp_path):
    with stand_in(tmp_path, "gateway") as gateway:
        table = text_file("links.csv", HEADER + "HBA,7,HBB,8,DSS\n")
        files = [table, *map(InputFile.load, STRUCTURES)]
        links, *structures = (transfer.upload(gateway.channel, file) for file in files)
        paths = make_old(tmp_path, AGEING_HOURS)
        screen = {"structures": [{"file": file} for file in structures]}
        request = CreateJobRequest(spec={"crosslinks": links, "screen": screen})

        JobServiceStub(gateway.channel).CreateJob(request)

        assert [path.stat().st_mtime > time.time() - 60 for path in paths] == [True] * 3


def test_a_server_with_only_a_tier_deletes_its_old_artifacts(tmp_path):
    with stand_in(tmp_path, "msa", FOLDLINK_KEEP_UNUSED_HOURS=1 / 3600) as tier:
        transfer.upload(tier.channel, text_file("q.fa", ">q\nMQIFVKTLTG\n"))
        (owner,) = tmp_path.glob(f"artifacts/{'?' * 32}")

        until(lambda: not list(owner.iterdir()))


@pytest.mark.parametrize(
    ("history", "named", "swept"),
    [
        ("", False, True),
        ("empty at first", True, True),
        ("", True, False),  # A gateway that left no mark may need it.
        ("job store", False, False),
        ("gateway", False, False),
        ("empty at first, gateway", True, False),
    ],
)
def test_tiers_sweep_only_a_store_that_no_job_can_depend_on(tmp_path, history, named, swept):
    settings = Settings(state=tmp_path, artifacts=str(tmp_path / "artifacts") if named else None)
    storage = Storage(settings)

    def sweep_once():
        stopping, answers = threading.Event(), iter([False, True])
        stopping.wait = lambda _: next(answers)
        sweep_without_gateway(storage, settings, stopping)

    if "empty at first" in history:
        sweep_once()
    if "gateway" in history:
        storage.mark(GATEWAY_MARK)
    if "job store" in history:
        (tmp_path / "jobs.sqlite").touch()
    storage.of(OWNER).put(b"old")
    (old,) = make_old(tmp_path)
    young = storage.of(OWNER).put(b"young")

    sweep_once()

    assert old.exists() != swept
    assert storage.of(OWNER).get(young.name) == b"young"


def test_what_a_killed_server_half_wrote_or_half_deleted_is_removed_once_old(tmp_path):
    storage = Storage(Settings(state=tmp_path))
    owner = tmp_path / "artifacts" / ("a" * 32)
    owner.mkdir()
    old = [owner / f"{'b' * 64}#1", owner.parent / f"deleting-{'a' * 32}-{'b' * 64}"]
    kept = [owner / ("b" * 64), owner / "notes#1", owner / f"{'c' * 64}#1"]
    for path in (*old, *kept):
        path.touch()
    for path in (*old, *kept[:2]):
        os.utime(path, (0, 0))

    storage.remove_unfinished(storage.cutoff())

    assert {path for path in owner.parent.rglob("*") if path.is_file()} == set(kept)
