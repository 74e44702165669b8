"""Artifact references: which jobs need which artifacts, so that retention spares those."""

import json
from collections.abc import Collection, Iterable

import sqlalchemy as sa

from foldlink.runtime.artifacts import NAME
from foldlink.wire.records import Json
from foldlink_gateway.store.database import insert_new
from foldlink_gateway.store.tables import JOBS, REFERENCES


def add(connection: sa.Connection, job_id: str, stored: Json) -> None:
    """Keep every artifact that is named anywhere in `stored` for as long as the job is kept."""
    add_all(connection, [(job_id, stored)])


def add_all(connection: sa.Connection, needs: Iterable[tuple[str, Json]]) -> None:
    """As `add`, for pairs of a job's ID and what it has stored."""
    pairs = {(job, digest) for job, stored in needs for digest in NAME.findall(json.dumps(stored))}
    if rows := [{"job": job, "digest": digest} for job, digest in sorted(pairs)]:
        connection.execute(insert_new(connection, REFERENCES, "job"), rows)


def referenced(connection: sa.Connection, owner: str, digests: Collection[str]) -> set[str]:
    """Return those of `digests` that some job of `owner` refers to."""
    query = sa.select(REFERENCES.c.digest).join(JOBS).distinct()
    query = query.where(REFERENCES.c.digest.in_(digests), JOBS.c.owner == owner)
    return set(connection.scalars(query))
