"""File names from users' names."""

import re

_RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)


def safe_stems(names: list[str]) -> list[str]:
    """Make each name safe as a file's stem, and distinct even where case does not count."""
    stems: list[str] = []
    for name in names:
        base = re.sub(r"[^A-Za-z0-9-]+", "_", name)[:60].strip("_-") or "chain"
        stem, copy = base, 1
        while stem.lower() in map(str.lower, stems) or _RESERVED_ON_WINDOWS.fullmatch(stem):
            copy += 1
            stem = f"{base}_{copy}"
        stems.append(stem)
    return stems
