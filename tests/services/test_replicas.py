"""How a gateway finds a tier's replicas, and a free slot among them."""

import asyncio
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest

from foldlink.core.settings import Settings
from foldlink.v1.worker_pb2 import Worker
from foldlink_gateway.scheduling import replicas
from foldlink_gateway.scheduling.replicas import Needs, Pool, Replica


class OneSlot:
    """A replica's WorkerService."""

    busy = asked = 0

    async def __call__(self, *_, **__):
        self.asked += 1
        return Worker(slots=1, busy_slots=self.busy)


@pytest.fixture
def worker(monkeypatch):
    service = OneSlot()
    monkeypatch.setattr(Replica, "method", lambda *_: service)
    return service


def test_a_freed_slot_goes_to_an_owners_most_urgent_call():
    async def call(pool, rank):
        async with pool.slot(Needs(rank=rank), on_waiting=None):
            served.append(rank)
            await asyncio.sleep(0)

    async def compete():
        pool = Pool("msa", [], Settings())
        pool.live = [Replica(None, None, Worker(slots=1))]
        await asyncio.gather(*(call(pool, rank) for rank in (9, 3, 5, 1, 4)))

    served = []
    asyncio.run(compete())

    assert served == [9, 1, 3, 4, 5]


@pytest.mark.parametrize("whose", ["the gateway's", "another caller's"])
def test_a_replica_is_idle_as_soon_as_the_call_that_filled_it_has_ended(worker, whose):
    async def count_during_and_after():
        pool = Pool("msa", ["unix:/replica"], Settings())
        await pool.refresh()
        async with pool.slot(Needs(), None) if whose == "the gateway's" else nullcontext():
            worker.busy = 1
            await pool.refresh()
            during = await pool.count_idle()
        worker.busy = 0
        return during, await pool.count_idle()

    assert asyncio.run(count_during_and_after()) == (0, 1)


def test_jobs_that_count_the_idle_replicas_together_share_the_asking(worker):
    async def count_together():
        pool, worker.busy = Pool("msa", ["unix:/replica"], Settings()), 1
        await pool.refresh()
        worker.asked = 0
        return await asyncio.gather(*(pool.count_idle() for _ in range(50)))

    assert asyncio.run(count_together()) == [0] * 50
    assert worker.asked == 2  # The first job's question was on its way before the others came.


def test_a_name_server_that_hangs_leaves_the_threads_for_queries_free(monkeypatch):
    asked, gives_up = threading.Event(), threading.Event()

    def hang(*_, **__):
        asked.set()
        gives_up.wait(120)
        gives_up.set()
        raise socket.gaierror

    async def query_meanwhile():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        refreshing = asyncio.create_task(Pool("msa", ["localhost:1"], Settings()).refresh())
        try:
            async with asyncio.timeout(120):
                while not asked.is_set():
                    await asyncio.sleep(0)
            return await asyncio.to_thread(gives_up.is_set)
        finally:
            gives_up.set()
            await refreshing

    monkeypatch.setattr(socket, "getaddrinfo", hang)

    assert asyncio.run(query_meanwhile()) is False


def test_a_routine_look_that_just_missed_a_tier_does_not_answer_for_a_new_job(
    monkeypatch, tmp_path
):
    """Or a local command would now and then say that it waits for a server that is up."""
    monkeypatch.setattr(replicas, "_FRESH_SECONDS", 3600)

    async def is_fresh_after_each_look():
        pool, fresh = Pool("msa", [f"unix:{tmp_path}/absent"], Settings()), []
        for for_job in (False, True):
            await pool.refresh(for_job=for_job)
            fresh.append(pool.just_refreshed)
        return fresh

    assert asyncio.run(is_fresh_after_each_look()) == [False, True]
