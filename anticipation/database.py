"""`python -m anticipation.database`."""

import sys

from anticipation.__main__ import run

if __name__ == "__main__":
    run("database", sys.argv[1:])
