"""Learning from labels and open answers: a model of voters, a plan and a promise."""
