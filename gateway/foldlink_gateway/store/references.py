"""Artifact references: which jobs need which artifacts, so that retention spares those."""

import json
from collections.abc import Collection

import sqlalchemy as sa

from foldlink.runtime.artifacts import NAME
from foldlink.wire.records import Json
from foldlink_gateway.store.database import insert_new
from foldlink_gateway.store.tables import JOBS, REFERENCES


def add(connection: sa.Connection, job_id: str, stored: Json) -> None:
    """Keep every artifact that is named anywhere in `stored` for as long as the job is kept."""
    if digests := sorted(set(NAME.findall(json.dumps(stored)))):
        rows = [{"job": job_id, "digest": digest} for digest in digests]
        connection.execute(insert_new(connection, REFERENCES), rows)


def referenced(connection: sa.Connection, owner: str, digests: Collection[str]) -> set[str]:
    """Return those of `digests` that some job of `owner` refers to."""
    query = sa.select(REFERENCES.c.digest).join(JOBS).distinct()
    query = query.where(REFERENCES.c.digest.in_(digests), JOBS.c.owner == owner)
    return set(connection.scalars(query))
