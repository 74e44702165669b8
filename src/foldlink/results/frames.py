"""A result's tables as pandas frames. pandas is imported on use: the servers' images lack it."""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from foldlink.core.assembly import Interface
from foldlink.formats.tables.writer import READ_BACK_COLUMNS, without_quote
from foldlink.results.records import Model

if TYPE_CHECKING:
    import pandas as pd

# A residue is text, since it may be "65A" or "56;60". The columns that are not listed are numbers.
_TEXT_COLUMNS = (
    *("file", "protein1", "residue1", "protein2", "residue2", "linker", "fate", "remark"),
    *(
        "chain1",
        "site1",
        "chain2",
        "site2",
        "missing1",
        "missing2",
        "candidates",
        "likely_cause",
        "state",
        "explained_by",
        *READ_BACK_COLUMNS,
    ),
)
_FLAG_COLUMNS = ("decoy", "suspect", "between_subunits", "satisfied", "tethered")


def model_table(models: Sequence[Model]) -> "pd.DataFrame":
    """Return a row for each model, without the columns that no model has a value in."""
    import pandas as pd

    rows = list(map(dataclasses.asdict, models))
    for row in rows:
        evidence = row.pop("evidence") or {}
        row |= evidence.pop("terms", {}) | evidence
        row["conformers"] = "; ".join(row["conformers"]) or None
    return pd.DataFrame(rows).dropna(axis="columns", how="all")


def interface_table(interfaces: Sequence[Interface], name_of: Mapping[str, str]) -> "pd.DataFrame":
    """Return a row for each interface, likeliest first. `name_of` gives each chain's subunit."""
    import pandas as pd

    rows = [
        (*(name_of[chain] for chain in one.chains), *one.chains, one.probability)
        for one in sorted(interfaces, key=lambda one: -one.probability)
    ]
    return pd.DataFrame(rows, columns=["subunit1", "subunit2", "chain1", "chain2", "probability"])


def link_table(path: Path) -> "pd.DataFrame":
    """Read crosslinks.csv, with each column's type and with names as the user wrote them."""
    import pandas as pd

    types = (
        {"line": "int64", "violation_group": "Int64"}
        | dict.fromkeys(_TEXT_COLUMNS, "string")
        | dict.fromkeys(_FLAG_COLUMNS, "boolean")
    )
    # Only an empty cell is missing: NA is the name of a protein.
    table = pd.read_csv(
        path, dtype=defaultdict(lambda: "float64", types), keep_default_na=False, na_values=[""]
    )
    for column in table.columns.intersection(list(_TEXT_COLUMNS)):
        table[column] = table[column].fillna("").map(without_quote).astype("string")
    return table
