"""The vocabulary that every other layer shares, and the files that hold it."""
