"""The laboratory: panel files, batches, sweeps, calibration, power and reports."""
