"""The SQLite file that keeps answers, so that none is bought twice. Start at ``store``."""
