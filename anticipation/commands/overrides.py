"""Checking what was typed, and quoting it, before Hydra parses it."""

import inspect
import re
from collections.abc import Container, Iterator, Mapping, Sequence
from difflib import get_close_matches
from importlib.util import find_spec
from itertools import pairwise, product
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString, ValueType
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from yaml import YAMLError

from anticipation.core import InputError, suggestion

_PACKAGE = Path(__file__).resolve().parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"

_PATHS = {
    *("data.root", "cache_dir", "backbone.weights", "runs", "model", "output", "database", "root"),
    *("hydra.run.dir", "hydra.sweep.dir"),
}
_EXPERIMENTS = ("config", "extract")
_GROUPS = {
    **{name: {"experiment", "data", "task", "probe", "backbone", "logger"} for name in _EXPERIMENTS},
    "predict": {"data"},
    "check": {"data"},
}
# These commands hold whole groups of train's settings, so that its presets apply, but read only some of them.
_SECTIONS_READ = {"predict": ("data.",), "check": ("data.", "task."), "tracks": ("recognizer.trajectories.",)}
_LAUNCHER = "hydra/launcher"
_MOST_TIMEOUTS = 20
_CONFIG_DIR = ("-cd", "--config-dir")
_ASSIGNMENT = re.compile(r"(\+{0,2})([^=\s~-][^=]*)=(.*)", re.DOTALL)


def flatten(settings: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Every leaf of nested settings, under its dotted key."""
    for key, value in settings.items():
        if isinstance(value, Mapping) and value:
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def quoted(text: str) -> str:
    """Text that Hydra takes literally."""
    return QuotedString(text, Quote.single).with_quotes()


def _values(key: str, value: str, sweep: bool, literal: bool) -> str:
    if value[:1] in ("'", '"') or value == "null":
        return value
    if literal:
        several = sweep and not Path(value).exists()
        return ",".join(map(quoted, value.split(",") if several else [value]))
    try:
        OverridesParser.create().parse_overrides([f"{key}={value}"])
    except HydraException:
        # Hydra's grammar has no accents; between its brackets and commas, anything else is text.
        return re.sub(r"[^\[\],]+", lambda word: quoted(word[0].strip()), value)
    return value


def _choices(key: str, value: str, folders: Sequence[Path]) -> list[str]:
    """The options that an override of a group names, all of which must exist."""
    options = [file.stem for folder in folders for file in (folder / key).glob("*.yaml")]
    if value.startswith("glob("):
        return options
    chosen = [word.strip("'\" ") for word in value.split(",")]
    for choice in chosen:
        if choice not in options:
            raise InputError(f"There is no {key} {choice!r}. {suggestion(choice, options)}")
    return chosen


def _config_folders(flags: Sequence[str]) -> list[Path]:
    """The package's folder of settings, and any of the user's."""
    words = [part for flag in flags for part in (flag.split("=", 1) if flag.startswith("--") else [flag])]
    given = [Path(value) for flag, value in pairwise(words) if flag in _CONFIG_DIR]
    if missing := next((folder for folder in given if not folder.is_dir()), None):
        raise InputError(f"--config-dir names {missing}, which is not a folder.")
    return [CONF, *given]


def _compose(config_name: str, overrides: Sequence[str], folders: Sequence[Path], hydra: bool = False) -> DictConfig:
    search_path = [f"hydra.searchpath=[{quoted(f'file://{folder.resolve()}')}]" for folder in folders[1:]]
    try:
        with initialize_config_dir(str(CONF), version_base="1.3"):
            return compose(config_name, [*overrides, *search_path], return_hydra_config=hydra)
    except (HydraException, YAMLError) as error:
        raise InputError(f"The settings cannot be composed: {error}") from error


def _known_keys(config_name: str, groups: Mapping[str, Sequence[str]], folders: Sequence[Path]) -> set[str]:
    keys: set[str] = set()
    # The options of these groups differ in their keys; those of the others do not.
    varied = {group: groups[group] for group in ("experiment", "data", "logger") if group in groups}
    for choice in product(*varied.values()):
        overrides = [
            f"{'+' * (group == 'experiment')}{group}={name}" for group, name in zip(varied, choice, strict=True)
        ]
        settings = OmegaConf.to_container(_compose(config_name, overrides, folders))
        keys |= {key for key, _ in flatten(settings)}  # type: ignore[arg-type]
    if config_name in _SECTIONS_READ:
        own = set(map(str, OmegaConf.load(CONF / f"{config_name}.yaml")))
        return {key for key in keys if key.partition(".")[0] in own or key.startswith(_SECTIONS_READ[config_name])}
    return keys


def _launcher_defaults(typed: Mapping[str, str], folders: Sequence[Path], sweep: bool) -> dict[str, str]:
    """Check the launcher and its settings, and give those that this package sets otherwise than Hydra."""
    given = {key.split(".")[2]: value for key, value in typed.items() if key.startswith("hydra.launcher.")}
    if _LAUNCHER not in typed and not given:
        return {}
    name = typed.get(_LAUNCHER, "basic")
    try:
        offered = _compose("config", [f"{_LAUNCHER}={name}"], folders, hydra=True).hydra.launcher
    except InputError as error:
        if not isinstance(missing := error.__cause__, MissingConfigException):
            raise
        if "submitit" in str(missing.missing_cfg_file) and not find_spec("submitit"):
            raise InputError("This launcher needs an extra. In the clone, run: pip install '.[cluster]'") from None
        raise InputError(f"There is no launcher {name!r}. {suggestion(name, missing.options or ())}") from None
    if not sweep:
        raise InputError("Add -m: Hydra uses a launcher only in a sweep, which may be of one job.")
    for key, value in given.items():
        if key not in set(offered):
            remedy = suggestion(key, set(offered) - {"_target_"}) if name != "basic" else f"Give {_LAUNCHER}= too."
            raise InputError(f"The launcher {name} has no setting {key!r}. {remedy}")
        if key in ("nodes", "tasks_per_node") and value != "1":
            raise InputError(
                f"Leave out hydra.launcher.{key}: a job is one task on one machine. "
                "For several GPUs, give hydra.launcher.gpus_per_node=N trainer.devices=N."
            )
    # Hydra gives up on a job that runs out of time, since it cannot know that these carry on.
    return {"hydra.launcher.max_num_timeout": str(_MOST_TIMEOUTS)} if offered.get("max_num_timeout") == 0 else {}


def _is_trainer_argument(name: str) -> bool:
    from pytorch_lightning import Trainer

    return name in inspect.signature(Trainer).parameters and name not in ("callbacks", "plugins")


def prepare(config_name: str, arguments: Sequence[str], sweep: bool) -> list[str]:
    """Turn the command line into one that Hydra accepts, or say what is wrong with it.

    A command whose settings have the key `cells` takes any other key as a cell of a manifest's row; see `given_cells`.
    """
    flags, typed, takes_value = [], {}, False
    for argument in arguments:
        if not takes_value and (match := _ASSIGNMENT.fullmatch(argument)):
            typed[match[2]] = match[3]
        elif takes_value or argument.startswith("-"):
            flags.append(argument)
            takes_value = argument in ("-c", "--cfg", "-p", "--package", "-i", "--info", *_CONFIG_DIR)
        else:
            raise InputError(f"{argument!r} is not a setting. Write KEY=VALUE, in quotes if it has a space.")
    folders = _config_folders(flags)
    typed |= {key: value for key, value in _launcher_defaults(typed, folders, sweep).items() if key not in typed}
    if config_name in _EXPERIMENTS:
        typed = {"experiment": "baseline", **({"data": "folder"} if "data.root" in typed else {}), **typed}
    offered = _GROUPS.get(config_name, set())
    groups = {key: _choices(key, value, folders) for key, value in typed.items() if key in offered}
    known = _known_keys(config_name, groups, folders)
    overrides, cells = [], []
    for key, value in typed.items():
        prefix, literal = "+" * (key == "experiment"), key in _PATHS
        if key.startswith("trainer.") and key not in known and _is_trainer_argument(key.removeprefix("trainer.")):
            prefix = "+"
        elif key.startswith("hydra.launcher."):
            prefix = "++"
        elif not (key in known or key in groups or key.startswith(("hydra.", "hydra/"))):
            names = (known - {"cells"}) | offered
            nearest = suggestion(key, (name for name in names if not name.startswith("method.")), list_all=False)
            mistyped = get_close_matches(key.casefold(), names, cutoff=0.8)
            if "cells" not in known or mistyped or not re.fullmatch(r"\w+", key):
                raise InputError(f"There is no setting {key!r}. {nearest or 'See --help.'}")
            # A stream's name may have letters that Hydra's keys cannot.
            cells += [quoted(key), _values(key, value, sweep=False, literal=True)]
            continue
        overrides.append(f"{prefix}{key}={_values(key, value, sweep, literal)}")
    overrides += [f"cells=[{','.join(cells)}]"] if cells else []
    for override in overrides:
        try:
            [parsed] = OverridesParser.create().parse_overrides([override])
        except HydraException as error:
            raise InputError(f"{override} cannot be understood. Put its value in quotes.") from error
        if parsed.is_sweep_override() and not sweep:
            raise InputError(f"{override} gives several values. Add -m to sweep over them, or write a list as [a,b].")
    return [*overrides, *flags]


def jobs(config_name: str, arguments: Sequence[str], only: Container[str] | None = None) -> Iterator[DictConfig]:
    """The settings of each job of a sweep, in order. With `only`, all other keys are left at their defaults."""
    overrides = prepare(config_name, arguments, sweep=True)
    settings = [word for word in overrides if _ASSIGNMENT.fullmatch(word) and not word.lstrip("+").startswith("hydra")]
    folders, choices = _config_folders(overrides), []
    for word, parsed in zip(settings, OverridesParser.create().parse_overrides(settings), strict=True):
        key, _, value = word.partition("=")
        if only is not None and parsed.key_or_group not in only:
            continue
        if parsed.value_type == ValueType.GLOB_CHOICE_SWEEP:
            values = parsed.value().filter(sorted(_choices(parsed.key_or_group, value, folders)))  # type: ignore[union-attr]
        else:
            values = list(parsed.sweep_string_iterator()) if parsed.is_discrete_sweep() else [value]
        choices.append([f"{key}={one}" for one in values])
    return (_compose(config_name, job, folders) for job in product(*choices))


def first_job(config_name: str, arguments: Sequence[str]) -> DictConfig:
    """The settings of the first job of a sweep."""
    if (first := next(jobs(config_name, arguments), None)) is None:
        raise InputError("The sweep has no job: a range or a glob in it is empty.")
    return first
