"""`foldlink.score`, which the `score` command shares. It runs here, and starts no server."""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

from foldlink.core.progress import Progress
from foldlink.core.settings import load_settings
from foldlink.formats.files import InputFile
from foldlink.options.declarations import Options, keywords_among
from foldlink.options.kinds import File, PathLike
from foldlink.options.reference import documents_options
from foldlink.options.rows import Links
from foldlink.results.score import Score
from foldlink.v1 import assembly_pb2, common_pb2
from foldlink.wire.requests import score_request
from foldlink.wire.results import from_message


@documents_options
def score(
    structure: PathLike,
    *,
    # The options of `score`, written by `make reference`:
    crosslinks: Links | None = None,
    linker: str | Mapping[str, str] | None = None,
    sequences: PathLike | None = None,
    protein_map: Mapping[str, str] | None = None,
    columns: Mapping[str, str | Mapping[str, str]] | None = None,
    min_score: float | Mapping[str, float] | None = None,
    max_score: float | Mapping[str, float] | None = None,
    max_fdr: float | Mapping[str, float] | None = None,
    condition: str | None = None,
    em_map: PathLike | None = None,
    resolution: float | None = None,
) -> Score:
    """Measure crosslinks in an existing structure, and fit it into a map. Either may be left out.

    Args:
        structure: A PDB or mmCIF file.

    Returns:
        Each row's fate and distances, how the structure fits the map, and the verdict.

    Raises:
        InputError: An input or an option must be changed. The message says how.
    """
    options = Options(**keywords_among(locals(), "score"))
    return from_message(score_here(structure, options), Score)


def score_here(structure: PathLike, options: Options) -> assembly_pb2.ScoreCrosslinksResponse:
    """Answer as the assembly tier does, whose server would take longer to start than this takes."""
    # Slow to import, and a call of a server needs neither.
    from foldlink.wire.scoring import decode_scoring_call, encode_scored
    from foldlink_assembly.analysis.scoring import score_model

    files, progress = _LocalFiles(), Progress()
    call = decode_scoring_call(score_request(File().check(structure), options, files.send), files)
    with ThreadPoolExecutor(load_settings().threads) as cores:
        try:
            found = score_model(call.model, call.links, call.plan.em_map, progress, cores)
            return encode_scored(found, call)
        finally:
            progress.cancel()  # After Ctrl-C, the links that are left are not waited for.


class _LocalFiles:
    """Stands where an artifact store would, for a request that never leaves this process."""

    def send(self, file: InputFile) -> common_pb2.Input:
        return common_pb2.Input(filename=file.filename, content=file.data)

    def read(self, given: common_pb2.Input, field: str) -> InputFile:
        return InputFile(given.filename, given.content, field)
