import numpy as np

from anticipation.data.splits import Fold
from anticipation.training.pairs import balanced_pairs, crossed_pairs, pair_quotas
from anticipation.training.transitions import TransitionDataModule

TABLE_3 = np.array([18, 79, 11, 26, 17, 32, 32, 14, 20])
LABELS = np.repeat(np.arange(9), TABLE_3)


def test_the_papers_class_counts_give_the_papers_pairs():
    assert pair_quotas(TABLE_3) == (121, 154)
    pairs = balanced_pairs(LABELS, np.random.default_rng(0))
    assert len(np.unique(pairs, axis=0)) == len(pairs) == 12177
    assert np.bincount(LABELS[pairs[:, 0]]).tolist() == [1353] * 9
    assert (LABELS[pairs[:, 0]] == LABELS[pairs[:, 1]]).sum() == 9 * 121


def test_crossed_batches_are_balanced_like_the_papers():
    batches = list(crossed_pairs(LABELS, 24, 200, np.random.default_rng(0)))
    assert {(len(pairs), len(set(pairs[:, 0])), len(set(pairs[:, 1]))) for pairs in batches} == {(576, 24, 24)}
    classes = LABELS[np.concatenate(batches)]
    np.testing.assert_allclose(np.bincount(classes[:, 0]) / len(classes), 1 / 9, atol=0.01)
    assert 0.09 < (classes[:, 0] == classes[:, 1]).mean() < 0.13


def test_training_batches_never_touch_the_validation_clips():
    clips, fold = np.arange(249, dtype=np.float32)[:, None], Fold("1", np.arange(0, 249, 2), np.arange(1, 249, 2))
    for sampler in ("clips", "paper"):
        data = TransitionDataModule(clips, clips, LABELS, fold, sampler)
        for batch in data.train_dataloader():
            assert not (batch.unknown % 2).any()
            assert not (batch.activity % 2).any()
            left, right = batch.unknown[batch.left, 0].long(), batch.activity[batch.right, 0].long()
            np.testing.assert_array_equal(batch.same, LABELS[left] == LABELS[right])
    assert len(data.epoch_pairs(0)[0]) == 249
