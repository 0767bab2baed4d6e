"""Write one small model of each kind, trained on generated data, where the current format has none yet."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from anticipation.__main__ import run
from anticipation.core import join
from anticipation.data.manifest import read_manifest
from anticipation.data.readymade import read_features
from anticipation.data.sensors import read_sensor
from anticipation.data.video import read_frames
from anticipation.features.given import Diary
from anticipation.streaming.storage import FORMAT_VERSION
from tests.corpus import write_corpus
from tests.saved_models.test_released_formats import HOME, answers

FRAMES = ["modalities=[video]", "backbone.size=64", "backbone.precision=float32", "recognizer.frames=2"]
KINDS = {
    "baseline": ["modalities=[acceleration,heart_rate,pose]"],
    "siamese_cnn": ["modalities=[acceleration]", "probe=knn"],
    "siamese_mlp": ["modalities=[pose]", "siamese.hidden=[16,8]", "probe=logistic"],
    "frame_cnn": FRAMES,
    "st_cnn": [*FRAMES, "modalities=[video,heart_rate]"],
    "idt": [*FRAMES, "recognizer.features=[hof,cohog]", "recognizer.encoding=words", "recognizer.words=8"],
    "st_cnn_idt": [*FRAMES, "recognizer.features=[st_cnn,mbhy]", "recognizer.gaussians=2"],
    "bayes": [],
    "bayes_chain": ["modalities=[acceleration]"],
    "forecaster": ["modalities=[heart_rate]"],
}

if __name__ == "__main__":
    home = HOME / f"format-{FORMAT_VERSION}"
    home.mkdir(exist_ok=True)
    with TemporaryDirectory() as scratch:
        manifest = write_corpus(Path(scratch, "generated"), people=3, episodes=6, video=True)
        (manifest.parent / "GENERATED.txt").touch()
        [new] = read_manifest(write_corpus(Path(scratch, "new"), people=1, episodes=3, seed=1, video=True))
        inputs = {name: join(list(read_sensor(name, new.streams[name]))) for name in ("acceleration", "heart_rate")}
        inputs |= {"pose": read_features(new.streams["pose"]), "video": join(list(read_frames(new.streams["video"])))}
        arrays = {name: rows.values for name, rows in inputs.items()}
        inputs["labels"] = Diary().series(new)
        arrays |= {"labels": inputs["labels"].values.astype(str)} | {
            f"{name}_times": rows.times for name, rows in inputs.items()
        }
        if not (home / "inputs.npz").exists():
            np.savez_compressed(home / "inputs.npz", **arrays)
        for name, settings in KINDS.items():
            if (home / name).exists():
                continue
            run(
                "train",
                [
                    f"+experiment={name}",
                    f"data.root={manifest}",
                    *settings,
                    "split=none",
                    "task.min_examples=1",
                    f"hydra.run.dir={scratch}/{name}",
                ],
            )
            answers(shutil.move(Path(scratch, name, "model"), home / name)).round(5).to_csv(
                home / f"{name}.csv", index=False
            )
