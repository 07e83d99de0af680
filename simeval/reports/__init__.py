"""Functions of a stored run."""
