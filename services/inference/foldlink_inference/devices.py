"""Where the features and the networks run. A device that is asked for is never replaced."""

import importlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import onnx
import onnxruntime

from foldlink.core.arrays import Floats
from foldlink.core.errors import DeviceError, OutOfMemoryError
from foldlink_inference.algebra import Algebra, InPlace, Products
from foldlink_inference.graph import Form

_CUDA = "CUDAExecutionProvider"
_NO_MEMORY = re.compile(
    "(?i)out of memory|failed to allocate|bad_alloc|ALLOC(ATION)?_FAILED|smaller than requested"
)

# One arena for all sessions, growing only by what is asked. With an arena each, five networks would
# keep five times the working memory.
_ARENA = onnxruntime.OrtArenaCfg({"arena_extend_strategy": 1})
_ARENA_KINDS = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
onnxruntime.create_and_register_allocator(onnxruntime.OrtMemoryInfo("Cpu", *_ARENA_KINDS), _ARENA)


class Device:
    """The CPU, and the interface of any device.

    Args:
        threads: For ONNX Runtime.
        form: How the network's graph is written for this device.
    """

    name = "cpu"
    arenas = "cpu:0"

    def __init__(self, threads: int, form: Form = "tiled") -> None:
        self.threads, self.form = threads, form
        self.algebra: Algebra = InPlace()
        self.providers: list[Any] = ["CPUExecutionProvider"]

    def session(self, graph: onnx.ModelProto) -> Any:
        """Load a graph, and return its ONNX Runtime session."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.threads
        options.log_severity_level = 4  # Failures arrive as exceptions.
        # Threads that spin between layers would starve a fold running on the same cores.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_session_config_entry("session.use_env_allocators", "1")
        options.add_session_config_entry("session.use_device_allocator_for_initializers", "1")
        options.enable_mem_pattern = False  # It would keep a plan and a buffer for each length.
        options.enable_mem_reuse = (
            False  # It would keep dead buffers for later nodes of that shape.
        )
        session = onnxruntime.InferenceSession(
            graph.SerializeToString(), options, providers=self.providers, enable_fallback=False
        )
        session._model_bytes = None  # Kept only to fall back with, and as large as the weights.
        return session

    def address(self, array: Floats) -> int:
        """Return where a contiguous array of any shape begins in the device's memory."""
        return array.ctypes.data

    def to_host(self, array: Floats) -> Floats:
        """Return one of the device's arrays, of any shape, as a NumPy array."""
        return array

    def settle(self) -> None:
        """Let the features finish before a network reads them."""

    def release(self) -> None:
        """Give back memory that the features no longer use."""

    @contextmanager
    def computing(self, length: int) -> Iterator[None]:
        """Wrap the work on a chain of `length` residues, and free its memory afterwards.

        Raises:
            OutOfMemoryError: In place of any library's own way to say so.
        """
        try:
            yield
        except Exception as error:
            if not (isinstance(error, MemoryError) or _NO_MEMORY.search(str(error))):
                raise
            raise OutOfMemoryError(
                f"the {self.name} device ran out of memory for {length:,} residues. Predict it in "
                "pieces with --crop, or use a device with more"
            ) from None
        finally:
            self.release()


class Cuda(Device):
    """The first NVIDIA GPU. `probe.choose_device` also checks that it can run the network.

    Raises:
        DeviceError: CuPy or CUDA does not start.
    """

    name = "cuda"
    arenas = "gpu:0"

    def __init__(self, threads: int, form: Form) -> None:
        super().__init__(threads, form)
        options = {
            "cudnn_conv_algo_search": "HEURISTIC",  # The default searches anew for each length.
            "arena_extend_strategy": "kSameAsRequested",
            "use_tf32": str(int(form == "float16")),  # Off, it keeps float16 from tensor cores too.
        }
        self.providers = [(_CUDA, options)]
        try:
            self._cupy = importlib.import_module("cupy")
            solve = importlib.import_module("cupyx.scipy.linalg").solve_triangular
            self.algebra = Products(self._cupy, solve)
            self.algebra.whiten(self._cupy.ones((1, 1), np.float32), 1.0)
            onnxruntime.preload_dlls()
            memory = onnxruntime.OrtMemoryInfo("Cuda", *_ARENA_KINDS)
            onnxruntime.create_and_register_allocator_v2(_CUDA, memory, {}, _ARENA)
        except Exception as error:  # Each missing piece raises a kind of its own.
            raise cuda_failure(error) from None

    def session(self, graph: onnx.ModelProto) -> Any:
        session = super().session(graph)
        # Without its libraries, the runtime logs a warning and goes on with the CPU.
        if _CUDA not in session.get_providers():
            raise cuda_failure("ONNX Runtime's CUDA provider did not start")
        return session

    def address(self, array: Any) -> int:
        return int(array.data.ptr)

    def to_host(self, array: Any) -> Floats:
        return np.asarray(array.get())

    def settle(self) -> None:
        self._cupy.cuda.runtime.deviceSynchronize()
        self.release()

    def release(self) -> None:
        self._cupy.get_default_memory_pool().free_all_blocks()


def cuda_failure(cause: object) -> DeviceError:
    """Explain why the GPU cannot be used, with the first line of `cause`."""
    first_line = str(cause).strip().partition("\n")[0]
    return DeviceError(
        f"CUDA cannot be used ({first_line}). It needs an NVIDIA GPU of compute capability 7.5, "
        "8.x, 9.0 or 12.x, a driver for CUDA 13, and Foldlink's extra: pip install '.[cuda]'",
        field="device",
    )
