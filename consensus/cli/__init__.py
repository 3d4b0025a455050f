"""One module for each group of commands. Each is loaded only when it is run."""
