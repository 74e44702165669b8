"""A training run: its folder, its epochs, and the model that it exports."""

import csv
import dataclasses
import json
import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import filelock
import keras
import numpy as np
import threadpoolctl

from foldlink.core.errors import FoldlinkError, InputError
from foldlink.core.progress import Progress
from foldlink.formats.tables.writer import write_csv
from foldlink_inference.architecture import Tensors
from foldlink_inference.model import Manifest, digest_of, write_model
from foldlink_inference.training.chains import Chain
from foldlink_inference.training.examples import Example, make_example, split
from foldlink_inference.training.learner import Learner
from foldlink_inference.training.network import to_tensors

_CHECKPOINT_SECONDS = 300.0
_AHEAD = 4  # Examples that are prepared while the network learns.
_COLUMNS = ("network", "epoch", "training_loss", "validation_loss", "validation_precision")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Recipe:
    """The settings of a training run, which cannot change when it resumes."""

    blocks: int
    channels: int
    crop: int
    learning_rate: float
    seed: int


@dataclasses.dataclass(frozen=True, kw_only=True)
class Run:
    """The training of an ensemble in a folder. `report` is given a line after each epoch."""

    folder: Path
    chains: list[Chain]
    recipe: Recipe
    start: list[Tensors]  # The networks to fine-tune; none to train from scratch.
    strategy: Any
    progress: Progress
    report: Callable[[str], None]

    def train(self, name: str, networks: int, epochs: int) -> Manifest:
        """Go on from the folder's checkpoints, if it has any, and export to its `model`."""
        try:
            lock = filelock.FileLock(self.folder / "lock").acquire(timeout=0)
        except filelock.Timeout:
            raise FoldlinkError(f"another run is training in {self.folder}") from None
        # Examples are made side by side, and BLAS threads that spin would only slow TensorFlow.
        with lock, threadpoolctl.threadpool_limits(1, "blas"):
            settings = self._settle()
            trained = [self._train_one(member, epochs) for member in range(networks)]
            (self.folder / "model").mkdir(exist_ok=True)
            return write_model(self.folder / "model", name, trained, settings | {"epochs": epochs})

    def _settle(self) -> dict[str, Any]:
        """A run that resumed with other chains would train on its own validation set."""
        settings = dataclasses.asdict(self.recipe) | {
            "devices": self.strategy.num_replicas_in_sync,
            "fine_tuned_from": digest_of(self.start) if self.start else None,
            "chains": [chain.name for chain in self.chains],
        }
        path = self.folder / "run.json"
        if path.exists():
            before = json.loads(path.read_text())
            if changed := [key for key in settings if before.get(key) != settings[key]]:
                raise InputError(f"{self.folder} holds a run with other {', '.join(changed)}")
        else:
            path.write_text(json.dumps(settings, indent=2))
        return settings | {"chains": len(self.chains)}

    def _train_one(self, member: int, epochs: int) -> Tensors:
        recipe = self.recipe
        rng = np.random.default_rng([recipe.seed, member])
        training, validation = split(self.chains, rng)
        keras.utils.set_random_seed(int(rng.integers(2**31)))
        start = (
            self.start[member % len(self.start)] if self.start else (recipe.blocks, recipe.channels)
        )
        folder = self.folder / f"checkpoints/network_{member + 1}"
        learner = Learner(start, recipe.learning_rate, folder, self.strategy)
        per_epoch, losses, saved = math.ceil(len(training) / learner.batch), [], time.monotonic()
        if learner.steps > epochs * per_epoch:
            raise InputError(f"{self.folder} holds a network that is past epoch {epochs} already")
        if learner.steps:
            self.report(f"Network {member + 1} resumes after step {learner.steps:,}.")
        steps = range(learner.steps, epochs * per_epoch)
        batches = self._batches(training, member, steps, per_epoch, learner.batch)
        for step, batch in zip(steps, batches, strict=True):
            self.progress.report(f"network {member + 1}", step / steps.stop)
            losses.append(learner.learn(batch))
            if not math.isfinite(losses[-1]):
                raise FoldlinkError("the loss is no longer finite; try a lower --learning-rate")
            epoch, rest = divmod(step + 1, per_epoch)
            if not rest:
                judged = [learner.judge(make_example(c, recipe.crop, None)) for c in validation]
                self._record(member + 1, epoch, float(np.mean(losses)), judged)
                losses = []
            if step + 1 == steps.stop or time.monotonic() > saved + _CHECKPOINT_SECONDS:
                learner.save()
                saved = time.monotonic()
        return to_tensors(learner.network)

    def _batches(
        self, chains: list[Chain], member: int, steps: range, per_epoch: int, size: int
    ) -> Iterator[list[Example]]:
        """A step's examples depend on its number alone, so a resumed run sees the same ones."""
        seed = self.recipe.seed

        def make(step: int) -> list[Example]:
            epoch, place = divmod(step, per_epoch)
            order = np.random.default_rng([seed, member, epoch, 1]).permutation(len(chains))
            rng = np.random.default_rng([seed, member, step, 2])
            chosen = order.take(range(place * size, (place + 1) * size), mode="wrap")
            return [make_example(chains[k], self.recipe.crop, rng) for k in chosen]

        with ThreadPoolExecutor(_AHEAD) as threads:
            coming = deque[Future[list[Example]]]()
            for step in steps:
                coming.append(threads.submit(make, step))
                if len(coming) > _AHEAD:
                    yield coming.popleft().result()
            yield from (future.result() for future in coming)

    def _record(
        self, network: int, epoch: int, loss: float, judged: list[tuple[float, float]]
    ) -> None:
        figures = [
            f"{value:.3f}" for value in (loss, *(np.nanmean(judged, axis=0) if judged else ()))
        ]
        path, key = self.folder / "history.csv", [str(network), str(epoch)]
        rows = list(csv.reader(path.read_text().splitlines()))[1:] if path.exists() else []
        path.write_bytes(
            write_csv([_COLUMNS, *(row for row in rows if row[:2] != key), key + figures])
        )
        checked = f"; validation loss {figures[1]}, top-L precision {figures[2]}" if judged else ""
        self.report(f"Network {network}, epoch {epoch}: loss {figures[0]}{checked}")
