"""`python -m anticipation.check`."""

import sys

from anticipation.__main__ import run

if __name__ == "__main__":
    run("check", sys.argv[1:])
