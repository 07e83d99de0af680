"""The one door to every model: providers, rate control, retries, usage and recordings."""
