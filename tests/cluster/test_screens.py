"""A screen in a batch, on PostgreSQL and several assembly replicas."""

from foldlink import Client, read_screen
from tests.backends import Names
from tests.screen.cases import write_grid_study
from tests.support import free_port, serving, side_by_side, tiers_at, until


def test_a_screen_does_not_depend_on_the_number_of_replicas(postgres, tmp_path):
    names, port = Names(tmp_path / "hosts"), free_port()
    names.set({"assembly.test": ["127.0.0.2", "127.0.0.3"]})
    variables = names.variables | tiers_at(f"assembly.test:{port}", ["assembly"])
    variables["FOLDLINK_POSTGRES_URL"] = postgres.new_database()
    write_grid_study(tmp_path)
    (tmp_path / "batch.csv").write_text("name,structures,crosslinks\nstudy,structures,links.csv\n")

    def screen(replicas):
        until(lambda: gateway.metric("foldlink_replicas", tier="assembly") == replicas)
        client.batch(tmp_path / "batch.csv", output=tmp_path / f"on_{replicas}")
        (job,) = client.list_jobs()
        assert not any(stage.cached for stage in client.get_job(job.name).stages)
        client.delete(job.name)  # With its cached stages.
        return read_screen(tmp_path / f"on_{replicas}/study").pairs

    with (
        side_by_side(
            serving(tmp_path / "state", "gateway", **variables),
            *(
                serving(tmp_path / "state", "assembly", listen=f"127.0.0.{k}:{port}")
                for k in (2, 3)
            ),
        ) as (gateway, *_),
        Client(gateway.address) as client,
    ):
        shared = screen(2)
        names.set({"assembly.test": ["127.0.0.2"]})
        alone = screen(1)

    assert [pair.status for pair in shared] == ["modelled"] * 9
    assert shared == alone
