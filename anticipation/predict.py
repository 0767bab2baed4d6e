"""`python -m anticipation.predict`."""

import sys

from anticipation.__main__ import run

if __name__ == "__main__":
    run("predict", sys.argv[1:])
