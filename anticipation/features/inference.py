"""Running a backbone as fast as the machine allows: PyTorch on CUDA, else OpenVINO, else PyTorch on the CPU."""

import hashlib
import logging
import threading
from collections.abc import Callable
from functools import lru_cache, partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np
import platformdirs

from anticipation.core import Array, InputError
from anticipation.features.cuda import cuda_device

if TYPE_CHECKING:
    from anticipation.features.backbones import Backbone

log = logging.getLogger(__name__)

CONVERSION = 4
"""Part of a converted network's key. Raise it when `Backbone` or the conversion changes."""
AGREEMENT = 0.995
"""The least cosine to float32 PyTorch, on test pictures, at which a faster way of running a network is used."""
INT8_AGREEMENT = 0.9
"""The same for int8, which is asked for by name. It tells rounding from overflow."""

_building = threading.Lock()


class Network(Protocol):
    """A backbone that is ready to run, from any thread."""

    size: int
    width: int

    def embed(self, frames: Array) -> Array:
        """From uint8 RGB frames (n, size, size, 3), with n above 0, to float32 (n, width)."""


def load_network(name: str, size: int | None, weights: str | None, precision: str) -> Network:
    """The process's one copy of a backbone. The arguments are those of `FrameEmbeddings`."""
    path = weights_file(weights)
    status = path.stat() if path else None
    with _building:
        return _build(name, size, path, precision, status and (status.st_size, status.st_mtime_ns))


def weights_file(weights: str | None) -> Path | None:
    """The file that the setting names, if it names one."""
    if weights is None:
        return None
    path = Path(weights).expanduser().absolute()
    if not path.is_file():
        raise InputError(f"The weights file {path} does not exist. Check backbone.weights.")
    return path


def load_backbone(name: str, size: int | None, weights: Path | None) -> "Backbone":
    """Build the PyTorch network. This is what imports PyTorch and timm, which takes seconds."""
    from anticipation.features.backbones import Backbone

    return Backbone(name, size, weights)


@lru_cache(maxsize=4)
def _build(name: str, size: int | None, weights: Path | None, precision: str, _stamp: object) -> Network:
    backbone, reduced = partial(load_backbone, name, size, weights), precision != "float32"
    if cuda_device():
        exact = _TorchNetwork(backbone(), "cuda", half=False)
        halved = _TorchNetwork(backbone(), "cuda", half=True) if reduced else None
        return halved if halved and _agrees(halved, exact.embed(_test_pictures(exact.size))) else exact
    if find_spec("openvino"):
        folder = _conversion_folder(name, size, weights)
        try:
            if precision == "int8":
                if network := _int8_network(backbone, folder.with_suffix(".int8")):
                    return network
                log.warning("int8 does not suit %s on this processor, so it runs as with precision=auto.", name)
            return _openvino_network(backbone, folder, reduced)
        except (ImportError, RuntimeError) as error:
            log.warning("OpenVINO cannot run %s here, so PyTorch will, more slowly. (%.200s)", name, error)
    return _TorchNetwork(backbone(), "cpu", half=False)


def _conversion_folder(name: str, size: int | None, weights: Path | None) -> Path:
    digest = hashlib.sha256()
    if weights:
        with weights.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
    libraries = [version(library) for library in ("openvino", "timm", "torchvision")]
    digest.update(repr((name, size, CONVERSION, libraries)).encode())
    return platformdirs.user_cache_path("anticipation") / "networks" / digest.hexdigest()[:24]


def _openvino_network(backbone: Callable[[], "Backbone"], folder: Path, reduced: bool) -> Network:
    from anticipation.features.openvino_network import Conversion

    def fastest(conversion: Conversion) -> Network | None:
        return next((way for way in conversion.networks(reduced) if _agrees(way, conversion.expected)), None)

    if (stored := Conversion.load(folder)) and (network := fastest(stored)):
        return network
    original = backbone()
    if not (network := fastest(Conversion.trace(original, _test_pictures(original.size)).save(folder))):
        raise RuntimeError("its results differ from PyTorch's")
    return network


def _int8_network(backbone: Callable[[], "Backbone"], folder: Path) -> Network | None:
    """None where it cannot gain, or where the processor's sums overflow, as they do on x86 without VNNI."""
    from anticipation.features.openvino_network import Conversion, OpenVinoNetwork

    def checked(conversion: Conversion | None) -> Network | None:
        if conversion is None:
            return None
        network = OpenVinoNetwork(conversion.model, "int8")
        return network if _agrees(network, conversion.expected, INT8_AGREEMENT) else None

    if network := checked(Conversion.load(folder)):
        return network
    original = backbone()
    quantized = Conversion.trace(original, _test_pictures(original.size)).quantized()
    return checked(quantized and quantized.save(folder))


def _agrees(network: Network, expected: Array, least: float = AGREEMENT) -> bool:
    actual = network.embed(_test_pictures(network.size))
    lengths = np.linalg.norm(actual, axis=1) * np.linalg.norm(expected, axis=1)
    return bool(np.all(np.vecdot(actual, expected) >= least * lengths))


def _test_pictures(size: int) -> Array:
    """Shape (2, size, size, 3): a busy scene, and a nearly bare one, on which rounding does far more harm."""
    random = np.random.default_rng(0)
    layers = []
    for cells in (2, 5, 11, 23, 47):
        cell = np.arange(size) * cells // size
        patches = random.normal(size=(cells, cells, 1)) + 0.4 * random.normal(size=(cells, cells, 3))
        layers.append(patches[cell][:, cell])
    return np.clip([120 + 25 * sum(layers), 170 + 12 * layers[0] + 3 * layers[1]], 0, 255).astype(np.uint8)


class _TorchNetwork:
    def __init__(self, backbone: "Backbone", device: str, half: bool) -> None:
        import torch

        self.size, self.width = backbone.size, backbone.width
        dtype = torch.float16 if half else torch.float32
        self._backbone = backbone.to(device, dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._device = device
        self._running = threading.Lock()

    def embed(self, frames: Array) -> Array:
        import torch

        # A few frames at a time stay in a processor's cache. TF32 would make float32 depend on the batch.
        batch = 4 if self._device == "cpu" else len(frames)
        with self._running, torch.inference_mode(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            parts = [self._backbone(part) for part in torch.tensor(frames, device=self._device).split(batch)]
            return torch.cat(parts).float().cpu().numpy()
