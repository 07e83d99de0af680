"""Limits on how a spoken call went."""

from simeval.criteria.base import Criterion

VOICE: dict[str, type[Criterion]] = {}
