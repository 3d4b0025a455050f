"""Learning from ratings: offsets, scales and weights."""
