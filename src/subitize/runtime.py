"""Pixels to the network's raw outputs: the only place that knows ONNX Runtime."""

import json
import os
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from subitize.cpus import usable_cpus
from subitize.errors import ModelError
from subitize.model import FORMAT_VERSION, SHIPPED, Quality

# ONNX Runtime reports usage to its maker unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
NO_CUDA = (
    "device 'cuda' needs ONNX Runtime's CUDA provider, an NVIDIA GPU and its driver. Run: "
    "pip uninstall -y onnxruntime && pip install 'onnxruntime-gpu[cuda,cudnn]'"
)


@dataclass(frozen=True)
class Outputs:
    """What the network says about one photo, squashed to a square of side S.

    The shipped network gives all four; a research network gives those that it has heads for.
    """

    count: NDArray[np.float32] | None = None
    """Logits of 0, 1, 2, 3 and 4+."""
    mask: NDArray[np.float32] | None = None
    """Logits, (S, S), or on a finer grid after a second look."""
    gaze: NDArray[np.float32] | None = None
    """Logits, (S/8, S/8)."""
    boxes: NDArray[np.float32] | None = None
    """From each cell's centre to its object's left, top, right and bottom, as fractions of the
    side, (4, S/8, S/8)."""


class Network:
    """A model file, loaded on first use. Any number of threads may call `run` at once."""

    def __init__(self, model: Path, threads: int, device: str) -> None:
        if device not in PROVIDERS:
            raise ValueError(f"device must be 'cpu' or 'cuda', not {device!r}")
        if PROVIDERS[device] not in onnxruntime.get_available_providers():
            raise ModelError(NO_CUDA)
        if not model.is_file():
            raise ModelError(f"{model}: no such model file")
        self._model, self._threads, self._device = model, threads, device
        self._lock = threading.Lock()
        self._loaded: onnxruntime.InferenceSession | None = None

    @property
    def identity(self) -> str:
        """Changes whenever the weights or the graph do."""
        return self._metadata["identity"]

    @property
    def outputs(self) -> list[str]:
        return [output.name for output in self._session.get_outputs()]

    @property
    def steerable(self) -> bool:
        return bool(self._session.get_overridable_initializers())

    def side(self, quality: Quality) -> int:
        return json.loads(self._metadata["sides"])[quality]

    def start_loading(self) -> None:
        """Load on another thread, so that the caller can decode its first photo meanwhile."""

        def load() -> None:
            with suppress(ModelError):  # the first use raises it again
                _ = self._session

        if self._loaded is None and not self._lock.locked():
            threading.Thread(target=load).start()

    def run(self, pixels: NDArray[np.uint8], count: int | None = None) -> Outputs:
        """`pixels` is RGB, (S, S, 3). `count` steers the mask of a network trained for that."""
        inputs: dict[str, NDArray[Any]] = {"pixels": pixels[None]}
        if count and self.steerable:
            inputs["given"] = np.array([count], np.int64)
        answers = zip(self.outputs, self._session.run(None, inputs), strict=True)
        # Copies, because a view would hold on to a block of the runtime's own memory.
        return Outputs(**{name: answer.squeeze().copy() for name, answer in answers})

    @property
    def _metadata(self) -> dict[str, str]:
        return self._session.get_modelmeta().custom_metadata_map

    @property
    def _session(self) -> onnxruntime.InferenceSession:
        with self._lock:
            if self._loaded is None:
                self._loaded = self._load()
            return self._loaded

    def _load(self) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        # Naming the number also stops the runtime pinning threads to cores that a container lacks.
        options.intra_op_num_threads = self._threads
        options.log_severity_level = 3
        options.add_session_config_entry("session.force_spinning_stop", "1")
        provider = PROVIDERS[self._device]
        if self._device == "cuda":
            onnxruntime.preload_dlls()
        try:
            session = onnxruntime.InferenceSession(self._model, options, providers=[provider])
        except Exception as error:  # the runtime's errors share no base class
            raise ModelError(f"{self._model}: not a usable ONNX model ({error})") from error
        if provider not in session.get_providers():  # it falls back to the CPU without raising
            raise ModelError(NO_CUDA)
        version = session.get_modelmeta().custom_metadata_map.get("subitize_format")
        if version is None:
            raise ModelError(f"{self._model}: not made by `subitize export`")
        if int(version) > FORMAT_VERSION:
            raise ModelError(f"{self._model}: made by a newer subitize; upgrade to use it")
        return session


_preloaded: dict[tuple[Path, int, str], Network] = {}


def preload(model: str | None, threads: int | None, device: str) -> None:
    """Start loading the network that the next `Detector` with these arguments will take.

    A short-lived process calls this before its other imports, which then cost it no time.
    """
    key = Path(model or SHIPPED), threads or usable_cpus(), device
    _preloaded[key] = Network(*key)
    _preloaded[key].start_loading()


def take_network(model: Path, threads: int, device: str) -> Network:
    return _preloaded.pop((model, threads, device), None) or Network(model, threads, device)
