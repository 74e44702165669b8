"""Generate `foldlink.v1` from `protos/`, or with --check fail if the committed stubs differ."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
STUBS = ROOT / "src/foldlink/v1"


def read_stubs(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.glob("*_pb2*")}


def generate() -> dict[str, bytes]:
    plugins = Path(sys.executable).parent
    with tempfile.TemporaryDirectory() as out:
        command = [
            *(sys.executable, "-m", "grpc_tools.protoc", "--proto_path=."),
            f"--plugin={plugins / 'protoc-gen-mypy'}",
            f"--plugin={plugins / 'protoc-gen-mypy_grpc'}",
            *(f"--python_out={out}", f"--grpc_python_out={out}"),
            *(f"--mypy_out=quiet:{out}", f"--mypy_grpc_out=quiet,only_sync:{out}"),
            *sorted(f"foldlink/v1/{path.name}" for path in ROOT.glob("protos/foldlink/v1/*.proto")),
        ]
        subprocess.run(command, cwd=ROOT / "protos", check=True)
        return read_stubs(Path(out, "foldlink/v1"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    fresh, committed = generate(), read_stubs(STUBS)
    stale = sorted(name for name in fresh | committed if fresh.get(name) != committed.get(name))
    if check and stale:
        sys.exit(f"Stale stubs: {', '.join(stale)}. Run `make stubs`.")
    for name in stale:
        if name in fresh:
            (STUBS / name).write_bytes(fresh[name])
        else:
            (STUBS / name).unlink()


if __name__ == "__main__":
    main()
