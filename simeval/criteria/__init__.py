"""What scores a transcript. No criterion touches the agent, so a stored run can be scored again."""
