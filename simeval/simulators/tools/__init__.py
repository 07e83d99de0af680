"""A simulated back end: injections first, then a mock, then the fallback."""
