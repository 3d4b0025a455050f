"""Agents in other processes."""
