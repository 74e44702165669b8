"""The job store's format. DBOS keeps its queues and checkpoints beside these tables."""

import sqlalchemy as sa

from foldlink.core.errors import FoldlinkError

# It covers these tables, the artifacts' names, and the order and arguments of workflows' steps. A
# gateway resumes only workflows of its own version, so a change to any of those needs a migration.
FORMAT_VERSION = 1

_METADATA = sa.MetaData()
_SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _job(*, primary_key: bool = False) -> sa.Column[str]:
    owner = sa.ForeignKey("foldlink_jobs.id", ondelete="CASCADE")
    return sa.Column("job", sa.Text, owner, nullable=False, primary_key=primary_key)


FORMAT = sa.Table("foldlink_format", _METADATA, sa.Column("version", sa.Integer, primary_key=True))

# Times are seconds since 1970, and states are values of JobState.
JOBS = sa.Table(
    "foldlink_jobs",
    _METADATA,
    sa.Column("number", _SERIAL, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("owner", sa.Text, nullable=False),
    sa.Column("request_id", sa.Text),
    sa.Column("spec_digest", sa.Text, nullable=False),
    sa.Column("state", sa.Integer, nullable=False),
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("ended", sa.Double),
    sa.Column("description", sa.JSON, nullable=False),  # The fields of a Job that never change.
    sa.Column("error", sa.JSON),
    sa.Column("result", sa.JSON),
    sa.UniqueConstraint("owner", "request_id"),
    sa.Index("foldlink_jobs_by_owner_and_state", "owner", "state", "number"),
    sa.Index("foldlink_jobs_by_owner_and_end", "owner", "ended"),
    sa.Index("foldlink_jobs_by_state", "state"),
    sa.Index("foldlink_jobs_by_end", "ended"),
    sqlite_autoincrement=True,
)
LABELS = sa.Table(
    "foldlink_labels",
    _METADATA,
    _job(primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("value", sa.Text, nullable=False),
    sa.Index("foldlink_labels_by_value", "key", "value"),
)
STAGES = sa.Table(
    "foldlink_stages",
    _METADATA,
    sa.Column("id", sa.Text, primary_key=True),  # Also that of the workflow that makes its call.
    _job(),
    sa.Column("tier", sa.Text, nullable=False),
    sa.Column("state", sa.Integer, nullable=False),
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("cached", sa.Boolean, nullable=False),
    sa.Column("cache_key", sa.Text),
    sa.Column("description", sa.JSON, nullable=False),  # The other fields of a Stage.
    sa.Column("dispatched", sa.Boolean, nullable=False),
    sa.Column("outcome", sa.JSON(none_as_null=True)),
    sa.Index("foldlink_stages_by_job", "job"),
    sa.Index("foldlink_stages_by_state", "state"),
)
# An entry without a result is pending: its stage is computing it, and equal calls wait for that.
CACHE = sa.Table(
    "foldlink_cache",
    _METADATA,
    sa.Column("key", sa.Text, primary_key=True),
    _job(),
    sa.Column("stage", sa.Text, nullable=False),
    sa.Column("result", sa.JSON(none_as_null=True)),
    sa.Index("foldlink_cache_by_job", "job"),
)
# Artifact references: the artifacts that must stay for as long as a job does.
REFERENCES = sa.Table(
    "foldlink_holds",
    _METADATA,
    _job(primary_key=True),
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Index("foldlink_holds_by_digest", "digest"),
)
# An owner's row counts its jobs for the quota.
OWNERS = sa.Table(
    "foldlink_owners",
    _METADATA,
    sa.Column("owner", sa.Text, primary_key=True),
    sa.Column("live_jobs", sa.Integer, nullable=False),
)
GATEWAYS = sa.Table(
    "foldlink_gateways",
    _METADATA,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("beat", sa.BigInteger, nullable=False),  # The count of its heartbeats.
)


def prepare(connection: sa.Connection) -> None:
    """Create the tables of a new store, or check that an old one can be read."""
    if connection.dialect.name == "postgresql":  # Gateways may start at the same moment.
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.func.hashtext("foldlink"))))
    FORMAT.create(connection, checkfirst=True)
    version = connection.scalar(sa.select(FORMAT.c.version))
    if version is None:
        _METADATA.create_all(connection)
        connection.execute(FORMAT.insert(), {"version": FORMAT_VERSION})
    elif version != FORMAT_VERSION:
        raise FoldlinkError(
            f"the job store has format {version}, and this Foldlink reads format {FORMAT_VERSION}; "
            "run the release that wrote it, or a later one"
        )
    # Indexes are no part of the format: any release works with any of them.
    for index in JOBS.indexes:
        index.create(connection, checkfirst=True)
