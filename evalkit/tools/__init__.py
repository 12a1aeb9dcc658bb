"""What evalkit does beside runs: check, train, tag and score."""
