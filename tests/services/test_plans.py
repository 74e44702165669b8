"""What the gateway keeps of a job's files, and how often it reads them."""

import pytest

from foldlink import Client
from foldlink.core.settings import Settings
from foldlink.runtime.artifacts import Storage
from foldlink.v1 import job_pb2
from foldlink.wire.stored_jobs import inputs_in
from foldlink_gateway.plans import PlanCache, parse_job
from tests.support import LINKS, STRUCTURES, inline, stand_in


def test_a_server_parses_a_jobs_table_once_from_submission_to_result(tmp_path):
    with stand_in(tmp_path, "gateway", "assembly") as server, Client(server.address) as client:
        job = client.submit(STRUCTURES, crosslinks=LINKS, effort="fast", models=1)

        assert client.wait(job.name).models[0].measured_links
        assert server.metric("stand_in_tables_parsed_total") == 1


@pytest.mark.parametrize(("room", "kept"), [(0.5, "c"), (2, "ac"), (3, "abc")])
def test_the_plans_used_last_are_kept_within_the_budget_and_others_read_again(tmp_path, room, kept):
    store = Storage(Settings(state=tmp_path)).of("0" * 32)
    spec = job_pb2.JobSpec(inputs=[inline(">q\nMQIFVKTLTG\n")])
    cache = PlanCache(int(room * parse_job(spec, store).size_bytes))

    latest = {job: cache.get(job, spec, store) for job in "abac"}

    assert {job for job in "cab" if cache.get(job, spec, store) is latest[job]} == set(kept)


def test_every_file_of_a_spec_is_found_whichever_field_holds_it():
    spec = job_pb2.JobSpec(
        inputs=[inline("", "a"), inline("", "b")],
        crosslinks=inline("", "c"),
        more_crosslinks=[inline("", "d")],
        table_options={"sequences": inline("", "e"), "columns": {"score": "x"}},
        copies={"a": 2},
        contacts=[{}],
        database="db",
    )

    assert sorted(file.filename for file in inputs_in(spec)) == list("abcde")
