"""Pretrained image networks in PyTorch, cut at the layer that describes a frame."""

import pickle
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import huggingface_hub.constants
import safetensors.torch
import timm
import torch
import torchvision
from torch import Tensor, nn

from anticipation.core import InputError, suggestion
from anticipation.files import published

GOOGLENET = "googlenet"


class Backbone(nn.Module):
    """Maps uint8 RGB frames (batch, size, size, 3) to embeddings (batch, width).

    Args:
        name: A timm model, or "googlenet" for torchvision's.
        size: The side that frames are scaled to. None means the one that the network was trained on.
        weights: A file that holds every weight, or None to download the published ones.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, name: str, size: int | None, weights: Path | None) -> None:
        super().__init__()
        # Building a network draws its first weights at random, which must not move the caller's seeded stream.
        with torch.random.fork_rng(devices=[]):
            self.network = _googlenet(weights) if name == GOOGLENET else _timm_network(name, size, weights)
        recipe = getattr(self.network, "pretrained_cfg", {})
        self.size: int = size or recipe.get("input_size", (3, 224, 224))[-1]
        for key, default in (("mean", timm.data.IMAGENET_DEFAULT_MEAN), ("std", timm.data.IMAGENET_DEFAULT_STD)):
            self.register_buffer(key, 255 * torch.tensor(recipe.get(key, default)).view(1, 3, 1, 1))
        self.eval().requires_grad_(False)
        try:
            (self.width,) = self(torch.zeros(1, self.size, self.size, 3, dtype=torch.uint8))[0].shape
        except (RuntimeError, AssertionError):
            raise InputError(f"{name} cannot take frames of {self.size} pixels. Leave backbone.size null.") from None

    def forward(self, frames: Tensor) -> Tensor:
        return self.network((frames.permute(0, 3, 1, 2).to(self.mean.dtype) - self.mean) / self.std)

    def save(self, path: Path) -> None:
        """Write the weights as safetensors. Equal weights give equal bytes."""
        tensors = {key: value.contiguous() for key, value in self.network.state_dict().items()}
        with published(path) as temporary:
            temporary.write_bytes(safetensors.torch.save(tensors))


def _googlenet(weights: Path | None) -> nn.Module:
    # The published weights come from TensorFlow, and expect its scaling of pixels.
    network = torchvision.models.googlenet(aux_logits=False, init_weights=False, transform_input=True)
    network.fc = nn.Identity()
    if weights:
        return _filled(network, _read_weights(weights), GOOGLENET, weights)
    published_weights = torchvision.models.GoogLeNet_Weights.IMAGENET1K_V1
    try:
        tensors = published_weights.get_state_dict(check_hash=True, weights_only=True)
    except (OSError, RuntimeError) as error:
        raise _unavailable(GOOGLENET, error) from None
    return _filled(network, tensors, GOOGLENET, published_weights.url)


def _timm_network(name: str, size: int | None, weights: Path | None) -> nn.Module:
    try:
        recipe = timm.get_pretrained_cfg(name, allow_unregistered=False)
    except RuntimeError:
        known = [GOOGLENET, *timm.list_pretrained()]
        advice = suggestion(name, known)
        advice = advice if len(advice) < 200 else "`timm.list_pretrained()` gives the names."
        raise InputError(f"There is no backbone called {name!r}. {advice}") from None
    options: dict[str, Any] = {"img_size": size} if size and recipe and recipe.fixed_input_size else {}
    # Otherwise the hub's client reports, with each download, on the program that it runs in.
    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        network = timm.create_model(name, pretrained=weights is None, num_classes=0, **options)
    except Exception as error:  # The hub's client raises its HTTP library's errors, which share no base.
        raise _unavailable(name, error) from None
    if isinstance(network, timm.models.VGG):
        # Stop at fc6, after its ReLU.
        network.pre_logits.fc2 = nn.Identity()
    if weights is None:
        return network
    # This is where timm renames the authors' keys and fits position embeddings to the frame size.
    adapt = getattr(sys.modules[type(network).__module__], "checkpoint_filter_fn", lambda tensors, _: tensors)
    tensors = _read_weights(weights)
    ready = all(key in tensors and tensors[key].shape == value.shape for key, value in network.state_dict().items())
    try:
        tensors = tensors if ready else adapt(tensors, network)
    except (KeyError, RuntimeError, ValueError):
        raise InputError(f"{weights} does not hold the weights of {name}. Check backbone.name.") from None
    return _filled(network, tensors, name, weights)


def _read_weights(path: Path) -> Mapping[str, Tensor]:
    try:
        if path.suffix.lower() == ".safetensors":
            return safetensors.torch.load_file(path)
        saved = torch.load(path, map_location="cpu", weights_only=True)
        tensors = saved.get("state_dict", saved)
        return {key.removeprefix("module."): value for key, value in tensors.items() if isinstance(value, Tensor)}
    except (
        OSError,
        EOFError,
        LookupError,
        AttributeError,
        RuntimeError,
        pickle.PickleError,
        safetensors.SafetensorError,
    ):
        raise InputError(
            f"{path} cannot be read as weights. Give a .safetensors file, or a PyTorch file of tensors alone."
        ) from None


def _filled(network: nn.Module, tensors: Mapping[str, Tensor], name: str, source: Path | str) -> nn.Module:
    """Load every weight of the network. The file may have more, such as a classifier's."""
    for key, value in network.state_dict().items():
        if not key.endswith("num_batches_tracked") and (key not in tensors or tensors[key].shape != value.shape):
            raise InputError(
                f"{source} does not hold the weights of {name}: it has no {key} of shape {tuple(value.shape)}. "
                "Check backbone.name."
            )
    network.load_state_dict(tensors, strict=False)
    return network


def _unavailable(name: str, error: Exception) -> InputError:
    cause = (str(error).strip() or type(error).__name__).splitlines()[0][:160].rstrip(".")
    return InputError(
        f"The weights of {name} could not be downloaded ({cause}). Check the connection, or give a local file "
        "as backbone.weights."
    )
