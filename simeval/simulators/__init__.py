"""Stand-ins for what surrounds an agent: its user and its back end."""
