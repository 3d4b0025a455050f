"""Reading a user's code and objects, to tell what shapes an answer from mere state."""
