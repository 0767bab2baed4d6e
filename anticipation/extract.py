"""`python -m anticipation.extract`."""

import sys

from anticipation.__main__ import run

if __name__ == "__main__":
    run("extract", sys.argv[1:])
