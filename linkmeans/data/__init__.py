"""The problem, its constraints and closures, result records, file readers and data sets."""
