"""A majority vote that stops as soon as the remaining samples can't change it. A tie is no."""

from collections.abc import Sequence


def outcome(votes: Sequence[bool], samples: int) -> bool | None:
    """The result of the full vote, or None while the votes not yet cast could still change it."""
    if votes_needed(votes, samples):
        return None
    return sum(votes) > samples // 2


def votes_needed(votes: Sequence[bool], samples: int) -> int:
    """The fewest further votes that could settle it."""
    yes = sum(votes)
    to_pass = samples // 2 + 1 - yes
    to_fail = (samples + 1) // 2 - (len(votes) - yes)
    return max(0, min(to_pass, to_fail))
