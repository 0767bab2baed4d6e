"""The commands: settings in, library calls out. Hydra is used here and nowhere else."""
