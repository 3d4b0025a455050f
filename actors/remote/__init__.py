"""Agents in other processes, over NATS."""
