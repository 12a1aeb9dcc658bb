"""Accuracy, intervals and tests."""
