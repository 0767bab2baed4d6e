"""`python -m anticipation.init`."""

import sys

from anticipation.__main__ import run

if __name__ == "__main__":
    run("init", sys.argv[1:])
