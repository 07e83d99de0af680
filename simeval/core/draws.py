"""Random draws that depend on what they are about, and never on when they are made."""

import hashlib
import json


def seed_for(*about: object) -> int:
    return int.from_bytes(hashlib.sha256(json.dumps(about).encode()).digest()[:6])


def draw(*about: object) -> float:
    """Uniform in [0, 1)."""
    return seed_for(*about) / 2**48
