"""The server and the other entrants of benchmarks.batch. Each is a program."""
