"""The kinds of value that an option can have: how each is read from text, and how it is checked."""

import math
import numbers
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from foldlink.core.assembly import Symmetry, SymmetryKind, SymmetryOption
from foldlink.core.errors import InputError, LimitError
from foldlink.core.limits import MAX_SUBUNITS, require_at_most
from foldlink.core.names import EVERY_NAME
from foldlink.formats.em_maps.reader import MapFile
from foldlink.formats.files import InputFile
from foldlink.formats.predictor_names import load_input
from foldlink.options.rows import is_frame, table_from_rows

PathLike = str | os.PathLike[str]
Paths = PathLike | InputFile | Iterable[PathLike | InputFile]


class Kind:
    """A kind of value. Error messages go on from the option's name, as in "seed" + "-1 is ..."."""

    repeats = False  # Whether the option may be given several times.
    words = 1  # How many words follow its flag.

    @property
    def annotation(self) -> str:
        """Its type in the Python signatures."""
        raise NotImplementedError

    @property
    def allowed(self) -> str:
        """The values that it takes, for the reference page, unless the type says it all."""
        return ""

    def parse(self, text: str, folder: Path) -> Any:
        """Read one value from a command line or a manifest, whose paths start from `folder`."""
        return text

    def combine(self, values: list[Any]) -> Any:
        """Make one value of all that `parse` read for an option that repeats."""
        return values

    def check(self, value: Any) -> Any:
        """Return a value as `Options` holds it, or raise InputError. Files are loaded here."""
        raise NotImplementedError


class Text(Kind):
    annotation = "str"

    def check(self, value: Any) -> str:
        if not isinstance(value, str):
            raise InputError(f"{value!r} is not text")
        try:
            # In an ASCII locale, Python escapes the bytes of "é" on a command line.
            return value.encode(errors="surrogateescape").decode()
        except UnicodeError:
            raise InputError(f"{value!r} is not UTF-8 text") from None


class NameOrPath(Kind):
    annotation = "PathLike"

    def check(self, value: Any) -> str:
        if not isinstance(value, str | os.PathLike):
            raise InputError(f"{value!r} is not a name or a path")
        return os.fsdecode(value)


class Flag(Kind):
    annotation = "bool"
    words = 0

    def parse(self, text: str, folder: Path) -> bool:
        if text.lower() not in ("true", "yes", "1", "false", "no", "0"):
            raise InputError(f"has {text!r} where yes or no belongs")
        return text.lower() in ("true", "yes", "1")

    def check(self, value: Any) -> bool:
        if value not in (True, False):  # The text "false" would count as true.
            raise InputError(f"{value!r} is not True or False")
        return bool(value)


@dataclass(frozen=True)
class Number(Kind):
    low: float = -math.inf
    high: float = math.inf

    annotation = "float"

    @property
    def allowed(self) -> str:
        return f"{self.low:,} to {self.high:,}" if math.isfinite(self.high) else ""

    def parse(self, text: str, folder: Path) -> float:
        try:
            # "0,5" has a decimal comma, but "1,234" may be over a thousand.
            is_thousands = re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text.strip())
            return float(text if is_thousands else text.replace(",", "."))
        except ValueError:
            raise InputError(f"has {text!r} where a number such as 0.5 belongs") from None

    def check(self, value: Any) -> float:
        if isinstance(value, bool) or not isinstance(value, numbers.Real) or value != value:
            raise InputError(f"{value!r} is not a number")
        if not self.low <= value <= self.high:  # type: ignore[operator]
            raise InputError(f"{value} is not between {self.low:,} and {self.high:,}")
        return float(value)


class WholeNumber(Number):
    annotation = "int"

    def parse(self, text: str, folder: Path) -> int:
        # A spreadsheet may save 3 as 3.0 or 3,00. Three zeros could be a thousand.
        if not (found := re.fullmatch(r"([-+]?\d{1,20})([.,]0{1,2})?", text.strip())):
            raise InputError(f"has {text!r} where a whole number belongs")
        return int(found[1])

    def check(self, value: Any) -> int:
        if isinstance(value, numbers.Integral) and int(value) > self.high:
            raise LimitError(f"{value} is past the limit of {self.high:,}")
        if not super().check(value).is_integer():
            raise InputError(f"{value} is not a whole number")
        return int(value)


class Counts(WholeNumber):
    """A whole number, or a range of them such as "2-6". From Python, also `range(2, 7)`."""

    annotation = "int | str | range"

    def parse(self, text: str, folder: Path) -> Any:
        return text if re.search(r"\d\s*[-–]", text) else super().parse(text, folder)

    def check(self, value: Any) -> Any:
        """Return a number as it is, and a range as text."""
        if isinstance(value, range) and value.step == 1:
            value = f"{value.start}-{value.stop - 1}"
        if not isinstance(value, str):
            return super().check(value)
        ends = re.fullmatch(r"\s*(\d{1,9})\s*[-–]\s*(\d{1,9})\s*", value)
        if not ends or int(ends[1]) > int(ends[2]):
            raise InputError(f"{value!r} is not a number, or a rising range such as 2-6")
        low, high = map(super().check, map(int, ends.groups()))
        return low if low == high else f"{low}-{high}"

    @staticmethod
    def read(value: int | str) -> range:
        """List the numbers of a checked value."""
        low, _, high = str(value).partition("-")
        return range(int(low), int(high or low) + 1)


class PointGroup(Kind):
    """A symmetry such as "C3", "D2" or "alpha,beta=C3". The number 3 stands for "C3"."""

    annotation = "int | str"
    allowed = f"up to {MAX_SUBUNITS} copies"

    def check(self, value: Any) -> int | str:
        """Return the n of a plain Cn, and any other symmetry in its usual spelling."""
        asked = self.read(value)
        is_plain = asked.group.kind is SymmetryKind.CYCLIC and not asked.names
        return asked.group.order if is_plain else str(asked)

    def parse(self, text: str, folder: Path) -> int | str:
        return self.check(text)

    @staticmethod
    def read(value: Any) -> SymmetryOption:
        """Take a value apart."""
        named, equals, group = str(value).rpartition("=")
        names = tuple(name.strip() for name in named.split(",") if name.strip())
        found = re.fullmatch(r"([CD]?)(\d{1,10})([.,]0{1,2})?", group.strip().upper())
        if not found or not int(found[2]) or (equals and not names):
            raise InputError(f"{value!r} is not a symmetry such as C3, D2 or NAME,NAME=C3")
        symmetry = Symmetry(kind=SymmetryKind(found[1] or "C"), order=int(found[2]))
        require_at_most(symmetry.size, MAX_SUBUNITS, "copies")
        return SymmetryOption(symmetry, tuple(map(Text().check, names)))


class Choice(Kind):
    """One of some words. In protobuf it is an enum: "main-chain" is MINIMIZE_MAIN_CHAIN."""

    def __init__(self, *choices: str) -> None:
        self.choices = choices

    @property
    def annotation(self) -> str:
        return "Literal[{}]".format(", ".join(f'"{word}"' for word in self.choices))

    @property
    def allowed(self) -> str:
        return ", ".join(self.choices)

    def check(self, value: Any) -> str:
        if not isinstance(value, str) or value.lower() not in self.choices:
            raise InputError(f"{value!r} is not one of {self.allowed}")
        return value.lower()


class File(Kind):
    annotation = "PathLike"

    def parse(self, text: str, folder: Path) -> Path:
        if "\0" in text:
            raise InputError(f"has {text!r} where a path belongs")
        if sys.getfilesystemencoding() == "ascii":  # No locale is set; take names for UTF-8.
            text = os.fsdecode(text.encode(errors="surrogateescape"))
        return folder / os.path.expanduser(text)  # noqa: PTH111 (Path's raises for "~$a.xlsx")

    def check(self, value: Any) -> InputFile:
        if not isinstance(value, str | os.PathLike | InputFile):
            raise InputError(f"{value!r} is not a path")
        return value if isinstance(value, InputFile) else InputFile.load(Path(value))


class EmMapFile(File):
    """An MRC or CCP4 map. Only its header is read here."""

    def check(self, value: Any) -> MapFile:
        is_path = isinstance(value, str | os.PathLike)
        return MapFile.load(value) if is_path else MapFile.of(super().check(value))


class ResiduePair(Kind):
    annotation = "tuple[str, str]"
    words = 2

    def parse(self, text: str, folder: Path) -> list[str]:
        return text.split()

    def check(self, value: Any) -> tuple[str, str]:
        if not isinstance(value, list | tuple) or len(value) != 2:
            raise InputError(f"{value!r} is not a pair such as ('HBA:35', 'HBB:131')")
        return Text().check(value[0]), Text().check(value[1])


@dataclass(frozen=True)
class Repeated(Kind):
    """Any number of values of another kind. From Python, one of them may stand alone."""

    item: Kind
    limit: int | None = None

    repeats = True

    @property
    def words(self) -> int:  # type: ignore[override]
        return self.item.words

    @property
    def annotation(self) -> str:
        return "Paths" if isinstance(self.item, File) else f"Iterable[{self.item.annotation}]"

    @property
    def allowed(self) -> str:
        return f"up to {self.limit:,} times" if self.limit else ""

    def parse(self, text: str, folder: Path) -> Any:
        return self.item.parse(text, folder)

    def check(self, value: Any) -> tuple[Any, ...]:
        several = isinstance(value, Iterable) and not isinstance(value, str)
        items = list(value) if several else [value]
        if self.limit:
            require_at_most(len(items), self.limit, "times")
        return tuple(map(self.item.check, items))


class Files(Repeated):
    """Several files. Those that share a name are told apart by their folders."""

    def check(self, value: Any) -> tuple[Any, ...]:
        given = (
            list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        )
        files = super().check(given)
        counts = Counter(file.filename for file in files)
        paths = {
            k: Path(path).absolute()
            for k, path in enumerate(given)
            if counts[files[k].filename] > 1 and not isinstance(path, InputFile)
        }
        if not paths:
            return files
        common = os.path.commonpath([path.parent for path in paths.values()])
        folders = {k: path.parent.relative_to(common) for k, path in paths.items()}
        return tuple(
            replace(file, filename=_as_text(folders[k] / file.filename)) if k in folders else file
            for k, file in enumerate(files)
        )


def _as_text(path: Path) -> str:
    return os.fsencode(path).decode(errors="replace")


class LinkTables(Files):
    """Crosslink tables: files, or from Python also rows and pandas frames."""

    annotation = "Links"

    def check(self, value: Any) -> tuple[Any, ...]:
        if is_frame(value):
            return (table_from_rows(value, "rows.csv"),)
        if isinstance(value, Mapping):
            raise InputError("must be a path, rows or a frame; put a single row in a list")
        if isinstance(value, str) or not isinstance(value, Iterable):
            return super().check(value)
        items = list(value)
        if not items and not isinstance(value, tuple):  # As when a filter has left nothing.
            raise InputError("has no rows and no files")
        if any(isinstance(item, numbers.Real) for item in items):
            raise InputError("must be a path, rows or a frame; put a single row in a list")
        if not all(isinstance(i, str | os.PathLike | InputFile) or is_frame(i) for i in items):
            return (table_from_rows(items, "rows.csv"),)
        return super().check(
            table_from_rows(item, f"rows_{number}.csv") if is_frame(item) else item
            for number, item in enumerate(items, start=1)
        )


@dataclass(frozen=True)
class ByName(Kind):
    """A value for each of several names: NAME=VALUE in text, and a dict in Python."""

    item: Kind

    repeats = True

    @property
    def annotation(self) -> str:
        return f"Mapping[str, {self.item.annotation}]"

    @property
    def allowed(self) -> str:
        return self.item.allowed

    def parse(self, text: str, folder: Path) -> tuple[str, Any]:
        name, _, value = (part.strip() for part in text.rpartition("="))
        if not name or not value:
            raise InputError(f"has {text!r} where NAME=VALUE belongs")
        return name, self.item.parse(value, folder)

    def combine(self, values: list[Any]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, value in values:
            if found.setdefault(name, value) != value:
                raise InputError(f"is given both {name}={found[name]} and {name}={value}; keep one")
        return found

    def check(self, value: Any) -> dict[str, Any]:
        if not isinstance(value, Mapping):
            raise InputError(f"{value!r} is not a dict")
        # Sorted, because a protobuf map has no order and a job must not depend on its route.
        pairs = [(Text().check(name), self.item.check(item)) for name, item in value.items()]
        return dict(sorted(self.combine(pairs).items()))


class ForAllOrByName(ByName):
    """As `ByName`, for words. A word without a name stands for all names that have none."""

    annotation = "str | Mapping[str, str]"

    def parse(self, text: str, folder: Path) -> tuple[str, Any]:
        return super().parse(text if "=" in text else f"{EVERY_NAME}={text}", folder)

    def check(self, value: Any) -> dict[str, Any]:
        return super().check(value if isinstance(value, Mapping) else {EVERY_NAME: value})


@dataclass(frozen=True)
class PerTable(Kind):
    """A value for all crosslink tables, or with FILE= for one of them.

    One for all stays as it is. With any for a table it is a dict, in which "*" stands for the rest.
    """

    item: Kind

    repeats = True

    @property
    def annotation(self) -> str:
        return f"{self.item.annotation} | Mapping[str, {self.item.annotation}]"

    @property
    def allowed(self) -> str:
        return self.item.allowed

    def parse(self, text: str, folder: Path) -> tuple[str, Any]:
        if "=" in text:
            return ByName(self.item).parse(text, folder)
        return EVERY_NAME, self.item.parse(text, folder)

    def combine(self, values: list[Any]) -> Any:
        for_all = list(dict.fromkeys(value for name, value in values if name == EVERY_NAME))
        if len(for_all) > 1:
            raise InputError(
                f"is given both {for_all[0]} and {for_all[1]} for all tables; keep one, or name "
                f"a table, as in FILE={for_all[1]}"
            )
        found = ByName(self.item).combine(values)
        return for_all[0] if found.keys() == {EVERY_NAME} else found

    def check(self, value: Any) -> Any:
        if not isinstance(value, Mapping):
            return self.item.check(value)
        found = ByName(self.item).check({_file_name(file): one for file, one in value.items()})
        return self.combine(list(found.items())) if found else None

    def split(self, value: Any) -> tuple[Any, dict[str, Any]]:
        """Return the value for all tables, or None, and that of each file."""
        own = dict(value) if isinstance(value, Mapping) else {EVERY_NAME: value}
        return own.pop(EVERY_NAME, None), own

    def join(self, for_all: Any, own: Mapping[str, Any]) -> Any:
        """Undo `split`."""
        return {**({} if for_all is None else {EVERY_NAME: for_all}), **own}


class ColumnsPerTable(PerTable):
    """The header of each role: ROLE=HEADER for all tables, and FILE=ROLE=HEADER for one.

    From Python, a file may also have a dict of its own. It is held under the keys "FILE=ROLE".
    """

    annotation = "Mapping[str, str | Mapping[str, str]]"

    def parse(self, text: str, folder: Path) -> tuple[str, Any]:
        return ByName(self.item).parse(text, folder)

    def combine(self, values: list[Any]) -> dict[str, Any]:
        return ByName(self.item).combine(values)

    def check(self, value: Any) -> dict[str, Any]:
        if isinstance(value, Mapping):
            own = {file: one for file, one in value.items() if isinstance(one, Mapping)}
            value = self.join({key: one for key, one in value.items() if key not in own}, own)
        return ByName(self.item).check(value)

    def split(self, value: Any) -> tuple[Any, dict[str, Any]]:
        own: dict[str, dict[str, str]] = {}
        for key, header in value.items():
            file, _, role = (part.strip() for part in key.rpartition("="))
            own.setdefault(file or EVERY_NAME, {})[role] = header
        return own.pop(EVERY_NAME, None), own

    def join(self, for_all: Any, own: Mapping[str, Any]) -> Any:
        return dict(for_all or {}) | {
            f"{_file_name(file)}={role}": header
            for file, columns in own.items()
            for role, header in columns.items()
        }


def _file_name(file: Any) -> Any:
    return os.fsdecode(file) if isinstance(file, os.PathLike) else file


class SubunitInput(File):
    """A file, or a predictor's folder. A structure brings the confidence files beside it."""

    def check(self, value: Any) -> InputFile:
        is_path = isinstance(value, str | os.PathLike)
        return load_input(Path(value)) if is_path else super().check(value)


def load_models(paths: Paths) -> list[InputFile]:
    """Load the models to rank, from one path or several."""
    return list(Files(SubunitInput()).check(paths))


def load_paths(paths: Paths) -> list[InputFile]:
    """Load one path or several, as a job's inputs."""
    return list(Repeated(SubunitInput()).check(paths))
