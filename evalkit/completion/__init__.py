"""Completes words that are partly annotated, in agreement with what they have."""
