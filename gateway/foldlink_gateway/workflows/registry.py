"""The workflows as DBOS knows them: by name, and with JSON for arguments.

Their names and arguments are part of the stored format.
"""

import functools

from dbos import DBOS

from foldlink.v1 import job_pb2
from foldlink.wire.chains import ChainTask
from foldlink.wire.records import Json, message_from_json
from foldlink.wire.screen import ScreenOrder
from foldlink_gateway.context import Gateway, RunningJob
from foldlink_gateway.store.records import Ticket
from foldlink_gateway.workflows import calls, chain, job, screen
from foldlink_gateway.workflows.steps import failing_the_job

QUEUED_WORKFLOWS = (job.WORKFLOW, screen.WORKFLOW, calls.WORKFLOW)  # The others are their children.
_MAX_RECOVERIES = 20  # A job that outlives more gateways than this is probably what kills them.


def register_workflows(gateway: Gateway) -> None:
    """Have DBOS run the workflows on `gateway`. Call this once, before DBOS is launched."""
    workflow = functools.partial(
        DBOS.workflow,
        max_recovery_attempts=_MAX_RECOVERIES,
        # The records check themselves. Without this, DBOS would read the type hints at every run.
        validate_args=lambda positional, named: (positional, named),
    )

    @workflow(name=job.WORKFLOW)
    async def run_job(ticket: Json, order: Json) -> None:
        running = RunningJob(gateway, Ticket.from_json(ticket))
        await failing_the_job(running, job.run(running, job.Order.from_json(order), fold_chain))

    @workflow(name=chain.WORKFLOW)
    async def fold_chain(ticket: Json, task: Json, spec: Json, models: int) -> Json:
        running = RunningJob(gateway, Ticket.from_json(ticket))

        async def fold() -> Json:
            options = message_from_json(spec, job_pb2.JobSpec)
            return (await chain.fold(running, ChainTask.from_json(task), options, models)).to_json()

        return (await failing_the_job(running, fold())).to_json()

    @workflow(name=screen.WORKFLOW)
    async def run_screen(ticket: Json, order: Json) -> None:
        running = RunningJob(gateway, Ticket.from_json(ticket))
        work = screen.run(running, ScreenOrder.from_json(order), fold_protein)
        await failing_the_job(running, work)

    @workflow(name=screen.FOLD_WORKFLOW)
    async def fold_protein(ticket: Json, task: Json, spec: Json) -> Json:
        running = RunningJob(gateway, Ticket.from_json(ticket))
        options = message_from_json(spec, job_pb2.JobSpec)
        work = screen.fold_protein(running, ChainTask.from_json(task), options)
        return (await failing_the_job(running, work)).to_json()

    @workflow(name=calls.WORKFLOW)
    async def run_call(task: Json, revision: str | None) -> None:
        await calls.run(gateway, calls.CallTask.from_json(task), revision)
