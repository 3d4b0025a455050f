"""A language model as a voter."""
