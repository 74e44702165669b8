"""`foldlink serve` with tiers that compute nothing, for studying the gateway alone.

They use the real runtime: slots, access and artifacts. A sequence tells them how to behave: each W
makes folding take a tenth of a second, and with WAIT at its end folding lasts until the test
releases it. The server also counts the crosslink tables that it parses.
"""

import functools
import os
import re
import signal
import sys
import time
import types
from datetime import timedelta

import numpy as np
from prometheus_client import Counter

from foldlink.cli.main import main
from foldlink.core.errors import OutOfMemoryError
from foldlink.formats.coordinates import write_mmcif
from foldlink.formats.tables import reader
from foldlink.molecule.ideal import ideal_backbone
from foldlink.runtime import artifacts
from foldlink.runtime.slots import Slots
from foldlink.v1 import folding_pb2, inference_pb2, msa_pb2
from foldlink.v1 import folding_pb2_grpc as folding_grpc
from foldlink.v1 import inference_pb2_grpc as inference_grpc
from foldlink.v1 import msa_pb2_grpc as msa_grpc
from foldlink_folding.models import to_structure


@functools.cache
def helix(length):
    return ideal_backbone(np.tile(np.radians([-63, -42, 180]), (length, 1)))


def letters_in(store, given):
    return store.read(given, "input").text.split()[1]


class Msa(msa_grpc.MsaServiceServicer):
    def __init__(self, host):
        self.slots = Slots(host, "msa", versions=lambda: {"db": ""})

    def BuildAlignment(self, request, context):
        def work(store, _):
            found = {"alignment": store.describe(request.query.artifact), "rows": 1}
            return found | {"candidates": [found]}

        return self.slots.stream(context, msa_pb2.BuildAlignmentResponse, work, ("db",))


class Inference(inference_grpc.InferenceServiceServicer):
    def __init__(self, host):
        self.slots = Slots(host, "inference")

    def LoadModel(self, request, context):
        return self.slots.stream(context, inference_pb2.LoadModelResponse, lambda *_: {})

    def PredictGeometry(self, request, context):
        def work(store, _):
            only = {"artifact": request.alignment.artifact, "rows": 1, "chosen": True}
            return {"geometry": store.describe(request.alignment.artifact), "alignments": [only]}

        return self.slots.stream(context, inference_pb2.PredictGeometryResponse, work)


class Folding(folding_grpc.FoldingServiceServicer):
    def __init__(self, host):
        self.slots = Slots(host, "folding")
        self.released = host.settings.state_folder / "released"

    def FoldDecoys(self, request, context):
        def work(store, progress):
            letters = letters_in(store, request.geometry)
            for _ in range(letters.removesuffix("WAIT").count("W")):
                progress.raise_if_cancelled()
                time.sleep(0.1)
            while letters.endswith("WAIT") and not (self.released / letters).exists():
                progress.raise_if_cancelled()
                time.sleep(0.02)
            chain = to_structure(letters, helix(len(letters)), np.full(len(letters), 50.0))
            structure = store.put(write_mmcif(chain))
            indices = range(request.first_index, request.first_index + request.count)
            return {
                "decoys": [{"index": index, "structure": structure} for index in indices],
                "maps": store.put(bytes(2 * len(letters) ** 2)),
            }

        return self.slots.stream(context, folding_pb2.FoldDecoysResponse, work)

    def RelaxStructure(self, request, context):
        def work(store, _):
            structures = (store.describe(given.artifact) for given in request.structures)
            return {"models": [{"structure": s, "estimated_tm_score": 0.5} for s in structures]}

        return self.slots.stream(context, folding_pb2.RelaxStructureResponse, work)


def register(tier, kind, module, host):
    getattr(module, f"add_{tier.title()}ServiceServicer_to_server")(kind(host), host.server)
    return f"foldlink.v1.{tier.title()}Service"


def count_parsed_tables():
    parsed, read = Counter("stand_in_tables_parsed", "Crosslink tables."), reader.read_crosslinks

    def counting(*arguments, **options):
        parsed.inc()
        return read(*arguments, **options)

    for module in list(sys.modules.values()):
        if vars(module).get("read_crosslinks") is read:
            module.read_crosslinks = counting


def count_sqlite_steps():
    """Count the instructions that SQLite runs, of which reading a row takes at least three."""
    from foldlink_gateway.store.database import _Sqlite

    steps, connect = Counter("stand_in_sqlite_steps", "Instructions."), _Sqlite.__init__

    def counting(self, *arguments, **options):
        connect(self, *arguments, **options)
        self.set_progress_handler(lambda: steps.inc(1000), 1000)

    _Sqlite.__init__ = counting


def count_inserts():
    """Count the statements that add to each table of the job store."""
    import sqlalchemy as sa

    inserts = Counter("stand_in_inserts", "Statements.", ["table"])
    pattern = re.compile(r"INSERT INTO (?:\w+\.)?(\w+)")

    @sa.event.listens_for(sa.Engine, "before_cursor_execute")
    def count(_connection, _cursor, statement, *_):
        if found := pattern.match(statement):
            inserts.labels(found[1]).inc()


def gather_calls_until_signalled():
    """After a time at zero, hold a tier's calls until SIGUSR1, however slow the machine is."""
    from foldlink_gateway.scheduling import backlog

    backlog._GATHERING_SECONDS = backlog._ORDERED_SECONDS = 3600
    signal.signal(signal.SIGUSR1, lambda *_: setattr(backlog, "_GATHERING_SECONDS", 0))


def bear_with_a_slow_bucket():
    """Keep a short FOLDLINK_RETRY_SECONDS from making a busy machine look like a stalled S3."""
    open_bucket = artifacts._open_bucket
    artifacts._open_bucket = lambda url, silence, retry_for: open_bucket(
        url, silence=max(silence, timedelta(seconds=60)), retry_for=retry_for
    )


def poison_screens():
    """Fail any whole call of a screen that has to model the protein POISON."""
    from foldlink_assembly.screening import Screener

    run = Screener.run

    def poisoned(self, call, progress):
        if any("POISON" in task.proteins[1:] for task in call.batch.tasks):
            raise OutOfMemoryError("poisoned")
        return run(self, call, progress)

    Screener.run = poisoned


if __name__ == "__main__":
    if "assembly" in sys.argv:
        poison_screens()
    if os.getenv("CLEAR_AT_ONCE"):
        from foldlink_gateway.workflows import endings

        endings._SETTLE_SECONDS = 0
    if os.getenv("COUNT_SQLITE_STEPS"):
        count_sqlite_steps()
    if os.getenv("COUNT_INSERTS"):
        count_inserts()
    if os.getenv("GATHER_UNTIL_SIGNALLED"):
        gather_calls_until_signalled()
    bear_with_a_slow_bucket()
    count_parsed_tables()
    for entry in (
        ("msa", Msa, msa_grpc),
        ("inference", Inference, inference_grpc),
        ("folding", Folding, folding_grpc),
    ):
        stand_in = types.SimpleNamespace(register=functools.partial(register, *entry))
        sys.modules[f"foldlink_{entry[0]}.servicer"] = stand_in
    main(["serve", *sys.argv[1:]])
