"""A ColabFold-compatible MSA server. It is sent the sequence, so it is used only when named."""

import io
import json
import random
import re
import tarfile
import zlib
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import requests

from foldlink.core.errors import InputError, SearchError
from foldlink.core.limits import MAX_TEXT_BYTES, MIB
from foldlink.core.machine import exclusive
from foldlink.core.progress import Progress
from foldlink.core.sequence import Alignment
from foldlink.formats.alignments import read_alignment
from foldlink.formats.files import InputFile
from foldlink_msa.backends.base import Style, under_query

PAUSE_SECONDS = (5.0, 10.0)  # As ColabFold's operators ask.
_FILES = ("uniref.a3m", "bfd.mgnify30.metaeuk30.smag30.a3m")
_TIMEOUTS = (10.0, 60.0)
_MOST_FAILURES = 5

Hits = list[tuple[float, str, str]]  # E-value, name and row.


class Tickets:
    """One ticket for each query, and one at a time from this machine, as the usage policy asks."""

    def __init__(self, url: str, contact: str, lock: Path, progress: Progress) -> None:
        self.url, self._lock, self._progress = url.rstrip("/"), lock, progress
        self._agent = f"foldlink/{version('foldlink')} {contact}".strip().encode()
        self.answers: dict[str, list[Hits]] = {}

    def hits(self, letters: str) -> list[Hits]:
        """Return those of the main database, and those of the metagenomic ones."""
        if letters not in self.answers:
            with exclusive(self._lock, self._progress, "waiting for another search on the server"):
                archive = self._request("GET", f"result/download/{self._await(letters)}")
            self.answers[letters] = self._unpack(archive, letters)
        return self.answers[letters]

    def _await(self, letters: str) -> str:
        form = {"q": f">101\n{letters}\n", "mode": "env"}
        ticket = self._poll(
            lambda: self._ticket("POST", "ticket/msa", form), "UNKNOWN", "RATELIMIT"
        )
        name = str(ticket.get("id"))
        if not re.fullmatch(r"[\w-]+", name):
            raise self._failure("its ticket has no usable ID")
        if ticket["status"] != "COMPLETE":
            self._pause(ticket["status"])
            self._poll(
                lambda: self._ticket("GET", f"ticket/{name}"),
                "PENDING",
                "RUNNING",
                "UNKNOWN",
                "RATELIMIT",
            )
        return name

    def _poll(self, ask: Callable[[], dict[str, Any]], *unready: str) -> dict[str, Any]:
        while (ticket := ask())["status"] in unready:
            self._pause(ticket["status"])
        if ticket["status"] not in ("PENDING", "RUNNING", "COMPLETE"):
            raise self._failure(f"it answered {str(ticket['status'])[:40]}")
        return ticket

    def _pause(self, status: str) -> None:
        self._progress.report(f"waiting for the MSA server ({status.lower()})")
        self._progress.sleep(random.uniform(*PAUSE_SECONDS))

    def _ticket(self, method: str, path: str, form: dict[str, str] | None = None) -> dict[str, Any]:
        try:
            ticket = json.loads(self._request(method, path, form))
            return {"id": ticket.get("id"), "status": ticket["status"]}
        except (ValueError, KeyError, AttributeError):
            raise self._failure("its answer is not a ticket") from None

    def _request(self, method: str, path: str, form: dict[str, str] | None = None) -> bytes:
        for _ in range(_MOST_FAILURES):
            try:
                # A redirect would take the sequence somewhere that the user did not name.
                with requests.request(
                    *(method, f"{self.url}/{path}"),
                    data=form,
                    headers={"User-Agent": self._agent},
                    timeout=_TIMEOUTS,
                    allow_redirects=False,
                    stream=True,
                ) as response:
                    if response.status_code == requests.codes.too_many_requests and path.startswith(
                        "ticket"
                    ):
                        return b'{"status": "RATELIMIT"}'
                    if response.status_code == requests.codes.ok:
                        return self._read(response)
                    cause = f"it answered with status {response.status_code}"
                    if response.status_code < requests.codes.server_error:
                        break
            except requests.RequestException:
                cause = "it cannot be reached"
            self._pause("no answer")
        raise self._failure(cause)

    def _read(self, response: requests.Response) -> bytes:
        body = bytearray()
        for chunk in response.iter_content(MIB):
            self._progress.raise_if_cancelled()
            body += chunk
            if len(body) > MAX_TEXT_BYTES:
                raise self._failure("its answer is too large")
        return bytes(body)

    def _unpack(self, archive: bytes, letters: str) -> list[Hits]:
        found: dict[str, Hits] = {}
        try:
            with tarfile.open(fileobj=io.BytesIO(archive), mode="r|gz") as tar:
                for member in tar:
                    name = Path(member.name).name
                    if name in _FILES and member.isfile() and (file := tar.extractfile(member)):
                        found[name] = _read_hits(
                            InputFile(name, file.read(MAX_TEXT_BYTES + 1)), letters
                        )
        except (tarfile.TarError, EOFError, zlib.error, InputError) as error:
            raise self._failure(f"its result cannot be read ({error})") from None
        if _FILES[0] not in found:
            raise self._failure(f"its result has no {_FILES[0]}")
        return [found.get(name, []) for name in _FILES]

    def _failure(self, cause: str) -> SearchError:
        return SearchError(f"the search on {self.url} failed: {cause}")


class Server:
    """The server has searched once and for all, so a cut-off only chooses among its hits."""

    def __init__(self, tickets: Tickets, *, metagenomic: bool) -> None:
        self._tickets, self._part = tickets, int(metagenomic)
        self.engine = "an MSA server"

    @property
    def passes(self) -> int:
        return len(self._tickets.answers)

    def search(self, seed: Alignment, e_value: float, style: Style) -> Alignment:
        hits = self._tickets.hits(seed.rows[0])[self._part]
        return under_query(seed, ((name, row) for e, name, row in hits if e <= e_value))


def _read_hits(file: InputFile, letters: str) -> Hits:
    alignment = read_alignment(file)
    if len(alignment.rows[0]) != len(letters):
        raise InputError("it is the alignment of another query")
    # A header holds a name, a score, an identity and an E-value. Without one, a hit always counts.
    stated = dict(re.findall(r"(?m)^>(\S+)\t\S+\t\S+\t(\d+\.?\d*(?:[eE][-+]?\d+)?)\s", file.text))
    hits = zip(alignment.names[1:], alignment.rows[1:], strict=True)
    return [(float(stated.get(name, 0)), name, row) for name, row in hits]
