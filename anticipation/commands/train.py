"""Extract what is missing, cross-validate, report, refit on everything and save the model.

usage: python -m anticipation.train +experiment=NAME [KEY=VALUE ...] [-m]

  +experiment=  forecaster, baseline, siamese_cnn, siamese_mlp, frame_cnn, st_cnn, idt, st_cnn_idt,
                st_cnn_idt_paper, bayes, bayes_chain
  data=         demo (generated; the default), folder, stanford_ecm, daily_living, hapt, epic_kitchens,
                daily_demo, database
  data.root=    a manifest, a folder that holds recordings.csv, or an activity database
  modalities=   such as [video,acceleration]; by default all
  task=         transition, onset, recognition, next_activity; task.lead and task.gap in seconds
  split=        auto, subject, recording, time, random, none
  probe=        svm_linear, svm_rbf, knn, logistic, auto
  backbone=     mobilenet, googlenet, vgg16, inception_v3, resnet18, dinov2
  logger=       csv, wandb
  seed=, cache_dir=, trainer.max_epochs=, trainer.devices=, hydra.run.dir=

-m sweeps over values separated by commas; hydra/launcher=joblib or submitit_slurm runs the jobs side by side.
--cfg job prints every setting.
Running a command again carries on where it stopped.
"""

import json
import logging
import shlex
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

import anticipation
from anticipation.commands.building import build, cache_folder, setting
from anticipation.commands.idle import warn_of_idle_settings, warn_of_idle_sweep
from anticipation.commands.launch import is_sweep, launch, plain_errors, show_notices
from anticipation.commands.overrides import flatten
from anticipation.commands.sweeps import in_sweep, record_failure, require_success, sweep
from anticipation.data.splits import SplitName
from anticipation.evaluation.experiment import Experiment, Job, open_store
from anticipation.evaluation.runs import FAILED, claim, digest, folder_name, labels_digest, streams_digest
from anticipation.features.cache import recipe_key
from anticipation.features.extractor import Extractor
from anticipation.features.store import FeatureStore
from anticipation.files import published
from anticipation.training.ranks import require_supported

logger = logging.getLogger(__name__)

_PLACES = ("data.root", "data.media")
_ONLY_HOW = ("data.url", "trainer.accelerator", "trainer.strategy")


def video_extractor(config: DictConfig, stream: str) -> Extractor:
    """The configured backbone on one video stream."""
    from anticipation.features.frames import FrameEmbeddings

    extractor: Extractor = build(config.backbone, FrameEmbeddings, stream=stream)
    return extractor


def open_data(config: DictConfig) -> tuple[Any, Any, FeatureStore]:
    """The data set, the method, and the store of the tracks that the method wants."""
    method, cache_dir = build(config.method), cache_folder(config)
    modalities = setting(config, "modalities", tuple[str, ...] | None)
    data = build(config.data, cache_dir=cache_dir)
    return data, method, open_store(data, method, modalities, partial(video_extractor, config), cache_dir)


def _settings(plain: Mapping[str, Any], store: FeatureStore) -> dict[str, Any]:
    """The settings that bear on the result, other than the seed."""
    sections = ["name", "data", "task", "split", "leads", "method", "trainer"]
    sections += ["backbone"] * any(hasattr(source, "save_weights") for source in store.sources.values())
    flat = flatten({section: plain[section] for section in sections})
    settings = {key: value for key, value in flat if key not in (*_PLACES, *_ONLY_HOW) and not key.endswith("_target_")}
    return {key.removeprefix("method."): value for key, value in settings.items()} | {"modalities": store.streams}


def _train(
    config: DictConfig,
    plain: Mapping[str, Any],
    path: Path,
    exact: bool,
    group: str | None,
    stack: ExitStack,
    claimed: list[Path],
) -> None:
    task, split = build(config.task), setting(config, "split", SplitName)
    seed, leads = setting(config, "seed", int), setting(config, "leads", tuple[float, ...])
    packed = setting(config, "pack_backbone", bool)
    trainer = {key: value for key, value in plain["trainer"].items() if value is not None}
    require_supported(trainer)
    data, method, store = open_data(config)
    settings = _settings(plain, store)
    job = Job(Experiment(config.name, data, task, method, split, leads, seed, trainer, packed, settings), store)
    recipes = [recipe_key(source) for source in store.sources.values()]
    content = labels_digest(data.recordings), streams_digest(data.recordings, store.streams), recipes, data.benchmark
    identity = digest([anticipation.__version__, settings, seed, packed, plain["logger"]["name"], content])
    folder = stack.enter_context(claim(path, identity, exact))
    claimed.append(folder.path)
    (folder.path / FAILED).unlink(missing_ok=True)
    if folder.finished:
        logger.info("Already finished, so not run again: %s", folder.path)
    else:
        with published(folder.path / "config.yaml") as temporary:
            OmegaConf.save(config, temporary, resolve=True)
        tracker = None
        if config.logger.name == "wandb":
            from anticipation.evaluation.tracking import track

            names = {key: setting(config.logger, key, str | None) for key in ("project", "entity", "mode")}
            described = {**settings, "seed": seed}
            tracker = stack.enter_context(
                track(folder.path, folder.path.name, config.logger.group or group, described, **names)
            )
        scored = job.run(folder, tracker.log_epoch) if tracker else job.run(folder)
        if tracker and scored:
            tracker.log_results(*scored)
        folder.finish()
    if job.split.folds:
        from anticipation.evaluation.console import print_scores

        print_scores(json.loads((folder.path / "metrics.json").read_bytes()))
    print(f"Results: {folder.path}", flush=True)


def job(config: DictConfig) -> None:
    """Run one combination of settings. In a sweep, its failure is recorded and stops no other."""
    show_notices()
    hydra = HydraConfig.get()
    sweeping = in_sweep()
    home = Path(hydra.runtime.output_dir)
    exact = (
        home != Path(hydra.sweep.dir).absolute()
        if sweeping
        else any("hydra.run.dir=" in word for word in hydra.overrides.hydra)
    )
    with plain_errors():
        plain: Any = OmegaConf.to_container(config, resolve=True)
        modalities = plain["modalities"] if isinstance(plain["modalities"], list) else []
        root = Path(str(plain["data"].get("root")))
        data_name = root.resolve().stem if hydra.runtime.choices["data"] == "folder" else hydra.runtime.choices["data"]
        stable = {key: value for key, value in flatten(plain) if key not in ("cache_dir", *_ONLY_HOW)}
        name = folder_name(config.name, data_name, "+".join(map(str, modalities)), digest(stable)[:8])
        claimed = [home if exact else home / name]
        if sweeping:
            (claimed[0] / FAILED).unlink(missing_ok=True)
        else:
            warn_of_idle_settings(config, hydra.overrides.task)
        try:
            with ExitStack() as stack:
                _train(
                    config, plain, claimed[0], exact, Path(hydra.sweep.dir).name if sweeping else None, stack, claimed
                )
        except Exception as error:
            if sweeping or len(claimed) > 1:
                record_failure(claimed[-1], error)
            if not sweeping:
                raise


def main(arguments: Sequence[str]) -> None:
    """Run the job or the sweep."""
    if not is_sweep(arguments):
        return launch("config", job, arguments)
    warn_of_idle_sweep(arguments)
    home, failures = sweep("config", job, arguments)
    print(f"Compare the runs with: python -m anticipation.report {shlex.quote(f'runs={home}')}")
    require_success(failures)
