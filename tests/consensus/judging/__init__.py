"""Tests of ``batch``."""
