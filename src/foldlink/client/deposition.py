"""`foldlink.deposit`."""

import os
from pathlib import Path

from foldlink.client.output import check_file, staged
from foldlink.formats.files import InputFile
from foldlink.results.deposition.ihmcif import write_ihmcif
from foldlink.results.deposition.metadata import Metadata, read_metadata
from foldlink.results.deposition.validation import read_back, validate
from foldlink.results.result import Result, read_result


def deposit(
    result: Result | str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    metadata: str | os.PathLike[str] | None = None,
    models: int | None = None,
    dictionary: str | os.PathLike[str] | None = None,
) -> tuple[str, ...]:
    """Write a result as IHMCIF, the format of PDB-IHM. Nothing is sent anywhere.

    Args:
        result: A result, or its folder.
        output: The file to write.
        metadata: A TOML file with the title, the authors and the accessions of the data.
        models: How many of the best models to include; all by default.
        dictionary: The IHMCIF dictionary to validate the entry against: mmcif_ihm.dic, or
            mmcif_ihm_ext.dic alone. It may be compressed.

    Returns:
        What you should know before you submit the file, such as what it still lacks.

    Raises:
        InputError: The folder is incomplete or edited, the result has neither crosslinks nor a
            map, the metadata does not fit it, the entry does not conform to the dictionary, or the
            output would replace one of the files that are read.
    """
    opened = result if isinstance(result, Result) else read_result(result)
    folder, path = opened.model_path().parent, Path(output).expanduser()
    inputs = [*folder.glob("model_*"), folder / "result.json", folder / "crosslinks.csv"]
    given = Metadata()
    if metadata is not None:
        inputs.append(Path(metadata).expanduser())
        given = read_metadata(InputFile.load(inputs[-1]))
    if dictionary is not None:
        inputs.append(Path(dictionary).expanduser())
    check_file(path, inputs)
    entry = write_ihmcif(opened, given, models)
    with staged(path) as draft:
        draft.write_bytes(entry.content)
        written = draft.read_bytes()
        block = read_back(written, entry, given)
        if dictionary is not None:
            return entry.notices + validate(written, block, InputFile.load(inputs[-1]))
    return entry.notices
