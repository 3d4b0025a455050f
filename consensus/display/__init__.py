"""What people look at: the terminal, the log, pages and plots."""
