"""`train` for the other experiments, on generated data, from Python's start to its exit. Each fits twice."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from anticipation.data.daily_demo import generate_daily_demo
from anticipation.data.demo import generate_demo
from anticipation.features.frames import FrameEmbeddings
from benchmarks.harness import SCALES, Cost, Result, command
from benchmarks.inputs import PEOPLE, SENSORS, TWO_FITS, write_diary


def _train(home: Path, experiment: str, *settings: str) -> Cost:
    places = "cache_dir=cache", f"hydra.run.dir=runs/{experiment}"
    return command("train", f"+experiment={experiment}", *settings, *places, folder=home)


def results(folder: Path) -> Iterator[Result]:
    """A cold run extracts what the runs before it did not need."""
    FrameEmbeddings("video", size=128).prepare()
    for scale in SCALES:
        (home := folder / str(scale)).mkdir()
        train, people = partial(_train, home), PEOPLE * scale
        generate_demo(home / "demo", people)
        size, sensors = f"{people} demo recordings, sensors", ("data.root=demo", SENSORS, *TWO_FITS)
        yield Result("`train` baseline, cold", size, train("baseline", *sensors))
        yield Result("`train` siamese_mlp, warm", size, train("siamese_mlp", *sensors))

        manifest = generate_daily_demo(home / "room", scale)
        size, room = f"{3 * scale} daily_demo recordings", (f"data.root={manifest}", "backbone.size=128", *TWO_FITS)
        yield Result("`train` st_cnn, cold", size, train("st_cnn", *room))
        yield Result("`train` st_cnn_idt, cold", size, train("st_cnn_idt", *room))
        chain = train("bayes_chain", "data=folder", "recognizer.features=[st_cnn,change]", *room)
        yield Result("`train` bayes_chain on frames, cold", size, chain)

        write_diary(home / "diary.csv", entries := 5000 * scale, people=10)
        command("database", "import", "database=diary.sqlite", "labels=diary.csv", folder=home)
        yield Result("`train` bayes", f"{entries:,} entries", train("bayes", "data=database", "data.root=diary.sqlite"))
