"""Dividing the extraction of a data set among jobs."""

from collections.abc import Mapping

from anticipation.features.given import Given
from anticipation.features.store import FeatureStore

# Only the order of magnitude matters: a second of video costs at least this many of a sensor.
_VIDEO_COST = 1000


def extraction_costs(store: FeatureStore) -> dict[str, float]:
    """How much work each recording is. What the cache holds is ignored, so that jobs agree whenever they start."""
    read = [source.stream for source in store.sources.values() if not isinstance(source, Given)]
    costs = {}
    for name, recording in store.recordings.items():
        first, last = store.extent(name)
        kinds = [recording.streams[stream].kind for stream in read if stream in recording.streams]
        costs[name] = max(last - first, 0) * sum(_VIDEO_COST if kind == "video" else 1 for kind in kinds)
    return costs


def balanced_shards(costs: Mapping[str, float], count: int) -> list[list[str]]:
    """Give each name, dearest first, to the shard that has least so far. No two then differ by more than one cost."""
    shards: list[list[str]] = [[] for _ in range(count)]
    loads = [0.0] * count
    for name in sorted(costs, key=lambda name: (-costs[name], name)):
        lightest = min(range(count), key=lambda shard: (loads[shard], len(shards[shard])))
        shards[lightest].append(name)
        loads[lightest] += costs[name]
    return shards
