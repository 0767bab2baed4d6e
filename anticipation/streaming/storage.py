"""The folder of a saved model: `model.json` and its tensors."""

import json
from collections.abc import Mapping
from dataclasses import replace
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any

from safetensors.numpy import load_file, save

import anticipation
from anticipation.core import Array, InputError
from anticipation.files import published
from anticipation.predictors.archive import pack, unpack

FORMAT_VERSION = 1
MANIFEST = "model.json"
_TENSORS = "tensors.safetensors"


def _file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def _manifest_checksum(manifest: Mapping[str, Any]) -> str:
    return sha256(json.dumps({**manifest, "checksum": None}, sort_keys=True).encode()).hexdigest()


def write_model(folder: Path, description: Mapping[str, Any], parts: dict[str, Any], pack_backbone: bool) -> None:
    """Write a new folder, whole or not at all.

    Args:
        folder: It must not exist yet.
        description: What the manifest tells its readers.
        parts: The model's fields, among them its `sources`.
        pack_backbone: Whether to include published backbone weights. The user's own are always included.
    """
    if folder.exists():
        raise InputError(f"{folder} already exists. Save the model under another name.")
    with published(folder) as temporary:
        temporary.mkdir()
        sources = dict(parts["sources"])
        packed: dict[Any, str] = {}
        for track, source in sources.items():
            if hasattr(source, "save_weights") and (pack_backbone or source.weights):
                network = source.name, source.weights
                if network not in packed:
                    packed[network] = f"backbone-{len(packed) + 1}.safetensors"
                    source.save_weights(temporary / packed[network])
                sources[track] = replace(source, weights=packed[network])
        arrays: dict[str, Array] = {}
        stored = {name: pack(part, arrays, name) for name, part in (parts | {"sources": sources}).items()}
        (temporary / _TENSORS).write_bytes(save(arrays))
        manifest = {
            "format_version": FORMAT_VERSION,
            "anticipation_version": anticipation.__version__,
            **description,
            "parts": stored,
            "files": {file.name: _file_checksum(file) for file in sorted(temporary.iterdir())},
        }
        text = json.dumps(manifest | {"checksum": _manifest_checksum(manifest)}, indent=1, ensure_ascii=False)
        (temporary / MANIFEST).write_text(text + "\n", encoding="utf-8")


def read_model(folder: Path) -> dict[str, Any]:
    """The model's fields, from its folder or from the run folder that holds it."""
    folder = next((path for path in (folder, folder / "model") if (path / MANIFEST).is_file()), folder)
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not a saved model: it has no {MANIFEST}. Give a finished run's model folder.")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{folder} is in model format {manifest['format_version']}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade anticipation."
            )
        if manifest["checksum"] != _manifest_checksum(manifest):
            raise ValueError(f"{MANIFEST} has been changed")
        present = {file.name: file for file in folder.resolve().iterdir()}
        for name, checksum in manifest["files"].items():
            if name not in present or _file_checksum(present[name]) != checksum:
                raise ValueError(f"{name} is missing or has been changed")
        arrays = load_file(present[_TENSORS])
        parts = {name: unpack(part, arrays) for name, part in manifest["parts"].items()}
        for track, source in parts["sources"].items():
            if getattr(source, "weights", None):
                parts["sources"][track] = replace(source, weights=str(present[source.weights]))
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
        cause = error if type(error) is ValueError else f"{MANIFEST} cannot be understood"
        raise InputError(f"The model in {folder} is damaged: {cause}. Copy the whole folder again.") from error
    return parts
