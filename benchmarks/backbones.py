"""Accuracy against cost, for each backbone, rate and precision.

usage: python -m benchmarks.backbones [FOLDER]

Accuracy is that of `+experiment=st_cnn` on held-out people of BII Sneeze-Cough. The runs are kept in FOLDER
(outputs/backbones) and are not done again. Cost is the time to embed a minute of real 640x480 video at 30 fps.
"""

import json
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from omegaconf import OmegaConf

from anticipation.commands.overrides import CONF
from anticipation.core import Stream
from anticipation.evaluation.uncertainty import Resampler
from anticipation.features.extractor import tick_times
from anticipation.features.frames import FrameEmbeddings
from benchmarks.harness import command, measure, real_data
from benchmarks.inputs import SMALL_FRAMES, looped_video
from benchmarks.video import from_file

CHOICES = (
    *(("mobilenet", 10, precision) for precision in ("auto", "float32", "int8")),
    *(("mobilenet", rate, "auto") for rate in (5, 2, 1)),
    *(("resnet18", 10, precision) for precision in ("auto", "float32", "int8")),
    *(("dinov2", 10, precision) for precision in ("auto", "float32")),
    ("inception_v3", 10, "auto"),
)
SECONDS = 6


def _trained(home: Path, backbone: str, rate: int, precision: str) -> Path:
    name = f"{backbone}-{rate}-{precision}"
    if not (home / name / "metrics.json").exists():
        settings = f"backbone={backbone}", f"backbone.rate={rate}", f"backbone.precision={precision}"
        places = f"data.root={real_data() / 'biisc'}", "cache_dir=cache", f"hydra.run.dir={name}"
        command("train", "+experiment=st_cnn", *settings, *places, folder=home)
    return home / name


def _difference(run: Path, reference: Path) -> str:
    """In points of accuracy, with the paired 95% interval over people."""
    people = pl.read_csv(real_data() / "biisc/recordings.csv").select("recording", "subject")
    ours, theirs = (
        pl.read_csv(each / "predictions.csv").join(people, "recording").sort("recording") for each in (run, reference)
    )
    right = [(each["label"] == each["predicted"]).cast(float).to_numpy() for each in (ours, theirs)]
    found = Resampler(ours["subject"].to_numpy(), ours["label"].to_numpy(), len(ours)).compare(*right)
    return "{:+.1f} ({:+.1f} to {:+.1f})".format(*(100 * share for share in (found["difference"], *found["interval"])))


def _minute(video: Stream, backbone: str, rate: int, precision: str) -> float:
    preset = OmegaConf.load(CONF / "backbone" / f"{backbone}.yaml")
    extractor = FrameEmbeddings("video", preset.name, rate, size=preset.size, precision=precision)
    from_file(extractor, video, tick_times(range(4), rate))
    return measure(partial(from_file, extractor, video, tick_times(range(SECONDS * rate), rate))).seconds * 60 / SECONDS


def main(home: Path) -> None:
    """Print the table. A precision is compared with float32 of the same backbone, and all else with the default."""
    home.mkdir(parents=True, exist_ok=True)
    runs = {choice: _trained(home, *choice) for choice in CHOICES}
    print("| Backbone | Rate | Precision | Accuracy, % | Against the default | Against float32 | Seconds a minute |")
    print("|---" * 7 + "|")
    with TemporaryDirectory() as folder:
        video = Stream("video", looped_video(SMALL_FRAMES, SECONDS + 1, Path(folder) / "clip.mp4"))
        for choice, run in runs.items():
            accuracy = json.loads((run / "metrics.json").read_bytes())["accuracy"]
            references = runs[CHOICES[0]], runs.get((*choice[:2], "float32"), run)
            differences = ["" if reference == run else _difference(run, reference) for reference in references]
            cells = [*map(str, choice), f"{100 * accuracy:.1f}", *differences, f"{_minute(video, *choice):.1f}"]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "outputs/backbones").absolute())
