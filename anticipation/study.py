"""`python -m anticipation.study`."""

import sys

from anticipation.__main__ import run

if __name__ == "__main__":
    run("study", sys.argv[1:])
