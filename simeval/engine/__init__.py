"""Plan and check a run, play its conversations, and schedule its trials."""
