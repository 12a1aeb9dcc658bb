"""The report's sections. Each is a function from the run and its comparisons to blocks."""
