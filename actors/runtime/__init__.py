"""What the actors run on: mailboxes, event loops, threads and clocks."""
