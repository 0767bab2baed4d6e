"""`python -m anticipation.report`."""

import sys

from anticipation.__main__ import run

if __name__ == "__main__":
    run("report", sys.argv[1:])
