"""Every fenced block of README.md and docs/*.md is run or checked, a page at a time, in a folder of its own.

| Block | What happens |
|---|---|
| `python` | It is executed, after the page's earlier ones, with the names of `snippet_names`. |
| `bash`, `sh` | bash expands it into commands; see below. |
| `json`, `yaml` | It is parsed. |
| `text`, `csv`, no language | It is an illustration, and fails if it looks like a command. |
| Any other language | It fails. |

Each of the package's commands is run in this process, unless `cannot_run` names what it needs and a test lacks. To be
quick, a run gets `QUICK` and a tiny image network, and trains on a tiny corpus instead of a generated demo. A command
that is not run, or has a setting replaced by those, has its settings composed and built exactly as shown, against the
real configuration. `make` must know its target, and the commands of that are composed; `pip` must name real extras; any
other module must exist. Programs in `pages.FOREIGN` are passed over, and any other program fails.

The folder holds `clip.mp4`, `day.mp4`, `wrist.csv`, `pulse.csv` and `diary.csv`. Any other `data.root` is a copy of the
corpus. `RUN` is the page's latest training run, or else a baseline on all three streams.

`pytest tests/docs -rP` shows what was done with each command.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from datetime import datetime, timedelta
from importlib.util import find_spec
from pathlib import Path

import hydra
import numpy as np
import pytest
import yaml

from anticipation.commands.building import build
from anticipation.commands.launch import is_sweep
from anticipation.commands.overrides import jobs
from anticipation.features import frames as frame_features
from tests.corpus import write_corpus, write_table
from tests.docs.pages import FOREIGN, PAGES, ROOT, Block, blocks, commands
from tests.evaluation.synthetic import make_results

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the pages' commands are written for bash")

REAL_DATA = "real-data"
QUICK = "trainer.max_epochs=1", "split=time", "grid=false", "leads=[]", "recognizer.gaussians=2", "task.min_examples=1"
_NEEDS = {
    "a real data set": rf"{REAL_DATA}|^data=(hapt|epic_kitchens|stanford_ecm|daily_living)",
    "a camera or a network": r"=camera|://",
    "a cluster or several devices": r"^hydra/launcher=|^trainer\.(devices|accelerator)=",
    "W&B": r"^logger=wandb",
}


def _keys(arguments):
    return {word.partition("=")[0] for word in arguments}


def cannot_run(command, arguments, block):
    if command in ("study", "dashboard"):
        return "minutes" if command == "study" else "W&B"
    if command == "live" and "my_sensor_program" in block.text and not any(".csv" in word for word in arguments):
        return "a sensor"
    return next((need for need, sign in _NEEDS.items() if any(re.search(sign, word) for word in arguments)), None)


@pytest.fixture(scope="module")
def template(tmp_path_factory, cli, tiny_backbone):
    """What every page finds in its folder, beside the corpus and a run on it."""
    home = tmp_path_factory.mktemp("template")
    flat, corpus = write_corpus(home / "flat", people=3, episodes=6, video=True).parent, home / "corpus"
    names = {"labels": "labels.csv", "wrist": "wrist.csv", "pulse": "pulse.csv", "video": "video.mp4"}
    for person in range(3):
        (corpus / f"p{person}").mkdir(parents=True)
        for stem, name in names.items():
            next(flat.glob(f"{stem}{person}.*")).rename(corpus / f"p{person}" / name)
    rows = [
        [f"day{person}", f"p{person}", f"2026-03-0{person + 2} 08:00", *(f"p{person}/{n}" for n in names.values())]
        for person in range(3)
    ]
    write_table(corpus / "recordings.csv", "recording,subject,started_at,labels,acceleration,heart_rate,video", rows)
    files = home / "files"
    (files / "mon").mkdir(parents=True)
    for name in "clip.mp4", "day.mp4", "wrist.csv", "pulse.csv":
        shutil.copy(corpus / "p0" / name.replace("clip", "video").replace("day", "video"), files / name)
    hours = [datetime(2026, 3, 2) + timedelta(hours=hour) for hour in range(61)]
    entries = zip(hours, hours[1:], ["walk", "sit", "meal"] * 20, strict=False)
    write_table(files / "diary.csv", "start,end,activity", entries)
    (files / REAL_DATA / "salads").mkdir(parents=True)
    (files / REAL_DATA / "salads/split1.csv").touch()
    backbone = [f"backbone.{key}={value}" for key, value in tiny_backbone.items()]
    assert cli("train", f"data.root={corpus}", *QUICK, *backbone, f"hydra.run.dir={home / 'run'}") is None
    return home


def snippet_names():
    """What the pages' Python takes for granted."""
    random = np.random.default_rng(0)
    pictures = random.integers(0, 255, (17, 48, 64, 3), np.uint8)
    return {
        "numpy": np,
        "times": np.arange(200) / 50,
        "samples": random.normal([0, 0, 1], 0.05, (200, 3)),
        "features": random.random((200, 4)),
        "frames": pictures[..., 0].copy(),
        "frame": pictures[0],
        "thresholds": [0.5, 0.9],
        "coverage": [0.8, 0.3],
        "folder": Path("mon"),
        "results": make_results(),
    }


class Reader:
    """Follows one page from top to bottom, and notes what it did."""

    def __init__(self, cli, template, tiny_backbone, capsys):
        self._cli, self._template, self._capsys = cli, template, capsys
        self._backbone = [f"backbone.{key}={value}" for key, value in tiny_backbone.items()]
        self._names, self._run = snippet_names(), template / "run"
        self.notes = []

    def follow(self, block):
        self._place_run()
        if block.language == "python":
            for name in re.findall(r"\b(?:my_study|my_data|new_data)\b", block.text):
                self._place_data(name)
            exec(compile("\n" * block.line + block.text, "the page", "exec"), self._names)
            self.notes.append(f"{block.line}: executed")
        elif block.language in ("bash", "sh"):
            for words in commands(block.text, {"PATH": os.environ["PATH"], "DATA": REAL_DATA}):
                self.notes.append(f"{block.line}: {self._command(words, block)}: {' '.join(words)}")
        elif block.language == "json":
            for value in re.split(r"\n(?=[{\[])", block.text):
                json.loads(value)
        elif block.language == "yaml":
            yaml.safe_load(block.text)
        else:
            assert block.language in ("", "text", "csv"), f"Teach this test the language {block.language}."
            shown = re.search(r"^(\$ )?(python|anticipation|make|pip|import) ", block.text, re.MULTILINE)
            assert not shown, "Mark this block as bash or python."

    def _place_run(self):
        Path("RUN").unlink(missing_ok=True)
        Path("RUN").symlink_to(self._run)

    def _place_data(self, name):
        if not Path(name).exists():
            shutil.copytree(self._template / "corpus", name)

    def _command(self, words, block, lacking=None):
        match words:
            case ["python", "-m", module, *arguments] if module.startswith("anticipation."):
                assert find_spec(module)
                return self._own(module.removeprefix("anticipation."), arguments, block, lacking)
            case ["anticipation", command, *arguments]:
                return self._own(command, arguments, block, lacking)
            case ["make", *arguments]:
                dry = ["make", "--dry-run", "--old-file=.venv/installed", "--no-print-directory", *arguments]
                recipe = subprocess.run(dry, cwd=ROOT, capture_output=True, text=True, check=True).stdout
                for line in re.findall(r"python -m anticipation.*", recipe):
                    self._command(*commands(line, {"PATH": os.environ["PATH"]}), block, "minutes")
                return "composed"
            case ["pip", *arguments] | ["python", "-m", "pip", *arguments]:
                extras = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
                for asked in re.findall(r"\[(.*?)]", " ".join(arguments)):
                    assert set(asked.split(",")) <= set(extras)
                return "its extras exist"
            case ["python", "-m", module, *_]:
                assert find_spec(module)
                return "its module exists"
        assert words[0] in FOREIGN, f"Teach this test the command {words}."
        return "not this project's"

    def _own(self, command, arguments, block, lacking):
        lacking = lacking or cannot_run(command, arguments, block)
        roots = [word.removeprefix("data.root=") for word in arguments if word.startswith("data.root=")]
        # A report needs the runs that came before it.
        if command == "report" and not any(Path().glob(f"{arguments[0].removeprefix('runs=')}/**/metrics.json")):
            assert any("needs" in note for note in self.notes), "Nothing on this page makes these runs."
            lacking = "those runs"
        extra = ["speed=100"] * (command == "live")
        if command in ("train", "extract"):
            extra = [*QUICK, *self._backbone, *["data=folder", f"data.root={self._template / 'corpus'}"] * (not roots)]
        if lacking or _keys(extra) & _keys(arguments):
            self._compose(command, arguments)
        if lacking:
            return f"composed, but needs {lacking}"
        for name in arguments[:1] if command == "init" else roots:
            self._place_data(name)
        if command == "init":
            Path(arguments[0], "recordings.csv").unlink()
        assert self._cli(command, *arguments, *extra) is None
        if folders := re.findall(r"^Results: (.*)", self._capsys.readouterr().out, re.MULTILINE):
            self._run = Path(folders[-1])
            self._place_run()
        return "ran"

    def _compose(self, command, arguments):
        if command in ("train", "study", "extract"):
            configs = list(jobs("extract" if command == "extract" else "config", arguments))
            for config in configs:
                build(config.task), build(config.method)
            several = len(configs) > 1 or "hydra/launcher" in _keys(arguments)
            assert command != "train" or is_sweep(arguments) or not several, "It lacks -m."
            return
        # The command's own `main` and Hydra, with a job that only takes the settings.
        configs, real = [], hydra.main
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(
                hydra, "main", lambda *where, **how: lambda _: real(*where, **how)(lambda c: configs.append(c))
            )
            assert self._cli(command, *arguments) is None
        assert configs


@pytest.fixture
def reader(cli, template, tiny_backbone, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(template / "files", tmp_path / "page"))
    tiny = {key: value for key, value in tiny_backbone.items() if key != "rate"}
    embed = frame_features.frame_embeddings
    monkeypatch.setattr(frame_features, "frame_embeddings", lambda frames, **given: embed(frames, **given | tiny))
    with Path(os.devnull).open() as nothing:
        monkeypatch.setattr(sys, "stdin", nothing)
        yield Reader(cli, template, tiny_backbone, capsys)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_what_a_page_shows_works(reader, page, capsys):
    for block in blocks(page):
        try:
            reader.follow(block)
        except Exception as error:
            error.add_note(f"The block at {page.name}:{block.line}:\n{block.text}")
            raise
    capsys.readouterr()
    print(*reader.notes, sep="\n")


@pytest.mark.parametrize(
    ("language", "text", "complaint"),
    [
        ("bash", "python -m anticipation.train data=hapt task.leed=1", "task.lead"),
        ("bash", "python -m anticipation.train data=hapt task.lead=soon", "soon"),
        ("bash", "python -m anticipation.train data=hapt seed=0,1", "lacks -m"),
        ("bash", "python -m anticipation.dashboard projet=a", "project"),
        ("bash", "make study ARGS=probe=svm", "svm_rbf"),
        ("bash", "python -m anticipation.predict model=RUN/model video=gone.mp4 output=a.csv", "gone.mp4"),
        ("bash", "rsync a b", "rsync"),
        ("", "python -m anticipation.train", "Mark this block"),
        ("python", "import anticipation; anticipation.lode('RUN')", "lode"),
    ],
)
def test_a_wrong_block_is_noticed(reader, language, text, complaint):
    with pytest.raises(Exception, match=complaint):
        reader.follow(Block(1, language, text))
