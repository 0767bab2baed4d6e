"""Draw a video's dense trajectories over it.

usage: python -m anticipation.tracks video=clip.mp4 output=tracks.mp4

  output=         an .mp4, or a .png of the frame that has most tracks; it replaces only an earlier drawing
  seconds=        how much to draw, from the video's start (10)
  video_boxes=    a file of person boxes; video_rate= for a folder of frames
  recognizer.trajectories.stabilize=, .rate=, .tracks_per_second=, .max_side=   as in training
"""

from collections.abc import Sequence
from pathlib import Path

from omegaconf import DictConfig

from anticipation.commands.building import build, given_cells, setting
from anticipation.commands.launch import launch, plain_errors
from anticipation.core import InputError, suggestion
from anticipation.data.manifest import read_row
from anticipation.features.trajectories import draw_tracks

_CELLS = ("video", "video_boxes", "video_rate")


def job(config: DictConfig) -> None:
    """Draw the tracks."""
    with plain_errors():
        cells, output = given_cells(config), setting(config, "output", Path)
        if unknown := next((key for key in cells if key not in _CELLS), None):
            raise InputError(f"There is no setting {unknown!r}. {suggestion(unknown, _CELLS)}")
        video = read_row({"recording": "clip", **cells}).streams.get("video") if "video" in cells else None
        if video is None or video.kind != "video":
            raise InputError("Give video=FILE, a video or a folder of numbered frames.")
        draw_tracks(video, output, setting(config, "seconds", float), build(config.recognizer.trajectories))
    print(f"Wrote {output}")


def main(arguments: Sequence[str]) -> None:
    """Run the command."""
    launch("tracks", job, arguments)
