"""What evalkit leaves on disk: a saved model, and the folder of a run."""
