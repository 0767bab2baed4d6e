"""`python -m anticipation.dashboard`."""

import sys

from anticipation.__main__ import run

if __name__ == "__main__":
    run("dashboard", sys.argv[1:])
