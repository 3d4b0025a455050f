"""Learning from recorded votes: ``calibrate`` and ``evaluate``."""
