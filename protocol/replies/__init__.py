"""Reading a vote out of free text. Start at ``reader``."""
