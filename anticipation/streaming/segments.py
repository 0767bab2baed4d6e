"""What a `bayes_chain` model recognizes in a recording, as rows of the activity database."""

import json
from hashlib import sha256

import numpy as np

from anticipation.core import Array, InputError, Interval, Recording
from anticipation.data.database import GENERATED, Row
from anticipation.data.database_import import recording_row
from anticipation.predictors.archive import pack
from anticipation.predictors.chain import ChainPredictor
from anticipation.predictors.segments import Segment
from anticipation.streaming.model import Model
from anticipation.streaming.replay import file_feeders, replay


def chain_of(model: Model) -> ChainPredictor:
    """The model's predictor, which must be a chain."""
    if not isinstance(model.predictor, ChainPredictor):
        raise InputError(f"A {model.training['experiment']} model finds no segments. Train +experiment=bayes_chain.")
    return model.predictor


def source_name(model: Model) -> str:
    """What the database calls this model, wherever its folder lies."""
    arrays: dict[str, Array] = {}
    digest = sha256(json.dumps(pack(chain_of(model), arrays, "")).encode())
    for array in arrays.values():
        digest.update(array.tobytes())
    return f"model {digest.hexdigest()[:8]}{GENERATED * bool(model.training['generated'])}"


def segment_as_row(recording: Recording, segment: Segment, source: str) -> Row:
    """One segment, under the recording's subject and on its clock."""
    return recording_row(recording, Interval(segment.start, segment.end, segment.activity), source, segment.confidence)


def recognized_rows(model: Model, recording: Recording, source: str) -> list[Row]:
    """Replay a recording's files. Its end closes the last segment."""
    chain = chain_of(model)
    # No more predictions than this, so that the stream makes each stretch in one call and no segment passes unseen.
    stream = model.stream(max(1 / chain.tagger.rate, 0.25), recording.started_at)
    segments, seen = [], -np.inf
    for _ in replay(stream, file_feeders(stream, model.sources, recording)):
        segments += chain.finished_segments(stream.state, seen)
        seen = stream.answered
    return [segment_as_row(recording, each, source) for each in (*segments, chain.open_segment(stream.state)) if each]
