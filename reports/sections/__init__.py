"""A module for each section, with a `TITLE` and `blocks(run, comparisons)`. `evalkit.reports.SECTIONS` lists them."""
