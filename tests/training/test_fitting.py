import numpy as np
import pytest
from pytorch_lightning.utilities import CombinedLoader

from anticipation.training.committee import Lesson, Schooling, fit_committee
from anticipation.training.method import FitContext


@pytest.mark.parametrize("stop", [SystemExit(255), KeyboardInterrupt()])
def test_a_stop_while_the_batches_are_set_up_is_not_taken_for_a_failure(stop, tmp_path, monkeypatch):
    def interrupted(loader):
        raise stop

    monkeypatch.setattr(CombinedLoader, "__iter__", interrupted)
    folds = np.arange(8) % 2
    lesson = Lesson(np.ones((8, 2), np.float16), folds[:, None], folds, np.ones(8), folds >= 0)
    context = FitContext(0, tmp_path, {"max_epochs": 1, "accelerator": "cpu"})
    with pytest.raises(type(stop)) as raised:
        fit_committee(lesson, [2], np.ones(2), Schooling((4,), 1, 0, 0, 0.1), context, "any")
    assert raised.value is stop
