"""Running a batch: queue what is missing, and collect each result as it comes."""

import hashlib
import shutil
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import NamedTuple

from foldlink.client import transfer
from foldlink.client.jobs import LIVE, JobControl
from foldlink.client.ledger import BatchRow, Ledger
from foldlink.client.output import describe_loss
from foldlink.client.stamps import Encoder, Stamp, difference, spec_digest
from foldlink.core.errors import (
    CancelledError,
    ChecksumError,
    InputError,
    NotFoundError,
    QuotaError,
)
from foldlink.core.limits import MAX_LABEL_CHARACTERS, MIB
from foldlink.formats.files import InputFile
from foldlink.options.declarations import Options, options_of
from foldlink.options.kinds import load_paths
from foldlink.plan.entries import Entry
from foldlink.plan.screen.fates import describe_unused
from foldlink.plan.screen.folder import plan_from_folder
from foldlink.plan.unused_options import names_unused_option, not_used
from foldlink.v1 import job_pb2
from foldlink.v1.common_pb2 import Input
from foldlink.v1.job_pb2_grpc import JobServiceStub
from foldlink.wire.specs import Send, encode_spec, settings_digest

BatchWatcher = Callable[[Ledger, int], None]  # Also given the number of entries.

_ENTRIES_PER_CALL = 100
_BYTES_PER_CALL = 8 * MIB
_INLINE_BYTES = MIB // 16
_POLL_SECONDS = 0.5
_SUMMARY_SECONDS = 2.0
_FULL_QUEUE_SECONDS = 5.0
_RECONCILE_SECONDS = 30.0
_LISTED_PER_SECOND = 500  # On average, so that a large batch does not keep its gateway listing it.


@dataclass
class _Submission:
    """An entry on its way to a result."""

    entry: Entry
    attempt: int = 0  # Earlier runs' jobs for it that failed or were cancelled.
    stamp: str = ""  # What its result folder is known by.
    sent_again: bool = False


class _Work(NamedTuple):
    """What an entry asks for."""

    encode: Encoder
    options: Options
    stamped: Options  # Less those that cannot change its result.
    tiers: list[str]  # Those that it calls.
    survey: InputFile | None = None  # Of a screen.


class Batch(JobControl):
    """One run. Its private servers keep their jobs in the output folder until all is done."""

    def run(
        self,
        ledger: Ledger,
        entries: list[Entry],
        template: job_pb2.CreateJobRequest,
        options: Options,
        watch: BatchWatcher,
        notify: Callable[[list[str]], None],
    ) -> list[BatchRow]:
        """Run the entries that the ledger lacks. `template` has their labels and priority."""
        self._ledger, self._template = ledger, template
        self._waiting = deque(map(_Submission, entries))
        self._running: dict[str, _Submission] = {}  # By job name.
        self._uploaded: set[str] = set()
        self._unused = defaultdict[str, set[str]](set)  # Notices of options, by entry's folder.
        self._unfinished = False  # A job failed, and its finished stages are worth keeping.
        # A spec names no weights, and a database only by its stem. A server has its own of both.
        self._weights: list[str] = []
        self._databases: list[str] = []
        if not self._address:
            local = self._local(ledger.state)
            self._weights = [str(path.resolve()) for path in [self._settings.weights] if path]
            named = filter(None, [options.database, options.metagenomic])
            self._databases = [*map(local.identify_database, named), self._msa_server or ""]
        self._options, self._notify = self._name_databases(options), notify
        for name in options.changed():
            if any(name in entry.options for entry in entries):
                notify([f"Rows that set {name} use their own, in place of the batch's."])
        template.labels["options"] = settings_digest(self._options)
        if ledger.is_resumed and (self._address or (ledger.state / "jobs.sqlite").exists()):
            # At once, or they would fill the queue and run first.
            live = self.list_jobs(labels=self._label, states=["queued", "running"])
            self._cancel_stale(j for j in live if j.labels["options"] != template.labels["options"])
        try:
            self._work(lambda: watch(ledger, len(entries)))
        finally:
            ledger.write_summary()
        unused = Counter(notice for own in self._unused.values() for notice in sorted(own))
        notify([f"In {n:,} of {len(entries):,} entries, {text}" for text, n in unused.items()])
        self.close()
        if not self._unfinished:
            shutil.rmtree(ledger.state, ignore_errors=True)
        return ledger.in_order()

    def _work(self, show: Callable[[], None]) -> None:
        since, written_at, resume_at, reconciled_at = datetime.now(UTC), 0.0, 0.0, time.monotonic()
        while self._waiting or self._running:
            show()
            if self._waiting and time.monotonic() >= resume_at:
                if not self._queue_some():
                    resume_at = time.monotonic() + _FULL_QUEUE_SECONDS
                reconciled_at = reconciled_at if self._waiting else 0.0
            else:
                time.sleep(_POLL_SECONDS)
            if self._running:
                # Jobs can end out of the order of their times, and someone may delete one.
                count = len(self._running) + len(self._ledger.rows)
                pause = min(_RECONCILE_SECONDS, 1 + len(self._running)) + count / _LISTED_PER_SECOND
                if time.monotonic() > reconciled_at + pause:
                    self._reconcile(show)
                    reconciled_at = time.monotonic()
                for job in list(self.list_jobs(labels=self._label, min_end_time=since)):
                    since = max(since, job.end_time.ToDatetime(UTC))
                    self._collect(job)
                    show()
            if time.monotonic() > written_at + _SUMMARY_SECONDS:
                self._ledger.write_summary()
                written_at = time.monotonic()
        show()

    @property
    def _label(self) -> dict[str, str]:
        return {"batch": self._ledger.id}

    def _reconcile(self, show: Callable[[], None]) -> None:
        """Compare all of the batch's jobs on the server with those that this run waits for."""
        missing, stale = set(self._running), []
        for job in self.list_jobs(labels=self._label):
            missing.discard(job.name)
            if job.state not in LIVE:
                self._collect(job)
                show()
            elif job.name not in self._running and not self._waiting:
                stale.append(job)
        self._cancel_stale(stale)
        for name in missing:
            entry = self._running.pop(name).entry
            self._ledger.fail(entry, NotFoundError.reason, f"{name} was deleted", "cancelled")

    def _cancel_stale(self, jobs: Iterable[job_pb2.Job]) -> None:
        if self.cancel_all(jobs):
            self._notify(
                ["An earlier run's unfinished jobs that this one does not ask for are cancelled."]
            )
            self._unfinished = True

    def _queue_some(self) -> bool:
        """Return whether the server had room for them."""
        submissions: list[_Submission] = []
        request, size = job_pb2.BatchCreateJobsRequest(), 0
        while self._waiting and len(submissions) < _ENTRIES_PER_CALL and size < _BYTES_PER_CALL:
            submission = self._waiting.popleft()
            try:
                if one := self._request(submission):
                    submissions.append(submission)
                    request.requests.append(one)
                    size += one.ByteSize()
            except (InputError, QuotaError) as error:
                self._ledger.fail(submission.entry, error.reason, error.message)
        if not submissions:
            return True
        response = self._persist(lambda channel: JobServiceStub(channel).BatchCreateJobs(request))
        again, room, expired = [], True, False
        for submission, outcome in zip(submissions, response.outcomes, strict=True):
            if outcome.error.reason == QuotaError.reason:
                again.append(submission)
                room = False
            elif (
                outcome.error.reason == NotFoundError.reason
                and self._uploaded
                and not submission.sent_again
            ):
                # Its upload may have expired while it waited.
                submission.sent_again = expired = True
                again.append(submission)
            elif outcome.HasField("error"):
                self._ledger.fail(submission.entry, outcome.error.reason, outcome.error.message)
            elif outcome.job.state in (job_pb2.JOB_STATE_FAILED, job_pb2.JOB_STATE_CANCELLED):
                submission.attempt += 1  # That is an earlier run's job.
                again.append(submission)
            else:
                self._running[outcome.job.name] = submission
                self._collect(outcome.job)
        if expired:
            self._uploaded.clear()
        self._waiting.extendleft(reversed(again))
        return room

    def _request(self, submission: _Submission) -> job_pb2.CreateJobRequest | None:
        """Return nothing for an entry that is done."""
        entry = submission.entry
        if entry.refusal:
            raise InputError(entry.refusal)
        work = self._screen(entry) if entry.structures else self._single_job(entry)
        self.tiers_needed.update(work.tiers)
        sources = self._weights * ("inference" in work.tiers)
        sources += self._databases * ("msa" in work.tiers)
        stamp = Stamp(spec_digest(work.encode, work.stamped), work.stamped, sources)
        submission.stamp, folder = stamp.text, self._ledger.output / entry.folder
        if (stored := self._ledger.stamp_of(entry)) is not None:
            if earlier := difference(stored, stamp, work.encode):
                raise InputError(
                    f"{folder} holds a result made with {earlier}. To keep it, run again with "
                    "what it was made with; otherwise move it away, or choose another output folder"
                )
            if self._ledger.accept(entry):
                return None
            self._notify([describe_loss(folder, self._ledger.lost(entry))])
        if not self._address:
            self._local().start(["gateway", *work.tiers])
        # A screen's thousands of small files would not fit in one message.
        spec = work.encode(work.options, self._upload if entry.structures else self._send)
        digest = stamp.digest
        if work.options != work.stamped:
            digest = spec_digest(work.encode, work.options)
        if work.survey:
            spec.screen.survey.CopyFrom(self._upload(work.survey))
            digest = hashlib.sha256((digest + work.survey.digest).encode()).hexdigest()
        request = job_pb2.CreateJobRequest(
            spec=spec, display_name=entry.name[:MAX_LABEL_CHARACTERS]
        )
        request.MergeFrom(self._template)
        request.labels.update(self._label)
        request.request_id = f"{self._ledger.id}/{entry.folder}/{digest}/{submission.attempt}"
        return request

    def _single_job(self, entry: Entry) -> _Work:
        inputs, options = load_paths(entry.inputs), self._options_for(entry, self._options)
        kinds = {file.kind for file in inputs}
        stamped = options
        if "sequence" not in kinds:
            stamped = replace(options, single_sequence=False, database="", metagenomic="")
            if "alignment" in kinds and options.single_sequence:  # A single job would be refused.
                options = self._without(
                    entry, options, ["single_sequence"], "the input is an alignment"
                )
        has_evidence = bool(options.crosslinks or options.em_map)
        if not (has_evidence or options.contacts or options.predicted):
            # It has no effect on such an entry, and stored ledgers know the entry by this value.
            stamped = replace(stamped, minimize="rigid")
            if "minimize" not in options.changed():
                options = replace(options, minimize="rigid")
        tiers = ["msa"] * bool(stamped.database)
        tiers += ["inference", "folding"] * (kinds != {"structure"})
        tiers += ["assembly"] * has_evidence
        return _Work(lambda given, send: encode_spec(inputs, given, send), options, stamped, tiers)

    def _screen(self, entry: Entry) -> _Work:
        from foldlink.wire.screen import encode_screen, encode_survey  # Slow to import.

        taken = {option.name for option in options_of("screen")}
        others = [name for name in self._options.changed() if name not in taken]
        shared = self._without(entry, self._options, others, "it does not apply to a screen")
        options = self._options_for(entry, shared)
        plan = plan_from_folder(entry.structures, options, groups=entry.groups)
        plan.require_work()
        self._notify([f"{entry.name}: {notice}" for notice in describe_unused(plan.unused)])

        def encode(given: Options, send: Send) -> job_pb2.JobSpec:
            return encode_screen(plan.structures, given, send, groups=entry.groups)

        return _Work(encode, options, options, plan.tiers, encode_survey(plan))

    def _without(self, entry: Entry, options: Options, names: list[str], reason: str) -> Options:
        """Unset options that are meant for other entries, and keep the notice that says so."""
        self._unused[entry.folder].update(not_used(name, options, reason) for name in names)
        return options.with_values(dict.fromkeys(names))

    @staticmethod
    def _options_for(entry: Entry, shared: Options) -> Options:
        options = shared.with_values(entry.options)
        if entry.options.get("single_sequence"):
            return replace(options, database="", metagenomic="")
        return options

    def _send(self, file: InputFile) -> Input:
        if len(file.data) <= _INLINE_BYTES:
            return Input(filename=file.filename, content=file.data)
        return self._upload(file)

    def _upload(self, file: InputFile) -> Input:
        if (named := transfer.by_name(file)).artifact not in self._uploaded:
            self._persist(lambda channel: transfer.upload(channel, file))
            self._uploaded.add(named.artifact)
        return named

    def _collect(self, job: job_pb2.Job) -> None:
        if job.state in LIVE or not (submission := self._running.pop(job.name, None)):
            return
        entry, ledger = submission.entry, self._ledger
        self._unused[entry.folder].update(filter(names_unused_option, job.notices))
        if job.state == job_pb2.JOB_STATE_SUCCEEDED:
            try:
                with ledger.filling(entry, submission.stamp, self._notify) as folder:
                    self._fetch(self.get_job(job.name).result, folder)
            except (NotFoundError, ChecksumError) as error:
                ledger.fail(entry, error.reason, error.message)
                with suppress(NotFoundError):
                    self.delete(job.name)  # So that the next run makes it anew.
            return
        self._unfinished = True
        if job.state == job_pb2.JOB_STATE_FAILED:
            ledger.fail(entry, job.error.reason, job.error.message)
        else:
            ledger.fail(entry, CancelledError.reason, f"{job.name} was cancelled", "cancelled")
