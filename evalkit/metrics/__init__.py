"""Accuracy, scores by tag, intervals and tests, calibration, and agreement between annotators."""
