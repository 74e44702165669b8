"""Models and their PAE from the AlphaFold Protein Structure Database, through a cache on disk.

Nothing but UniProt accessions is sent. The addresses of files come from the database's API, since
their version changes and old files are removed.
"""

import functools
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path, PurePosixPath
from urllib.parse import urljoin, urlsplit

import pydantic
import requests
from pydantic import AliasChoices, Field
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from foldlink.client.output import staged
from foldlink.core.crosslinks import ResidueId
from foldlink.core.errors import DownloadError, InputError
from foldlink.core.limits import MAX_TEXT_BYTES
from foldlink.core.settings import Settings
from foldlink.crosslinks.match import FRAGMENT_STEP
from foldlink.crosslinks.notices import name_some
from foldlink.crosslinks.search_sequences import SearchSequences
from foldlink.formats.confidence_files import read_confidence
from foldlink.formats.coordinates import read_structure
from foldlink.formats.files import InputFile
from foldlink.formats.predictor_names import load_input
from foldlink.molecule.subunits import Chain
from foldlink.plan.screen.structures import StructureFile, count_covered
from foldlink.plan.screen.study import StudyProtein

_AT_ONCE = 4
_TIMEOUT_SECONDS = 60
# It waits as long as Retry-After asks, and otherwise twice as long each time.
_RETRY = Retry(total=6, backoff_factor=1, status_forcelist=(429, 500, 502, 503, 504))
_ABSENT = (400, 404, 410, 422)


class _Entry(pydantic.BaseModel):
    """One model in the API's reply. Where a field has two names, the second is the older."""

    id: str = Field(validation_alias=AliasChoices("modelEntityId", "entryId"), pattern=r"^[\w-]+$")
    accession: str = Field("", validation_alias="uniprotAccession")
    sequence: str = Field(validation_alias=AliasChoices("sequence", "uniprotSequence"))
    start: int = Field(1, validation_alias=AliasChoices("sequenceStart", "uniprotStart"))
    end: int = Field(validation_alias=AliasChoices("sequenceEnd", "uniprotEnd"))
    version: int = Field(validation_alias="latestVersion")
    model_url: str = Field(validation_alias="cifUrl")
    pae_url: str | None = Field(None, validation_alias="paeDocUrl")
    is_complex: bool | None = Field(None, validation_alias="isComplex")

    @property
    def modelled(self) -> str:
        """The residues of the model. A fragment may come with the whole protein's sequence."""
        is_whole = len(self.sequence) > self.end - self.start + 1
        return self.sequence[self.start - 1 : self.end] if is_whole else self.sequence

    @property
    def numbering_is_known(self) -> bool:
        """Whether its name alone tells which residue of the protein the model starts at."""
        fragment = re.search(r"-F(\d+)$", self.id)
        return self.start == 1 + (FRAGMENT_STEP * (int(fragment[1]) - 1) if fragment else 0)


_REPLY = pydantic.TypeAdapter(list[_Entry])


class AlphaFoldDb:
    """The database at FOLDLINK_ALPHAFOLD_DB_URL, and its cache in FOLDLINK_HOME."""

    def __init__(self, settings: Settings) -> None:
        self._url, self._cache = settings.alphafold_db_url, settings.home / "alphafold-db"

    def fetch(
        self, proteins: Sequence[StudyProtein], notify: Callable[[list[str]], None]
    ) -> dict[str, StructureFile]:
        """Find a model for each protein that has an accession.

        Args:
            proteins: Those that have no structure.
            notify: Is told, before any is sent, that accessions leave the machine; and afterwards
                of what was not found or differs.

        Returns:
            The files in the cache, by the names of their proteins.

        Raises:
            DownloadError: The database stayed out of reach. What has arrived stays in the cache.
        """
        known = [protein for protein in proteins if protein.accession]
        paths = {protein.name: self._cached(protein) for protein in known}
        if wanted := [protein for protein in known if not paths[protein.name]]:
            host = urlsplit(self._url).netloc.rpartition("@")[2]
            notify([f"UniProt accessions now leave this machine: {len(wanted):,} to {host}."])
            threads = ThreadPoolExecutor(_AT_ONCE)
            try:
                found = threads.map(self._download, wanted)
                paths |= {protein.name: one for protein, one in zip(wanted, found, strict=True)}
            finally:
                threads.shutdown(cancel_futures=True)
        files, changed = {}, []
        for protein in known:
            if chosen := paths[protein.name]:
                entry, path = chosen
                load = functools.partial(load_input, path)
                files[protein.name] = StructureFile(path=PurePosixPath(path.name), load=load)
                changed += [protein.name] * bool(protein.sequence and not _is_same(entry, protein))
        remarks = {
            "have no UniProt accession, so AlphaFold DB was not asked": [
                protein.name for protein in proteins if not protein.accession
            ],
            "have no model of their sequence in AlphaFold DB": [
                protein.name for protein in known if protein.name not in files
            ],
            "have another sequence in AlphaFold DB, so their positions are aligned to it": changed,
            "are not in --sequences, so their positions are taken to be those of AlphaFold DB": [
                p.name for p in known if p.name in files and not p.sequence
            ],
        }
        notify([_remark(text, names) for text, names in remarks.items() if names])
        return files

    def _cached(self, protein: StudyProtein) -> tuple[_Entry, Path] | None:
        with suppress(OSError, pydantic.ValidationError):
            reply = (self._cache / protein.accession / "reply.json").read_bytes()
            entry = _choose(_REPLY.validate_json(reply), protein)
            if entry and (path := self._model_path(protein, entry)).is_file():
                return entry, path
        return None

    def _download(self, protein: StudyProtein) -> tuple[_Entry, Path] | None:
        with requests.Session() as session:
            for scheme in ("http://", "https://"):
                session.mount(scheme, HTTPAdapter(max_retries=_RETRY))
            reply = _get(session, f"{self._url.rstrip('/')}/api/prediction/{protein.accession}")
            if reply is None:
                return None
            try:
                entry = _choose(_REPLY.validate_json(reply), protein)
            except pydantic.ValidationError as error:
                raise DownloadError(
                    f"AlphaFold DB's reply for {protein.accession} is not a list of models "
                    f"({error.errors()[0]['msg']})"
                ) from None
            if not entry or not (model := _get(session, self._resolve(entry.model_url))):
                return None
            pae = _get(session, self._resolve(entry.pae_url)) if entry.pae_url else None
        try:  # Or a proxy's page of errors would stay in the cache.
            read_structure(InputFile("the model", model))
            if pae:
                read_confidence(InputFile("pae.json", pae))
        except InputError as error:
            raise DownloadError(f"{entry.id} arrived damaged: {error.message}") from None
        path = self._model_path(protein, entry)
        pae_name = f"{entry.id}-predicted_aligned_error_v{entry.version}.json"
        # The model goes last, since it is what says that the entry is whole.
        for name, content in (("reply.json", reply), (pae_name, pae), (path.name, model)):
            if content:
                with staged(path.with_name(name)) as draft:
                    draft.write_bytes(content)
        return entry, path

    def _model_path(self, protein: StudyProtein, entry: _Entry) -> Path:
        return self._cache / protein.accession / f"{entry.id}-model_v{entry.version}.cif"

    def _resolve(self, url: str) -> str:
        """Follow an address in a reply only to the database itself, or else over HTTPS."""
        parts, own = urlsplit(url := urljoin(self._url, url)), urlsplit(self._url)
        if parts.scheme != "https" and parts[:2] != own[:2]:
            raise DownloadError(f"AlphaFold DB points to {url}, which is not an HTTPS address")
        return url


def _get(session: requests.Session, url: str) -> bytes | None:
    """Return what is at an address, or None if the server says that nothing is."""
    try:
        with session.get(url, timeout=_TIMEOUT_SECONDS, stream=True) as response:
            if response.status_code in _ABSENT:
                return None
            response.raise_for_status()
            content = bytearray()
            for chunk in response.iter_content(1 << 20):
                content += chunk
                if len(content) > MAX_TEXT_BYTES:
                    raise DownloadError(f"{url} is larger than any model")
            return bytes(content)
    except requests.RequestException as error:
        raise DownloadError(
            f"AlphaFold DB is out of reach, or keeps refusing ({error}). Run the command again "
            "later: what has arrived is kept"
        ) from None


def _choose(entries: list[_Entry], protein: StudyProtein) -> _Entry | None:
    """Among isoforms and fragments, take the one that was searched and that holds most links."""
    entries = [entry for entry in entries if not entry.is_complex]
    own = [e for e in entries if e.accession in ("", protein.accession)]
    if protein.sequence:
        exact = [entry for entry in entries if _is_same(entry, protein)]
        fitting = exact or [entry for entry in own if _is_alike(entry, protein)]
    else:
        fitting = [entry for entry in own if entry.numbering_is_known]
    return max(
        fitting, key=lambda e: (count_covered(protein, e.start, e.end), e in own), default=None
    )


def _is_same(entry: _Entry, protein: StudyProtein) -> bool:
    return protein.sequence[entry.start - 1 : entry.end] == entry.modelled


def _is_alike(entry: _Entry, protein: StudyProtein) -> bool:
    residues = {ResidueId(k): letter for k, letter in enumerate(entry.modelled, start=1)}
    chain = Chain(name="A", given_name="A", residues=residues)
    return bool(SearchSequences([("", protein.sequence)], [chain]).fits)


def _remark(text: str, names: list[str]) -> str:
    return f"These proteins {text}: {name_some(names)}."
