"""Gateways that share a job store: their heartbeats, and failover from one that has died.

DBOS leaves a dead gateway's workflows where they are. So each gateway counts up in a row of its
own, and recovers the workflows of any peer whose count stands still. Silence is timed by the
observer, so clocks need not agree.
"""

import logging
import time
from typing import NamedTuple

import sqlalchemy as sa
from dbos import DBOS

from foldlink.runtime import logs
from foldlink_gateway.store.database import Database, upsert
from foldlink_gateway.store.tables import GATEWAYS

logger = logging.getLogger(__name__)

# The stored count of a gateway that has left. One that is draining counts down from here.
_LEFT = -1
# A gateway that was only paused may wake and take work before its next heartbeat, so a silent one
# is watched for this many times the failover time.
_WATCHED_FOR = 10


class _Heartbeat(NamedTuple):
    stored_count: int
    first_seen: float  # By this process's monotonic clock.


class Peers:
    """This gateway's view of all the gateways, itself among them.

    Attributes:
        active: How many of them take new work.
        draining: Set this to tell the others that this one takes no more.
    """

    def __init__(self, database: Database, own_id: str, failover_seconds: float) -> None:
        self._database, self._id, self._failover_seconds = database, own_id, failover_seconds
        self._latest: dict[str, _Heartbeat] = {}
        self._silent: dict[str, _Heartbeat] = {}
        self._count, self._last_sent = 0, 0.0
        self.active = 1
        self.draining = False

    def join(self) -> None:
        """Be known before taking any work, so that no death goes unseen."""
        self._exchange(self._count)

    def heartbeat(self) -> None:
        """Show that this gateway is alive, and note which others have fallen silent."""
        self._count += 1
        counts = self._exchange(_LEFT - self._count if self.draining else self._count)
        now = time.monotonic()
        if now - self._last_sent > self._failover_seconds / 2:
            self._latest.clear()  # The store was away, or this process was: nobody is to blame.
        self._last_sent = now
        self._latest = {
            peer: seen
            if (seen := self._latest.get(peer)) and seen.stored_count == count
            else _Heartbeat(count, now)
            for peer, count in counts.items()
        }
        silent = {
            peer: seen
            for peer, seen in self._latest.items()
            if seen.stored_count == _LEFT or now - seen.first_seen > self._failover_seconds
        }
        self._silent = silent
        self.active = max(1, sum(n >= 0 and peer not in silent for peer, n in counts.items()))

    def fail_over(self) -> None:
        """Recover the workflows of silent gateways.

        This is apart from `heartbeat`, which must go on while this waits for a lock.
        """
        silent, self._silent = self._silent, {}
        for peer, seen in silent.items():
            if recovered := DBOS.recover_workflows([peer]):
                details = logs.fields(gateway=peer, workflows=len(recovered))
                logger.warning("failover: recovered a gateway's workflows", extra=details)
            if time.monotonic() - seen.first_seen > _WATCHED_FOR * self._failover_seconds:
                with self._database.transaction() as connection:
                    unchanged = GATEWAYS.c.id == peer, GATEWAYS.c.beat == seen.stored_count
                    connection.execute(GATEWAYS.delete().where(*unchanged))

    def leave(self) -> None:
        """Let the others fail over at once."""
        self._exchange(_LEFT)

    def _exchange(self, count: int) -> dict[str, int]:
        """Store this gateway's count, unless it has left. Return every gateway's."""
        with self._database.transaction(alone=True) as connection:
            insert = upsert(connection, GATEWAYS).values(id=self._id, beat=count)
            connection.execute(
                insert.on_conflict_do_update(
                    index_elements=["id"], set_={"beat": count}, where=GATEWAYS.c.beat != _LEFT
                )
            )
            return {row.id: row.beat for row in connection.execute(sa.select(GATEWAYS))}
