"""Dense trajectories and improved dense trajectories (Wang and Schmid 2013), with CoHOG and ECoHOG."""

from anticipation.features.trajectories.clips import dense_trajectories
from anticipation.features.trajectories.drawing import draw_tracks
from anticipation.features.trajectories.extractor import Trajectories

__all__ = ["Trajectories", "dense_trajectories", "draw_tracks"]
