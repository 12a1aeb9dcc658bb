"""Runs a plan: its jobs, their workers, and the folder that they fill."""
