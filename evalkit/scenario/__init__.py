"""Scenarios: from TOML to a plan."""
