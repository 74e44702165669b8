"""The sizes past which input is refused. docs/inputs.md lists them for users."""

import functools

from foldlink.core.errors import InputError, LimitError
from foldlink.core.settings import load_settings

MIB = 1 << 20
MAX_INLINE_BYTES = MIB
MAX_TEXT_BYTES = 256 * MIB
MIN_RESIDUES = 5
MIN_CROP = 64
MAX_ALIGNMENTS = 16  # To choose among for one chain.
MAX_OWN_CANDIDATES = 10
MAX_ALIGNMENT_ROWS = 200_000
MAX_FOUND_ROWS = 10_000  # A search thins a deeper alignment to this.
MAX_TABLE_ROWS = 200_000
MAX_TABLE_CELLS = 20_000_000  # Of a workbook.
MAX_CANDIDATES = 2_000  # Pairs of sites for one link.
MAX_CANDIDATES_IN_ALL = 2_000_000
MAX_ASSEMBLY_CANDIDATES = 100_000  # Distinct pairs between subunits, with every copy counted.
MAX_ATOMS = 500_000
MAX_CONFORMERS = 100  # Models of one subunit.
MAX_SEARCHED_CONFORMERS = 10  # Those of them that assembly chooses among.
MAX_BODIES = 200  # Rigid bodies of one subunit.
MAX_PREDICTIONS = 1_000  # Models in one folder or archive.
MAX_PREDICTED_CHAINS = 200  # In one model to rank, or in one prediction of a complex.
MAX_ARCHIVE_FILES = 100_000
MAX_ARCHIVE_BYTES = 4096 * MIB  # Of the files that are read, unpacked.
MAX_ARCHIVE_ATOMS = 10_000_000  # In all its models.
MAX_PAE_TOKENS = 8_000  # Rows of one matrix.
MAX_PAE_VALUES = 250_000_000  # In one archive: 1 GB, or 27 models of 3,000 residues.
MAX_COORDINATE = 9_999.0  # Å; what the columns of a PDB file can hold.
MAX_SUBUNIT_BOX = 500.0  # Å; the edge of a cube as large as the box around a subunit to dock.
MAX_MAP_VOXELS = 768**3  # In an EM map's file.
MAX_MAP_EDGE = 2_048  # Voxels.
MAX_USED_MAP_VOXELS = 128**3  # After cropping and binning.
MAX_TABLES = 100  # Crosslink tables in one job; and as many of binding sites.
MAX_BINDING_SITE_RESIDUES = 100_000  # In all the rows of a job, with every copy counted.
MAX_SUBUNITS = 60
MAX_COPY_TRIALS = 50  # Numbers of copies in one job, with their symmetries.
MAX_COMPLEX_RESIDUES = 30_000  # In all the subunits to assemble, with their copies.
MAX_DOCKING_PARTS = 256  # Calls that share the pair searches of one complex.
MAX_MODELS = 100
MAX_DECOYS_PER_CALL = 1_000
MAX_BATCH_ENTRIES = 200_000
MAX_SCREEN_PAIRS = 50_000
MAX_SCREEN_STRUCTURES = 15_000
MAX_SCREEN_GROUPS = 1_000
MAX_GROUP_PROTEINS = 6
MAX_JOBS_PER_CALL = 1_000
MAX_LABELS = 32
MAX_LABEL_CHARACTERS = 200  # Also of a request ID and of a job's display name.
MAX_SEED = 2**32 - 1


def require_at_most(count: int, limit: int, what: str, *, field: str = "") -> None:
    """Raise LimitError if `count` passes `limit`. `what` names the things, such as "atoms"."""
    if count > limit:
        raise LimitError(f"{count:,} {what} is past the limit of {limit:,}", field=field)


@functools.cache
def max_residues() -> int:
    """Return the length of the longest chain that may be folded: FOLDLINK_MAX_RESIDUES."""
    return load_settings().max_residues


def max_file_bytes() -> int:
    """Return the largest size of a file, which always holds the longest chain's geometry."""
    return max(1024 * MIB, 400 * max_residues() ** 2 + MIB)


def require_crop(crop: int) -> None:
    """Raise InputError for a crop that is too small to predict from. Zero means no crop."""
    if 0 < crop < MIN_CROP:
        raise InputError(f"a crop needs at least {MIN_CROP} residues, not {crop}", field="crop")
