import logging
import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from anticipation.__main__ import run
from tests.corpus import write_corpus

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
os.environ["WANDB_MODE"] = "offline"


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("ANTICIPATION_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set ANTICIPATION_DATA to the folder of real data sets")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """The manifest of a tiny generated data set, at a path that Hydra's grammar would refuse."""
    return write_corpus(tmp_path_factory.mktemp("corpus") / "Ordóñez (my data) [1]", video=True)


@pytest.fixture(scope="session")
def tiny_backbone(tmp_path_factory):
    """Settings for a very small image network whose seeded weights lie in a file."""
    import timm
    import torch

    path = tmp_path_factory.mktemp("weights") / "tiny.pth"
    torch.manual_seed(0)
    torch.save(timm.create_model("test_resnet").state_dict(), path)
    return {"name": "test_resnet", "weights": str(path), "size": 64, "precision": "float32", "rate": 5}


@pytest.fixture(scope="session")
def cli(tmp_path_factory):
    """Runs a command in this process, and gives its error message, or None if it succeeds."""
    cache = tmp_path_factory.mktemp("cache")

    def call(command, *arguments):
        shared = [f"cache_dir={cache}"] if command in ("train", "extract", "study", "check") else []
        logger, argv = logging.getLogger("anticipation"), sys.argv
        try:
            run(command, [*shared, *map(str, arguments)])
        except SystemExit as stop:
            return str(stop.code)
        finally:
            sys.argv, logger.handlers, logger.propagate = argv, [], True
        return None

    call.cache = cache
    return call
