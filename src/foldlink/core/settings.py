"""Settings of a machine or a server, read from FOLDLINK_* variables."""

from pathlib import Path
from typing import Any, Literal

import joblib
import platformdirs
import pydantic
from pydantic_settings import BaseSettings, SettingsConfigDict

from foldlink.core.errors import InputError

TIERS = ("msa", "inference", "folding", "assembly")
SERVICES = ("gateway", *TIERS)

# Two calls keep the cores busy through each other's serial parts. Inference takes one, since it
# uses every core and most of the memory.
_SLOTS = {"msa": 2, "inference": 1, "folding": 2, "assembly": 2}


class Settings(BaseSettings):
    """Each field is read from the variable FOLDLINK_ and its name, unless it is given."""

    model_config = SettingsConfigDict(env_prefix="FOLDLINK_", env_ignore_empty=True, frozen=True)

    home: Path = pydantic.Field(default_factory=lambda: platformdirs.user_data_path("foldlink"))
    state: Path | None = None
    weights: Path | None = None
    kernels: Path | None = None  # An image's compiled loops.
    weights_url: str = "https://files.ipd.uw.edu/pub/trRosetta/model2019_07.tar.bz2"
    alphafold_db_url: str = "https://alphafold.ebi.ac.uk"  # Used only with --alphafold-db.
    threads: pydantic.PositiveInt = pydantic.Field(default_factory=joblib.cpu_count)
    device: Literal["auto", "cpu", "cuda"] = "auto"
    precision: Literal["float16", "float32"] = "float16"  # On a GPU.
    max_residues: int = pydantic.Field(1500, ge=5, le=5000)
    databases: Path | None = None
    search_hours: pydantic.PositiveFloat = 8.0
    contact: str = ""  # For an MSA server's operators.
    msa_address: str | None = None
    inference_address: str | None = None
    folding_address: str | None = None
    assembly_address: str | None = None
    slots: pydantic.PositiveInt | None = None
    memory_gb: pydantic.PositiveFloat | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    # Shared state, for a cluster.
    postgres_url: pydantic.SecretStr | None = None
    artifacts: str | None = None

    # How a server knows its callers.
    tokens: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    tls_client_ca: Path | None = None
    gateway_name: str = "gateway"

    # How a client, or a gateway before its tiers, proves itself.
    token: pydantic.SecretStr | None = None
    tls_ca: Path | None = None
    client_cert: Path | None = None
    client_key: Path | None = None

    # What each caller may ask for, and how long it is kept.
    max_queued_jobs: pydantic.PositiveInt = 20_000
    max_upload_gb: pydantic.PositiveFloat | None = None
    daily_upload_gb: pydantic.PositiveFloat = 200.0
    keep_days: pydantic.PositiveFloat = 30.0
    call_hours: pydantic.PositiveFloat = 12.0
    # No job names a call's files until the call ends, so they must be kept for longer than that.
    keep_unused_hours: pydantic.PositiveFloat = pydantic.Field(
        default_factory=lambda given: max(24.0, 2 * given.get("call_hours", 0.0))
    )

    # How long to wait.
    retry_seconds: pydantic.NonNegativeFloat = 300.0
    drain_seconds: pydantic.NonNegativeFloat = 3600.0
    takeover_seconds: pydantic.PositiveFloat = 30.0

    @property
    def state_folder(self) -> Path:
        """Where a set of servers keeps its jobs, artifacts and sockets."""
        return (self.state or self.home / "server").absolute()

    @property
    def registry(self) -> Path:
        """Where `foldlink database` records databases, and builds their indexes."""
        return (self.databases or self.home / "databases").absolute()

    @property
    def databases_folder(self) -> Path:
        """The same for those that one command was given as paths."""
        return self.state_folder / "databases"

    def slots_of(self, tier: str) -> int:
        """Return how many calls a replica of a tier runs at once."""
        return self.slots or min(_SLOTS[tier], self.threads)

    def socket_address(self, service: str) -> str:
        """Return where a service listens if it is given no address."""
        return f"unix:{self.state_folder / service}.sock"

    def tier_addresses(self, tier: str) -> list[str]:
        """Where the gateway finds the replicas of a tier that runs in other processes."""
        listed = [part.strip() for part in (getattr(self, f"{tier}_address") or "").split(",")]
        return list(dict.fromkeys(filter(None, listed))) or [self.socket_address(tier)]


def read_setting_file(settings: Settings, name: str) -> bytes | None:
    """Return the bytes of the file that the setting `name` points to, or None if it is unset.

    Raises:
        InputError: The file cannot be read.
    """
    path: Path | None = getattr(settings, name)
    try:
        return path.read_bytes() if path else None
    except OSError as error:
        raise InputError(f"FOLDLINK_{name.upper()}={path}: {error.strerror}") from None


def load_settings(**given: Any) -> Settings:
    """Read the variables. What is `given`, and is not None, overrides them.

    Raises:
        InputError: A value is not valid. The message names its variable.
    """
    try:
        return Settings(**{name: value for name, value in given.items() if value is not None})
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        variable = f"FOLDLINK_{problem['loc'][0]}".upper()
        raise InputError(f"{variable}={problem['input']}: {problem['msg']}") from None
