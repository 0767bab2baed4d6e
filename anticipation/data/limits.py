"""The largest input that is taken. Each limit lies well above real use, and is checked before memory is spent."""

HOUR = 3600
DAY = 24 * HOUR

YEARS = (1970, 2200)
MAX_STREAM_SECONDS = 92 * DAY
MAX_DIARY_SECONDS = 20 * 366 * DAY
MAX_RATE = 20_000
MAX_CHANNELS = 1_024
MAX_ROWS_PER_STAMP = 1_000_000
MAX_LINE_CHARACTERS = 1 << 20
MAX_ACTIVITIES = 20_000
MAX_FEATURE_WIDTH = 100_000
MAX_FEATURE_VALUES = 2_000_000_000
MAX_WHOLE_FILE_BYTES = 256 << 20
"""For what is read in one piece: manifests, label files and workbooks."""
