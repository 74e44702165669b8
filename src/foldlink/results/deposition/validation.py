"""An entry, checked against a dictionary that the user has."""

import io

import ihm.dictionary
import ihm.format

from foldlink.core.errors import InputError
from foldlink.formats.files import InputFile

_MOST_FAULTS_SHOWN = 5


def validate(entry: bytes, file: InputFile) -> None:
    """Check an entry's mandatory items, enumerations, types and references.

    Args:
        entry: An IHMCIF file.
        file: The whole IHMCIF dictionary, which includes the categories of PDBx.

    Raises:
        InputError: The file is not that dictionary, or the entry does not conform to it.
    """
    with file.reading():
        try:
            dictionary = ihm.dictionary.read(io.StringIO(file.text))
        except ihm.format.CifParserError as error:
            raise InputError(f"this is not an mmCIF dictionary: {error}") from None
        if missing := {"entity", "ihm_model_list"} - dictionary.categories.keys():
            raise InputError(
                f"it does not define {min(missing)}. Give mmcif_ihm.dic, which has the categories "
                "of both PDBx and IHM"
            )
        try:
            dictionary.validate(io.StringIO(entry.decode()))
        except ihm.dictionary.ValidatorError as error:
            faults = list(dict.fromkeys(str(error).split("\n\n")))
            raise InputError(
                f"the entry does not conform, and was not written. It has {len(faults)} fault(s): "
                + "; ".join(faults[:_MOST_FAULTS_SHOWN])
            ) from None
