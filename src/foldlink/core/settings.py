"""Settings of a machine or a server, read from FOLDLINK_* variables."""

from pathlib import Path

import joblib
import platformdirs
import pydantic
from pydantic_settings import BaseSettings, SettingsConfigDict

from foldlink.core.errors import InputError

TIERS = ("msa", "inference", "folding", "assembly")
SERVICES = ("gateway", *TIERS)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FOLDLINK_", env_ignore_empty=True, frozen=True)

    home: Path = pydantic.Field(default_factory=lambda: platformdirs.user_data_path("foldlink"))
    state: Path | None = None
    weights: Path | None = None
    weights_url: str = "https://files.ipd.uw.edu/pub/trRosetta/model2019_07.tar.bz2"
    threads: pydantic.PositiveInt = pydantic.Field(default_factory=joblib.cpu_count)
    msa_address: str | None = None
    inference_address: str | None = None
    folding_address: str | None = None
    assembly_address: str | None = None

    @property
    def state_folder(self) -> Path:
        """Where a set of servers keeps its jobs, artifacts and sockets."""
        return (self.state or self.home / "server").absolute()

    @property
    def databases_folder(self) -> Path:
        return self.state_folder / "databases"

    def socket_address(self, service: str) -> str:
        return f"unix:{self.state_folder / service}.sock"

    def tier_addresses(self, tier: str) -> list[str]:
        """Where the gateway finds the replicas of a tier that runs in other processes."""
        listed = [part.strip() for part in (getattr(self, f"{tier}_address") or "").split(",")]
        return list(dict.fromkeys(filter(None, listed))) or [self.socket_address(tier)]


def load_settings(*, weights: Path | None = None) -> Settings:
    try:
        return Settings(weights=weights) if weights else Settings()
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        variable = f"FOLDLINK_{problem['loc'][0]}".upper()
        raise InputError(f"{variable}={problem['input']}: {problem['msg']}") from None
