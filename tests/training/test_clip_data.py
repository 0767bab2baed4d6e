import numpy as np
import torch
from sklearn.linear_model import Ridge

from anticipation.data.splits import Fold
from anticipation.models.fusion import FusedRidge
from anticipation.training.clip_data import ClipDataModule, spread_sample


def test_a_sample_keeps_the_classes_proportions_and_the_rarest_class():
    labels = np.repeat([0, 1, 2], [900, 99, 1])
    assert np.bincount(labels[spread_sample(labels, 100)]).tolist() == [90, 10, 1]
    assert spread_sample(labels, 5000).tolist() == list(range(1000))


def test_the_folds_of_a_large_set_are_sampled_but_stay_apart_and_none_is_emptied():
    rows = np.arange(5000)
    people = np.searchsorted([2500, 4998], rows, side="right")
    folds = [Fold(str(person), rows[people != person], rows[people == person]) for person in range(3)]
    data = ClipDataModule([np.eye(3, dtype=np.float32)[people]], rows % 2, folds)
    for batch in data.train_dataloader():
        [same_person] = batch.products
        assert len(batch.asked) and len(batch.known) + len(batch.asked) < 1100
        assert not same_person[batch.asked][:, batch.known].any()


def test_the_head_is_ridge_regression_on_the_weighted_blocks():
    random, labels = np.random.default_rng(0), np.arange(30) % 3
    blocks = [(block := random.normal(size=(30, width)).astype(np.float32)) - block.mean(axis=0) for width in (50, 4)]
    head = FusedRidge(2, 3).requires_grad_(False)
    head.log_shares[0] = 1
    joined = np.hstack([block * share**0.5 for block, share in zip(blocks, head.shares.tolist(), strict=True)])
    expected = Ridge(np.exp(-2) + 1e-3).fit(joined, np.eye(3)[labels]).predict(joined)
    weights, intercepts = head.linear(list(map(torch.from_numpy, blocks)), torch.from_numpy(labels))
    scores = sum(block @ part.numpy() for block, part in zip(blocks, weights, strict=True)) + intercepts.numpy()
    np.testing.assert_allclose(scores, expected, atol=1e-4)
