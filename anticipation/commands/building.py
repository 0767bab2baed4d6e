"""Turning settings into objects, with every value checked against the type that its parameter declares."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

from hydra.utils import get_object
from omegaconf import DictConfig, ListConfig, OmegaConf
from platformdirs import user_cache_path
from pydantic import ConfigDict, TypeAdapter, ValidationError

from anticipation.core import InputError, suggestion

_RULES = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)


def setting(node: DictConfig, key: str, kind: Any) -> Any:
    """The value of one setting, as this type."""
    value = node[key]
    value = OmegaConf.to_container(value, resolve=True) if isinstance(value, DictConfig | ListConfig) else value
    origins: list[Any] = [get_origin(option) for option in (kind, *get_args(kind))]
    if tuple in origins and not isinstance(value, list | None):
        value = [value]
    try:
        checked = TypeAdapter(kind, config=_RULES).validate_python(value)
    except ValidationError as error:
        problem = error.errors()[0]
        remedy = suggestion(str(value), get_args(kind)) if problem["type"] == "literal_error" else f"{problem['msg']}."
        name = node._get_full_key(key)
        raise InputError(f"Give {name}=..." if value is None else f"{name} cannot be {value!r}. {remedy}") from None
    return checked.expanduser() if isinstance(checked, Path) else checked


def build(node: DictConfig, target: Callable[..., Any] | None = None, **context: Any) -> Any:
    """Call `target`, or the node's `_target_`, with the node's settings and whichever of `context` it takes."""
    target = target or get_object(node._target_)
    kinds = get_type_hints(target)
    arguments = {name: value for name, value in context.items() if name in inspect.signature(target).parameters}
    for key in map(str, node):
        if isinstance(node[key], DictConfig) and "_target_" in node[key]:
            arguments[key] = build(node[key], **context)
        elif key != "_target_":
            arguments[key] = setting(node, key, kinds[key])
    return target(**arguments)


def cache_folder(config: DictConfig) -> Path:
    """`cache_dir`, or the user's cache folder."""
    folder: Path = setting(config, "cache_dir", Path | None) or user_cache_path("anticipation")
    return folder.absolute()


def given_cells(config: DictConfig) -> dict[str, str]:
    """The keys that are none of the command's own, such as `video=clip.mp4`. `cells` holds keys and values in turn."""
    words = setting(config, "cells", tuple[str | None, ...])
    return {key.casefold(): value for key, value in zip(words[::2], words[1::2], strict=True) if value is not None}
