"""What the linear taggers share: features, hashed weights, candidate tags and beam search."""
