"""What only the depositor knows: the title, the authors, and where the data are archived."""

import re
import tomllib
from typing import Annotated, Self

import pydantic

from foldlink.core.errors import InputError
from foldlink.formats.files import InputFile

_SPELLED = {"Å": "angstroms", "α": "-alpha", "–": "-", "°": " degrees"}


def _one_ascii_line(text: str) -> str:
    line = " ".join(text.split())
    if not line:
        raise ValueError("it is empty; leave it out instead")
    if not (line.isascii() and line.isprintable()):
        raise ValueError(f"mmCIF holds plain ASCII only; spell {line!r} without accents or symbols")
    return line


def _one_word(text: str) -> str:
    if not re.fullmatch(r"[^ =?^]+", text):
        raise ValueError(f"give one code alone, without spaces, and not {text!r}")
    return text


def _emdb_code(text: str) -> str:
    if not re.fullmatch(r"EMD-\d{4,}", text.upper()):
        raise ValueError(f"give a code of EMDB, such as EMD-1883, and not {text!r}")
    return text.upper()


def _one_of(*names: str) -> pydantic.AfterValidator:
    """Accept one of some names, in any case and with any spaces."""

    def choose(text: str) -> str:
        for name in names:
            if name.lower() == "".join(text.lower().split()):
                return name
        raise ValueError(f"give one of {', '.join(names)}, not {text!r}")

    return pydantic.AfterValidator(choose)


_Text = Annotated[str, pydantic.AfterValidator(_one_ascii_line)]
_Code = Annotated[_Text, pydantic.AfterValidator(_one_word)]
_Sequence = Annotated[
    str,
    pydantic.AfterValidator(lambda letters: "".join(letters.split()).upper()),
    pydantic.Field(pattern=r"^[ACDEFGHIKLMNPQRSTVWYU]+$"),
]


class _Table(pydantic.BaseModel, frozen=True, extra="forbid"):
    """A table of the file. A misspelt key is an error, or its value would be lost."""


class CrosslinkMetadata(_Table, frozen=True):
    """Where the crosslinking-MS data are archived.

    Attributes:
        database: The archive.
        accession: Their code there.
        reagent: The reagent of links for which the result names none.
    """

    database: Annotated[
        str, _one_of("PRIDE", "ProteomeXchange", "MassIVE", "jPOST", "iProX", "ProXL")
    ] = "PRIDE"
    accession: _Code | None = None
    reagent: _Text | None = None


class EmMapMetadata(_Table, frozen=True):
    """Where the map is archived.

    Attributes:
        accession: Its code in EMDB, such as "EMD-1883".
    """

    accession: Annotated[_Code, pydantic.AfterValidator(_emdb_code)] | None = None


class ProteinMetadata(_Table, frozen=True):
    """What a chain is.

    Attributes:
        description: The protein's name. By default it is the one in the report.
        sequence: The protein's whole sequence, which names the residues that the models lack.
        uniprot: The accession of that sequence.
    """

    description: _Text | None = None
    sequence: _Sequence | None = None
    uniprot: _Code | None = None

    @pydantic.model_validator(mode="after")
    def _check_sequence(self) -> Self:
        if self.uniprot and not self.sequence:
            raise ValueError("uniprot needs that entry's sequence, as sequence")
        return self


class SubunitMetadata(ProteinMetadata, frozen=True):
    """What a subunit is, and where its starting model came from.

    Attributes:
        database: The archive of the starting model.
        accession: Its code there.
        chains: The subunit's chains as that entry names them, if the models name them otherwise.
    """

    database: Annotated[str, _one_of("PDB", "AlphaFoldDB", "ModelArchive")] | None = None
    accession: _Code | None = None
    chains: tuple[_Code, ...] = ()

    @pydantic.model_validator(mode="after")
    def _check_source(self) -> Self:
        if bool(self.database) != bool(self.accession):
            raise ValueError("give both database and accession, or neither")
        return self


class Metadata(_Table, frozen=True):
    """The content of a metadata file. docs/deposition.md has an example."""

    title: _Text | None = None
    authors: tuple[_Text, ...] = ()
    crosslinks: CrosslinkMetadata = CrosslinkMetadata()
    em_map: EmMapMetadata = EmMapMetadata()
    subunits: dict[str, SubunitMetadata] = {}
    chains: dict[str, ProteinMetadata] = {}


def read_metadata(file: InputFile) -> Metadata:
    """Read a metadata file.

    Raises:
        InputError: It is not TOML, or has an unknown key or a value that mmCIF cannot hold.
    """
    with file.reading():
        try:
            return Metadata.model_validate(tomllib.loads(file.text))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f'this is not TOML, as in title = "...": {error}') from None
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            unknown = first["type"] == "extra_forbidden"
            cause = "no such key" if unknown else first["msg"].removeprefix("Value error, ")
            raise InputError(f"{'.'.join(map(str, first['loc']))}: {cause}") from None


def to_ascii(text: str) -> str:
    """Spell a result's own text on one line, in the characters that mmCIF allows."""
    spelled = text.translate(str.maketrans(_SPELLED))
    line = " ".join(spelled.split())
    return "".join(c if " " <= c <= "~" else c.encode("unicode_escape").decode() for c in line)
