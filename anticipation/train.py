"""`python -m anticipation.train`."""

import sys

from anticipation.__main__ import run

if __name__ == "__main__":
    run("train", sys.argv[1:])
