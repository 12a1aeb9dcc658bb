"""What every layer uses: errors, safe writing, serialization and kernel helpers."""
