"""Which jobs need which artifacts."""

import json
from collections.abc import Collection

import sqlalchemy as sa

from foldlink.runtime.artifacts import NAME
from foldlink_gateway.store.database import insert_new
from foldlink_gateway.store.tables import HOLDS, JOBS


def hold(connection: sa.Connection, job_id: str, record: object) -> None:
    """Keep every artifact that `record` names for as long as the job is kept."""
    if digests := sorted(set(NAME.findall(json.dumps(record)))):
        connection.execute(
            insert_new(connection, HOLDS), [{"job": job_id, "digest": digest} for digest in digests]
        )


def held(connection: sa.Connection, owner: str, digests: Collection[str]) -> set[str]:
    query = sa.select(HOLDS.c.digest).join(JOBS).distinct()
    return set(connection.scalars(query.where(HOLDS.c.digest.in_(digests), JOBS.c.owner == owner)))
