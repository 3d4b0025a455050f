"""What ``calibrate`` learnt, as a live vote applies it."""
