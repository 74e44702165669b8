"""Predicting a chain's distances and orientations from its MSAs, with no server.

predictor = Predictor()
geometry = predictor.predict([InputFile.load(Path("query.a3m"))]).geometry
"""

import dataclasses
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager

import numpy as np

from foldlink.core.arrays import Ints
from foldlink.core.errors import InputError, blame
from foldlink.core.inference import GeometryPrediction, InferenceOptions, NetworkModel
from foldlink.core.machine import memory_bytes
from foldlink.core.progress import Progress
from foldlink.core.sequence import Alignment
from foldlink.core.settings import Settings, load_settings
from foldlink.formats.alignments import read_alignment
from foldlink.formats.files import InputFile
from foldlink.plan.estimate import inference_bytes, require_memory
from foldlink_inference.domains import improve_domains
from foldlink_inference.ensemble import Ensemble
from foldlink_inference.model import Manifest
from foldlink_inference.prediction import select
from foldlink_inference.probe import choose_device
from foldlink_inference.weights import load_model, offered_model


class Predictor:
    """The trRosetta ensemble on one device. Its weights are loaded at first use, and then kept.

    Args:
        settings: The weights, device, threads and memory to use. By default they come from the
            FOLDLINK_* variables.

    Raises:
        DeviceError: The settings ask for a GPU, and none works.
    """

    def __init__(self, settings: Settings | None = None) -> None:
        self._settings = settings = settings or load_settings()
        self.device = choose_device(settings.device, settings.threads, settings.precision)
        self._loaded: tuple[Manifest, Ensemble] | None = None
        self._loading = threading.Lock()

    @property
    def is_loaded(self) -> bool:
        """Whether the weights are in memory."""
        return self._loaded is not None

    @property
    def model(self) -> NetworkModel:
        """The model that is loaded, or that would be."""
        manifest = self._manifest()
        return NetworkModel(
            name=manifest.name,
            digest=manifest.digest,
            networks=manifest.networks,
            calibrated=manifest.calibrated,
            loaded=self.is_loaded,
            device=self.device.name,
        )

    @property
    def version(self) -> str:
        """Text that changes whenever the same input might give another prediction."""
        return f"{self._manifest().model_dump_json()} {self.device.form}"

    def load(self, progress: Progress | None = None) -> NetworkModel:
        """Fetch, check and load the weights now, instead of at the first prediction.

        Raises:
            WeightsError: The weights that the settings name are missing or damaged.
            DownloadError: The settings name none, and the authors' release cannot be fetched.
        """
        self._ensemble(progress or Progress())
        return self.model

    def predict(
        self,
        alignments: Sequence[Alignment | InputFile],
        options: InferenceOptions | None = None,
        *,
        progress: Progress | None = None,
    ) -> GeometryPrediction:
        """Predict a chain's geometry from whichever of its MSAs gives the likeliest contacts.

        Where homologues cover the chain unevenly, each domain is also predicted alone.

        Args:
            alignments: One or more MSAs of the same query, or files that hold one each.
            options: The effort and the crop; by default, standard effort on the whole chain.
            progress: Takes reports, and can cancel the prediction.

        Raises:
            InputError: A file cannot be read, or the MSAs have different queries.
            LimitError: The prediction would need more memory than the settings allow.
            OutOfMemoryError: The device ran out of memory all the same.
        """
        options, progress = options or InferenceOptions(), progress or Progress()
        msas = _distinct_msas(alignments)
        length, depth = msas[0].shape[1], max(map(len, msas.values()))
        with _blaming(alignments, 0):
            needed = inference_bytes(length, depth, options.crop, len(msas))
            require_memory("inference", needed, memory_bytes(self._settings))
        ensemble = self._ensemble(progress)
        selection = select(ensemble, msas, options, progress)
        domains = improve_domains(ensemble, msas, selection, options, progress)
        return GeometryPrediction(
            geometry=selection.geometry,
            scores=selection.scores,
            chosen=selection.chosen,
            domains=domains,
            networks=selection.networks,
            cropped=0 < options.crop < length,
            model=self.model,
            engine=ensemble.engine,
        )

    def _ensemble(self, progress: Progress) -> Ensemble:
        with self._loading:
            if not self._loaded:
                manifest, networks = load_model(self._settings, progress)
                self._loaded = manifest, Ensemble(networks, self.device)
            return self._loaded[1]

    def _manifest(self) -> Manifest:
        return self._loaded[0] if self._loaded else offered_model(self._settings)


def _distinct_msas(alignments: Sequence[Alignment | InputFile]) -> dict[int, Ints]:
    """Encode the MSAs that repeat no earlier one, each under its index in `alignments`."""
    if not alignments:
        raise InputError("give at least one alignment", field="alignment")
    msas: dict[int, Ints] = {}
    for index, given in enumerate(alignments):
        if isinstance(given, InputFile):  # It would keep its decoded text, so a copy is read.
            given = read_alignment(dataclasses.replace(given))
        msa = given.encode()
        if msas and not np.array_equal(msa[0], msas[0][0]):
            with _blaming(alignments, index):
                raise InputError("its query is not that of the first alignment")
        if not any(np.array_equal(msa, other) for other in msas.values()):
            msas[index] = msa
    return msas


def _blaming(
    alignments: Sequence[Alignment | InputFile], index: int
) -> AbstractContextManager[None]:
    given = alignments[index]
    return given.reading() if isinstance(given, InputFile) else blame(f"alignment {index + 1}")
