"""Corpora: their columns, formats, splits and tagsets."""
