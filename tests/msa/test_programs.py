"""The real HHblits, MMseqs2 and pyhmmer, on real globins."""

import functools
import os
import shutil
import subprocess
import threading
from types import SimpleNamespace

import psutil
import pytest

from foldlink import Client
from foldlink.core.errors import CancelledError, DeadlineError, InputError, SearchError
from foldlink.core.progress import Progress
from foldlink.formats.alignments import read_alignment, write_a3m
from foldlink.formats.database import find_database, registered
from foldlink.formats.files import InputFile
from foldlink.v1 import msa_pb2
from foldlink.v1.msa_pb2_grpc import MsaServiceStub
from foldlink_msa import indexing, protocol
from tests.msa.cases import ALPHA, STRANGER, by_search, search, targets, usual
from tests.support import GLOBINS, foldlink, inline, program, serving, until

PROGRAMS = {"mmseqs2": "mmseqs", "hhblits": "hhblits"}
AWKWARD = "a b;$(touch pwned)'"


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    return tmp_path_factory.mktemp("r") / AWKWARD


@pytest.fixture
def database(registry, kind, monkeypatch):
    if kind == "hhblits":  # Each of its runs takes a second.
        monkeypatch.setattr(protocol, "LADDER", protocol.LADDER[::5])
    if kind not in registered(registry):
        index = ["--index", kind] if kind in PROGRAMS and program(PROGRAMS[kind]) else []
        source = registry.with_name("globins.fa")
        source.write_text(GLOBINS.read_text().replace(">HBA_", f">{AWKWARD.replace(' ', '')}"))
        done = foldlink(
            "database", "add", kind, source, "--version", "v7", *index, FOLDLINK_DATABASES=registry
        )
        assert done.returncode == 0, done.stderr
    return registered(registry)[kind]


def programs_in(folder):
    return [p for p in psutil.process_iter(["cwd"]) if f"{folder}/" in (p.info["cwd"] or "")]


def make_endless(name, folder, monkeypatch):
    """Put a script in a program's place which, like the child that it starts, never ends."""
    (folder / name).write_text("#!/bin/sh\nsleep 1000 &\nwait\n")
    (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")


@pytest.mark.parametrize(
    ("kind", "engine"), [("fasta", "pyhmmer"), ("mmseqs2", "MMseqs2"), ("hhblits", "HHblits 3")]
)
def test_every_alignment_starts_with_the_query_and_has_its_width(database, engine, tmp_path):
    found, nothing = (search(tmp_path, letters, database) for letters in (ALPHA, STRANGER))

    for alignment in found.candidates.values():
        read = read_alignment(InputFile("x.a3m", write_a3m(alignment)))
        assert (read.rows[0], read.encode().shape[1]) == (ALPHA, len(ALPHA))
    assert len(by_search(found)) == 5
    assert {"HBB_RABIT", "MYG_HORSE"} <= {
        name for a in found.candidates.values() for name in targets(a)
    }
    assert len(usual(found).rows) > 30
    assert found.engine.startswith(engine)
    assert found.engine.endswith(f"on {database.kind} v7")
    assert usual(nothing).rows == (STRANGER,)
    assert "no homologue" in nothing.notices[0]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("kind", PROGRAMS)
@pytest.mark.parametrize("fault", ["missing program", "corrupt", "time-out", "cancel"])
def test_a_fault_gives_its_status_and_leaves_no_process_or_file(
    database, kind, fault, tmp_path, monkeypatch
):
    state, progress, settings = tmp_path / "state", Progress(), {}
    state.mkdir()
    error, cause = {
        "missing program": (SearchError, "needs the program .*; install the package"),
        "corrupt": (SearchError, "damaged"),
        "time-out": (DeadlineError, "the search took more than"),
        "cancel": (CancelledError, "cancelled"),
    }[fault]
    if fault == "missing program":
        monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    elif fault == "corrupt":
        copy = shutil.copytree(
            database.path.parent, tmp_path / "copy", ignore=shutil.ignore_patterns("*.idx*")
        )
        data = copy / ("db" if kind == "mmseqs2" else "db_a3m.ffdata")
        data.write_bytes(data.read_bytes()[:900])
        database = find_database(copy / "db")
    elif fault == "time-out":
        make_endless(PROGRAMS[kind], tmp_path, monkeypatch)
        settings = {"search_hours": 0.3 / 3600}
    else:
        make_endless(PROGRAMS[kind], tmp_path, monkeypatch)
        started = functools.partial(until, lambda: len(programs_in(state)) == 2)
        threading.Thread(target=lambda: started() and progress.cancel()).start()

    with pytest.raises(error, match=cause):
        search(state, ALPHA, database, progress=progress, **settings)

    until(lambda: not programs_in(state))
    assert list(state.iterdir()) == []


@pytest.mark.parametrize("kind", ["mmseqs2"])
def test_an_index_is_searched_within_the_memory_that_builds_it(database, tmp_path):
    # MMseqs2 wants 1.6 GB for any database: more than one slot's share, and less than the whole.
    found = search(tmp_path, STRANGER, database, memory_gb=2.5, slots=2)

    assert found.passes == 1


def test_an_mmseqs2_database_of_genes_is_refused(tmp_path):
    (tmp_path / "genes").write_text(">gene\n" + "ATGGTGCTGTCTCCTGCCGACAAGACC" * 9 + "\n")
    subprocess.run([program("mmseqs"), "createdb", "genes", "db"], cwd=tmp_path, check=True)

    with pytest.raises(InputError, match="holds DNA or RNA"):
        search(tmp_path, ALPHA, tmp_path / "db")


def test_an_index_has_six_mers_on_any_machine(tmp_path, monkeypatch):
    program("mmseqs")
    commands, run = [], indexing.run

    def without_the_index(folder, progress, *words):
        commands.append(" ".join(map(str, words)))
        return (
            (folder / "scratch").mkdir()
            if "createindex" in words
            else run(folder, progress, *words)
        )

    monkeypatch.setattr(indexing, "run", without_the_index)
    indexing.build_index(find_database(GLOBINS), "mmseqs2", tmp_path, Progress())

    assert " -k 6 " in commands[-1]


def test_an_index_that_the_disk_cannot_hold_is_refused_with_its_size(tmp_path, monkeypatch):
    program("mmseqs")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2e8))

    with pytest.raises(SearchError, match=r"needs about 0.5 GB of disk, and 0.2 GB are free"):
        indexing.build_index(find_database(GLOBINS), "mmseqs2", tmp_path, Progress())


@pytest.mark.skipif(not hasattr(os, "ST_NOEXEC"), reason="needs Linux")
@pytest.mark.parametrize("kind", ["mmseqs2"])
def test_a_scratch_folder_mounted_noexec_is_named_as_the_cause(database, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "statvfs", lambda _: SimpleNamespace(f_flag=os.ST_NOEXEC))

    with pytest.raises(SearchError, match="mounted noexec"):
        search(tmp_path, ALPHA, database)


@pytest.mark.parametrize("kind", ["hhblits"])
def test_a_killed_server_leaves_no_program_running(database, registry, tmp_path, monkeypatch):
    make_endless("hhblits", tmp_path, monkeypatch)
    request = msa_pb2.BuildAlignmentRequest(query=inline(f">q\n{ALPHA}\n"), database="hhblits")
    with serving(tmp_path, "msa", FOLDLINK_DATABASES=registry) as server:
        stream = MsaServiceStub(server.channel).BuildAlignment(request)
        until(lambda: len(programs_in(tmp_path)) == 2)
        assert server.metric("foldlink_processes") > 1

        server.process.kill()

    until(lambda: not programs_in(tmp_path))
    stream.cancel()
    assert list(tmp_path.glob("search-*"))
    search(tmp_path, STRANGER)
    assert not list(tmp_path.glob("search-*"))


def test_a_registered_database_is_listed_searched_by_name_cached_by_version_and_removed(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("FOLDLINK_HOME", str(tmp_path / "home"))
    source, query = tmp_path / "globins.fa", tmp_path / "q.fa"
    shutil.copy(GLOBINS, source)
    query.write_text(f">q\n{ALPHA}\n")

    def rows():
        with Client() as client:
            return client.search(query, database="lab", output=tmp_path / "out.a3m").rows

    assert foldlink("database", "add", "lab", source, "--version", 1).returncode == 0
    listing = foldlink("database", "list").stdout
    first = rows()
    # Of the same size, time and version, so only a search that is really made again can tell.
    before = source.stat()
    source.write_text(">nothing\n".ljust(before.st_size, "P"))
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    cached = rows()
    assert foldlink("database", "remove", "lab").returncode == 0
    assert foldlink("database", "add", "lab", source, "--version", 2).returncode == 0

    assert (first, cached, rows()) == (46, 46, 1)
    assert listing.splitlines()[2].split()[:3] == ["lab", "1", "fasta"]
    assert "UniRef90" in listing
    assert "https://wwwuser.gwdguser.de/~compbiol/uniclust/" in listing


def test_a_registered_database_that_is_edited_is_searched_anew_and_a_copy_is_not(tmp_path):
    def stamp(path):
        return find_database(path).model_copy(update={"name": "lab", "version": "1"}).stamp

    source = shutil.copy2(GLOBINS, tmp_path / "globins.fa")
    assert stamp(source) == stamp(GLOBINS)

    source.write_text(source.read_text().replace("KK", "RR"))

    assert stamp(source) != stamp(GLOBINS)
