"""The second-order hidden Markov model that `tnt` and `tree` share."""
