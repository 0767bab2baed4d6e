"""Converting a backbone for OpenVINO, keeping the result on disk, and running it on the CPU.

Import OpenVINO through this module alone: a plain `import openvino` reports to its makers.
"""

import logging
import platform
import shutil
import sys
import threading
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from anticipation.core import Array
from anticipation.data.video_file import thread_limit
from anticipation.features.quantizing import quantize_convolutions
from anticipation.features.rounding import round_convolutions
from anticipation.features.winograd import rewrite_convolutions
from anticipation.files import published

if TYPE_CHECKING:
    from anticipation.features.backbones import Backbone

log = logging.getLogger(__name__)


def _import_without_telemetry() -> ModuleType:
    """OpenVINO's converter tools send an event on import, and write an id to the home folder, unless opted out.

    They take a stub of their own when the telemetry package cannot be imported, so it is hidden for that moment.
    The runtime and the front end, which are all that is called here, never use it.
    """
    hidden = "openvino_telemetry"
    present = sys.modules.get(hidden)
    sys.modules[hidden] = None  # type: ignore[assignment]
    try:
        return import_module("openvino")
    finally:
        del sys.modules[hidden]
        if present:
            sys.modules[hidden] = present


ov = _import_without_telemetry()
_core = ov.Core()
# Mapped weights would crash the process, or on Windows lock the folder, when the cache is cleared or repaired.
_core.set_property({"ENABLE_MMAP": False})


class OpenVinoNetwork:
    """Each frame is its own request, so that its embedding does not depend on the frames beside it."""

    def __init__(self, model: Any, precision: str) -> None:
        self.size: int = model.input().shape[1]
        self.width: int = model.output().shape[1]
        self._model, self._precision = model, precision
        self._requests: dict[bool, list[Any]] = {}
        self._running = threading.Lock()

    def embed(self, frames: Array) -> Array:
        """From uint8 RGB frames (n, size, size, 3) to float32 (n, width)."""
        embeddings = np.empty((len(frames), self.width), np.float32)
        with self._running:
            # Sharing a frame among cores may reorder its sums, which coarse numbers magnify: live would then differ.
            requests = self._compiled(side_by_side=len(frames) > 2 or self._precision != "f32")
            try:
                for number in range(len(frames) + len(requests)):
                    request, finished = requests[number % len(requests)], number - len(requests)
                    if finished >= 0:
                        request.wait()
                        embeddings[finished] = request.get_output_tensor().data[0]
                    if number < len(frames):
                        request.get_input_tensor().data[0] = frames[number]
                        request.start_async()
            except KeyboardInterrupt:
                # A request that is still busy would refuse the next call.
                for request in requests:
                    request.wait()
                raise
        return embeddings

    def _compiled(self, side_by_side: bool) -> list[Any]:
        """Many frames go fastest a frame to a core, and a lone frame spread over all of them."""
        if side_by_side not in self._requests:
            threads = thread_limit() or _core.get_property("CPU", "RANGE_FOR_STREAMS")[1]
            settings = {
                "NUM_STREAMS": threads if side_by_side else 1,
                # What an 8-bit graph leaves in floating point is exact, and so the same on every processor.
                "INFERENCE_PRECISION_HINT": "bf16" if self._precision == "bf16" else "f32",
                "INFERENCE_NUM_THREADS": thread_limit(),
                # Parallel jobs would all pin themselves to the same cores.
                "ENABLE_CPU_PINNING": False,
            }
            compiled = _core.compile_model(self._model, "CPU", settings)
            # Spare requests wait in line, so that no core idles while Python collects a result.
            count = 4 * compiled.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS") if side_by_side else 1
            self._requests[side_by_side] = [compiled.create_infer_request() for _ in range(count)]
        return self._requests[side_by_side]


@dataclass(frozen=True, slots=True)
class Conversion:
    """A backbone as an OpenVINO graph, with its normalisation of pixels inside.

    Attributes:
        expected: What float32 PyTorch gave for the pictures that `trace` was given.
    """

    model: Any
    expected: Array

    @classmethod
    def trace(cls, backbone: "Backbone", pictures: Array) -> "Conversion":
        """Convert, given uint8 pictures of shape (n, size, size, 3)."""
        import torch

        decoders = import_module("openvino.frontend.pytorch.ts_decoder")
        example = torch.from_numpy(pictures[:1])
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            traced = torch.jit.trace(backbone, example, check_trace=False)
            expected = backbone(torch.from_numpy(pictures)).numpy()
        # `openvino.convert_model` would report each conversion if the application had imported OpenVINO first.
        front_end = ov.frontend.FrontEndManager().load_by_framework("pytorch")
        decoder = decoders.TorchScriptPythonDecoder(traced, example_input=example, shared_memory=False)
        model = front_end.convert(front_end.load(decoder))
        frames = model.get_parameters()[0]
        frames.set_element_type(ov.Type.u8)
        frames.set_partial_shape(ov.PartialShape(list(example.shape)))
        model.validate_nodes_and_infer_types()
        passes = import_module("openvino.passes")
        folding = passes.Manager()
        folding.register_pass(passes.ConstantFolding())
        folding.run_passes(model)
        return cls(model, expected)

    @classmethod
    def load(cls, folder: Path) -> "Conversion | None":
        """What `save` wrote, or None if it is absent or damaged."""
        try:
            expected = np.load(folder / "expected.npy", allow_pickle=False)
            return cls(_core.read_model(folder / "network.xml"), expected)
        except (OSError, EOFError, ValueError, RuntimeError):
            return None

    def save(self, folder: Path) -> "Conversion":
        """Keep the graph for later processes, in place of a damaged one, and give it as they will find it.

        Failing to costs them only time.
        """
        shutil.rmtree(folder, ignore_errors=True)
        try:
            with published(folder) as temporary:
                temporary.mkdir()
                ov.save_model(self.model, temporary / "network.xml", compress_to_fp16=False)
                np.save(temporary / "expected.npy", self.expected)
        except (OSError, RuntimeError) as error:
            # Another job of a sweep may have finished first.
            if not folder.exists():
                log.warning("The converted network could not be kept in %s: %s", folder.parent, error)
        # A graph that is read back differs in its last bits, and the first run must equal later ones.
        return self.load(folder) or self

    def quantized(self) -> "Conversion | None":
        """The same with 8-bit convolutions, or None if it has too few for that to gain."""
        model = self.model.clone()

        def observe(outputs: list[Any], pictures: Array) -> list[Array]:
            settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
            compiled = _core.compile_model(ov.Model(outputs, model.get_parameters()), "CPU", settings)
            rows = [compiled(picture[None]).to_tuple() for picture in pictures]
            return [np.stack(column) for column in zip(*rows, strict=True)]

        gains = quantize_convolutions(model, import_module("openvino.opset13"), observe)
        return Conversion(model, self.expected) if gains else None

    def networks(self, reduced: bool) -> Iterator[OpenVinoNetwork]:
        """The ways to run the graph on this processor, fastest first. `reduced` allows bfloat16."""
        ops = import_module("openvino.opset13")
        if reduced and "BF16" in _core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
            model = self.model.clone()
            round_convolutions(model, ops)
            yield OpenVinoNetwork(model, "bf16")
        model = self.model.clone()
        # OpenVINO has other kernels on Arm, where the rewrite is not known to gain.
        if platform.machine() in ("x86_64", "AMD64"):
            rewrite_convolutions(model, ops)
        yield OpenVinoNetwork(model, "f32")
