"""Self-contained HTML pages: one for a run, one for a folder of runs."""
