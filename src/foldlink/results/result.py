"""`foldlink.Result`, and opening the folder that holds one."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import gemmi
import pydantic

from foldlink.core.em_map import UNEXPLAINED_PATH, USED_MAP_PATH
from foldlink.core.errors import InputError
from foldlink.core.json_records import from_json
from foldlink.results import frames
from foldlink.results.result_data import FORMAT_VERSION, ResultData

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True, repr=False)
class Result(ResultData):
    """What a job made, with its files. In Jupyter, it shows its verdict and a 3D view.

    Attributes:
        folder: The result folder on this machine. None until the result has been downloaded.
    """

    folder: Annotated[Path | None, pydantic.Field(exclude=True)] = field(
        default=None, compare=False
    )

    def model_path(self, rank: int = 1, suffix: Literal["cif", "pdb"] = "cif") -> Path:
        """Return the path of a model's file.

        Args:
            rank: The model's rank, from 1.
            suffix: "cif" for ModelCIF, or "pdb", which models that are too large for it lack.
                A screen's weakly linked pair has only ModelCIF, and gzipped.

        Raises:
            InputError: There is no such model, or the result has not been downloaded.
        """
        if not 1 <= rank <= len(self.models):
            raise InputError(f"there is no model {rank}; ranks run from 1 to {len(self.models)}")
        name = f"model_{rank}.{suffix}"
        is_gzipped = self.folder and (self.folder / f"{name}.gz").is_file()
        return self._file(f"{name}.gz" if is_gzipped else name)

    def structure(self, rank: int = 1) -> gemmi.Structure:
        """Read a model's atoms.

        Args:
            rank: The model's rank, from 1.

        Returns:
            The model, in Å, with the chain names and residue numbers of the inputs.

        Raises:
            InputError: There is no such model, or the result has not been downloaded.
        """
        return gemmi.read_structure(str(self.model_path(rank)))

    def em_map_path(self, *, unexplained: bool = False) -> Path:
        """Return the path of the EM map as it was used: an MRC file in the models' frame.

        Args:
            unexplained: Return that of the density which model 1 leaves unexplained.

        Raises:
            InputError: The job had no map, or the result has not been downloaded.
        """
        if not (self.assessment and self.assessment.em_map):
            raise InputError("this result was made without an EM map")
        return self._file(UNEXPLAINED_PATH if unexplained else USED_MAP_PATH)

    def model_table(self) -> "pd.DataFrame":
        """Return a row for each model, best first, with the fields of `Model` that it has."""
        return frames.model_table(self.models)

    def interface_table(self) -> "pd.DataFrame":
        """Return a row for each pair of chains that touch in model 1, likeliest first.

        `probability` is that of their being rightly joined, with a DockQ of 0.23 or more.
        """
        name_of = {chain: subunit.name for subunit in self.subunits for chain in subunit.chains}
        return frames.interface_table(
            self.assessment.interfaces if self.assessment else (), name_of
        )

    def link_table(self) -> "pd.DataFrame":
        """Return a row for each row of the crosslink tables, with the columns of crosslinks.csv.

        Distances are in Å. `between_subunits` and `satisfied` describe model 1, and are missing
        for rows that are not counted, such as duplicates.

        Raises:
            InputError: The result has not been downloaded.
        """
        return frames.link_table(self._file("crosslinks.csv"))

    def __repr__(self) -> str:
        heading = f"<foldlink.Result of {self.title}, with {len(self.models)} model(s)>"
        return "\n".join([heading, *self.verdict])

    def _repr_html_(self) -> str:
        from foldlink.results.report.notebook import render_cell  # Slow to import.

        return render_cell(self, lambda: (self.structure(), self.link_table()), self._file)

    def _file(self, name: str) -> Path:
        if self.folder is None:
            raise InputError(f"{name} is still on the server; download the result first")
        if not (path := self.folder / name).is_file():
            raise InputError(f"{path} is missing")
        return path


@dataclass(frozen=True)
class _Header:
    """What result.json has in every format."""

    format_version: int


def read_result(folder: str | os.PathLike[str]) -> Result:
    """Open a result folder.

    Args:
        folder: What a job wrote as its output: the folder that holds result.json.

    Returns:
        The job's result. Its structures and link table are read from the folder when asked for.

    Raises:
        InputError: The folder holds no result that this version of Foldlink can read.
    """
    path = Path(folder).expanduser() / "result.json"
    if path.with_name("screen.json").is_file():
        raise InputError(f"{folder} is a screen; give the folder of one of its pairs, under pairs/")
    try:
        text = path.read_bytes()
        if (version := from_json(text, _Header).format_version) > FORMAT_VERSION:
            raise InputError(f"{path} has format {version}; upgrade Foldlink to read it")
        result = from_json(text, Result)
    except OSError as error:
        raise InputError(f"{folder} is not a result folder: {path}: {error.strerror}") from None
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
        raise InputError(f"{path} is not a Foldlink result ({cause})") from None
    return replace(result, folder=path.parent.absolute())
