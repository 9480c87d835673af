"""What every method runs on: compilation, the monitor, pieces of work, workers and progress."""
