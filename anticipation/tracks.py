"""`python -m anticipation.tracks`."""

import sys

from anticipation.__main__ import run

if __name__ == "__main__":
    run("tracks", sys.argv[1:])
