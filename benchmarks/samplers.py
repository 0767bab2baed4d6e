"""How soon the default sampler reaches the held-out accuracy of the paper's, with the CNN on 50 Salads.

usage: python -m benchmarks.samplers

The goal is the accuracy of the paper's sampler at the last check, as a mean over the five official splits. Plain
PyTorch takes the same steps as we do with that sampler, so its time is their number times one measured step.
"""

from collections.abc import Iterator
from functools import partial
from itertools import count, islice
from time import perf_counter

import numpy as np
import torch
from platformdirs import user_cache_path

from anticipation.data.datasets import folder
from anticipation.data.examples import Task
from anticipation.evaluation.experiment import Experiment, Job, open_store
from anticipation.features.frames import FrameEmbeddings
from anticipation.models.encoders import ConvEncoder
from anticipation.predictors.probes import Comparison
from anticipation.predictors.scaling import fit_scaler
from anticipation.training.clips import ClipMethod
from anticipation.training.probes import ProbeSettings, fit_scorer
from anticipation.training.transitions import TransitionDataModule
from benchmarks.harness import real_data, seconds
from benchmarks.siamese import OurStep, PlainStep

CHECKS = (0, 10, 20, 40, 80)
PROBE = ProbeSettings("svm_rbf")


def learn(data: TransitionDataModule, encoder: ConvEncoder) -> Iterator[tuple[float, float, float]]:
    """At each check: the seconds of training so far, the held-out accuracy and the held-out loss."""
    step, spent, (train, test) = OurStep(encoder), 0.0, (data.fold.train, data.fold.test)
    batches = (pairs for epoch in count() for pairs in data.epoch_pairs(epoch))
    [held_out] = data.val_dataloader()
    for steps in np.diff(CHECKS, prepend=0):
        start = perf_counter()
        for pairs in islice(batches, steps):
            step(data.batch(pairs))
        spent += perf_counter() - start
        with torch.no_grad():
            vectors, loss = (
                step.module(torch.from_numpy(data.unknown)).numpy(),
                float(step.module.pair_loss(held_out, step.module.distances(held_out))),
            )
        scorer = fit_scorer(PROBE, Comparison(vectors[train], vectors[train]), data.labels[train])
        yield (
            spent,
            (scorer.scores(Comparison(vectors[test], vectors[train])).argmax(axis=1) == data.labels[test]).mean(),
            loss,
        )


def main() -> None:
    curves, plain_steps = {"paper": [], "clips": []}, []
    for split in range(1, 6):
        data, method = folder(real_data() / f"salads/split{split}.csv"), ClipMethod(PROBE)
        store = open_store(data, method, None, FrameEmbeddings, user_cache_path("anticipation"))
        job = Job(Experiment("", data, Task("onset", lead=1), method), store)
        clips, [fold] = method.prepare(job.problem).clips, job.split.folds
        scaler = fit_scaler(clips["unknown"][fold.train], [7 * width for width in store.widths.values()])
        labels = np.unique([example.label for example in job.problem.examples], return_inverse=True)[1]
        torch.manual_seed(split)
        encoder = ConvEncoder()
        encoder.adapt(torch.from_numpy(scaler(clips["unknown"][fold.train[::50]])))
        for sampler, curve in curves.items():
            pairs = TransitionDataModule(scaler(clips["unknown"]), scaler(clips["activity"]), labels, fold, sampler)
            if sampler == "paper":
                plain, batch = PlainStep(encoder), pairs.batch(pairs.epoch_pairs(0)[0])
                plain_steps.append(seconds(partial(plain, batch)))
                OurStep(encoder)(batch)
            curve.append(list(learn(pairs, encoder)))
    means = {sampler: np.mean(curve, axis=0) for sampler, curve in curves.items()}
    for sampler, mean in means.items():
        for steps, (spent, accuracy, loss) in zip(CHECKS, mean, strict=True):
            print(f"{sampler:6}{steps:4} steps, {spent:5.2f} s: {accuracy:.1%} right, loss {loss:.4f}")
    paper_seconds, goal, _ = means["paper"][-1]
    if not (reached := [spent for spent, accuracy, _ in means["clips"] if accuracy >= goal]):
        return print(f"The default sampler did not reach {goal:.1%}.")
    print(
        f"The default reaches {goal:.1%} {paper_seconds / reached[0]:.1f}x sooner than the paper's sampler on our "
        f"network, and {CHECKS[-1] * np.mean(plain_steps) / reached[0]:.0f}x sooner than it does in plain PyTorch."
    )


if __name__ == "__main__":
    main()
