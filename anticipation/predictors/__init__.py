"""Fitted models that predict. Nothing here imports Lightning, Hydra or W&B."""
