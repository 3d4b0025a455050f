"""Rows of a dataset through a panel."""
