"""The five networks on ONNX Runtime."""

from pathlib import Path

import numpy as np
import onnxruntime

from foldlink.core.geometry import BINS, Geometry
from foldlink.core.progress import Progress
from foldlink.core.sequence import Alignment
from foldlink_inference.features import compute_features

ENGINE = f"onnxruntime {onnxruntime.__version__}"

# One arena for all sessions, growing only by what is asked. With an arena each, the five would
# keep five times the working memory.
onnxruntime.create_and_register_allocator(
    onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    ),
    onnxruntime.OrtArenaCfg({"arena_extend_strategy": 1}),
)


class Ensemble:
    def __init__(self, networks: list[Path], threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4  # Failures arrive as exceptions.
        # Threads that spin between layers would starve a fold running on the same cores.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_session_config_entry("session.use_env_allocators", "1")
        options.enable_mem_pattern = False  # It would keep a plan and a buffer for each length.
        self._sessions = [
            onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
            for path in networks
        ]

    def predict(self, alignment: Alignment, progress: Progress) -> Geometry:
        """Average the networks' probabilities."""
        features = compute_features(alignment.encode(), progress)[None]
        length = features.shape[-1]
        means = {key: np.zeros((length, length, n), np.float32) for key, n in BINS.items()}
        options = onnxruntime.RunOptions()
        # Otherwise the arena holds on to the memory of the longest chain it has seen.
        options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
        progress.on_cancel(lambda: setattr(options, "terminate", True))
        for done, session in enumerate(self._sessions):
            progress.report("running the networks", done / len(self._sessions))
            try:
                outputs = session.run(list(BINS), {"features": features}, options)
            finally:
                progress.raise_if_cancelled()
            for mean in means.values():
                mean += outputs.pop(0)[0] / len(self._sessions)
        return Geometry(**means)
