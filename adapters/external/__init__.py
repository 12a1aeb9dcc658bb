"""The original programs, run as they are. None of them ships with evalkit."""
