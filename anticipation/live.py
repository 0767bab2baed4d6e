"""`python -m anticipation.live`."""

import sys

from anticipation.__main__ import run

if __name__ == "__main__":
    run("live", sys.argv[1:])
