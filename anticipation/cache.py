"""`python -m anticipation.cache`."""

import sys

from anticipation.__main__ import run

if __name__ == "__main__":
    run("cache", sys.argv[1:])
