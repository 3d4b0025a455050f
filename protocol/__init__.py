"""The rules of a vote, free of I/O, clocks and threads. Start at ``machine``."""
