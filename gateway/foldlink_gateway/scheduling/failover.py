"""Gateways that share a job store: counting them, and taking over from one that has died."""

import logging
import time

import sqlalchemy as sa
from dbos import DBOS

from foldlink.runtime import logs
from foldlink_gateway.store.database import Database, upsert
from foldlink_gateway.store.tables import GATEWAYS

logger = logging.getLogger(__name__)

_LEFT = -1
# A gateway that was only paused may wake and take work before its next beat, so a silent one is
# watched for this many times the takeover time.
_WATCHED_FOR = 10


class Peers:
    """Each gateway counts up in its own row. Silence is timed here, so clocks need not agree."""

    def __init__(self, database: Database, own_id: str, takeover_seconds: float) -> None:
        self._database, self._id, self._patience = database, own_id, takeover_seconds
        self._seen: dict[str, tuple[int, float]] = {}  # A beat, and since when it has stood.
        self._silent: dict[str, tuple[int, float]] = {}
        self._beat, self._last = 0, 0.0
        self.count = 1  # Of those that take new work.
        self.draining = False  # It then counts down instead.

    def announce(self) -> None:
        """Be known before taking any work, so that no death goes unseen."""
        self._write(self._beat)

    def beat(self) -> None:
        self._beat += 1
        beats = self._write(_LEFT - self._beat if self.draining else self._beat)
        now = time.monotonic()
        if now - self._last > self._patience / 2:
            self._seen.clear()  # The store was away, or this process was: nobody is to blame.
        self._last = now
        self._seen = {
            peer: seen if (seen := self._seen.get(peer)) and seen[0] == beat else (beat, now)
            for peer, beat in beats.items()
        }
        self._silent = {
            peer: (beat, now - since)
            for peer, (beat, since) in self._seen.items()
            if beat == _LEFT or now - since > self._patience
        }
        self.count = max(
            1, sum(beat >= 0 and peer not in self._silent for peer, beat in beats.items())
        )

    def take_over(self) -> None:
        """Kept apart from `beat`, which must go on while this waits for a lock."""
        silent, self._silent = self._silent, {}
        for peer, (beat, seconds) in silent.items():
            if taken := DBOS.recover_workflows([peer]):
                details = logs.fields(gateway=peer, workflows=len(taken))
                logger.warning("took over from a gateway", extra=details)
            if seconds > _WATCHED_FOR * self._patience:
                with self._database.transaction() as connection:
                    gone = GATEWAYS.c.id == peer, GATEWAYS.c.beat == beat
                    connection.execute(GATEWAYS.delete().where(*gone))

    def leave(self) -> None:
        """Let the others take over at once."""
        self._write(_LEFT)

    def _write(self, beat: int) -> dict[str, int]:
        with self._database.transaction() as connection:
            insert = upsert(connection, GATEWAYS).values(id=self._id, beat=beat)
            unless_left = GATEWAYS.c.beat != _LEFT
            connection.execute(
                insert.on_conflict_do_update(
                    index_elements=["id"], set_={"beat": beat}, where=unless_left
                )
            )
            return {row.id: row.beat for row in connection.execute(sa.select(GATEWAYS))}
