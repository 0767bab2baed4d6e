"""Networks and losses, in `torch.nn` alone."""
