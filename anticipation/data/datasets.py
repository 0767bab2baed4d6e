"""The data sets that `data=` can name. Each is a function of plain arguments."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from anticipation.core import InputError, Recording
from anticipation.data.benchmark import Benchmark
from anticipation.data.database import is_database
from anticipation.data.generated import is_generated
from anticipation.data.hapt import read_hapt


@dataclass(frozen=True)
class DataSet:
    """Recordings under a name for people.

    Attributes:
        generated: Whether a program made them up, so that scores on them show only that the code runs.
        benchmark: The protocol by which its field scores the task `onset`, if there is one.
    """

    name: str
    recordings: Sequence[Recording]
    generated: bool = False
    benchmark: Benchmark | None = None


def folder(root: Path | None, skip_bad_labels: bool = False, name: str | None = None) -> DataSet:
    """Read a manifest, a folder that holds `recordings.csv`, or an activity database."""
    from anticipation.data.manifest import read_manifest

    if root is None:
        raise InputError(
            f"Set data.root to the manifest of {name or 'your recordings'}, or to a folder that holds recordings.csv."
        )
    if is_database(root):
        return database(root)
    recordings = read_manifest(root, skip_bad_labels)
    root = root.resolve()
    home = root if root.is_dir() else root.parent
    own_name = home.name if root.is_dir() or root.stem == "recordings" else f"{home.name}/{root.stem}"
    return DataSet(name or own_name, recordings, is_generated(home))


def _demo_home(root: Path | None, usual: Path) -> Path:
    if root and root.exists() and not is_generated(root) and (root.is_file() or any(root.iterdir())):
        raise InputError(f"{root} is in use. Name a new folder for the demo, or set data=folder to read your own data.")
    return root or usual


def demo(cache_dir: Path, root: Path | None = None, people: int = 6) -> DataSet:
    """Generate the demo corpus on first use, in `root` or in the cache, and read it like any other."""
    from anticipation.data.demo import generate_demo

    manifest = generate_demo(_demo_home(root, cache_dir / f"demo-{people}"), people)
    return folder(manifest, name="demo")


def daily_demo(cache_dir: Path, root: Path | None = None, people: int = 6) -> DataSet:
    """Generate the daily-living demo on first use, in `root` or in the cache, and read it like any other."""
    from anticipation.data.daily_demo import generate_daily_demo

    return folder(generate_daily_demo(_demo_home(root, cache_dir / f"daily-demo-{people}"), people), name="daily_demo")


def database(root: Path, person: str | None = None, source: str | None = None) -> DataSet:
    """Read the diaries in an activity database: all, or those of one person or source."""
    from anticipation.data.database_reading import read_database

    return DataSet(root.stem, *read_database(root, person, source))


def hapt(root: Path | None, cache_dir: Path, url: str, sha256: str) -> DataSet:
    """Read UCI's HAPT from `root`, or download it into the cache."""
    return DataSet("hapt", read_hapt(root, cache_dir, url, sha256))


def epic_kitchens(root: Path | None, media: tuple[Path, ...] | None = None, allow_missing: bool = False) -> DataSet:
    """Read EPIC-KITCHENS-100's annotations from `root`, with the videos and features there or in `media`."""
    from anticipation.data.epic import read_epic
    from anticipation.data.epic_media import with_media

    if root is None:
        raise InputError("Set data.root to the folder of EPIC_100_validation.csv and the other annotation files.")
    recordings, benchmark = read_epic(root)
    recordings = with_media(recordings, root, media, allow_missing)
    return DataSet("epic_kitchens", recordings, is_generated(root), benchmark)
