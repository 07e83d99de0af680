"""Two runs of the same cases, side by side."""
