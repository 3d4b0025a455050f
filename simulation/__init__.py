"""Votes on a virtual clock, sweeps of many, and voting power."""
