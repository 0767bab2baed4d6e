import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
os.environ["WANDB_MODE"] = "offline"


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("ANTICIPATION_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set ANTICIPATION_DATA to the folder of real data sets")
    return Path(folder).resolve()
