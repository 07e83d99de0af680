"""Every model exchange of a run in one sorted file, so that the run can be repeated with no model at all."""

import difflib
import hashlib
import json
import re
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from simeval.core.errors import SetupError, Undecided
from simeval.core.secrets import redact
from simeval.core.writing import write_text

FORMAT_VERSION = 1
_CALL_ID = re.compile(r"adk-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_MAX_DIFF_LINES = 8


@dataclass
class Exchange:
    """One request of one trial. It has a reply for each sample, and for each time that it was made."""

    trial: str
    role: str
    request: dict[str, Any]
    replies: dict[str, Any] = field(default_factory=dict)


class Recording:
    def __init__(self, path: Path, *, replay: bool) -> None:
        self.path, self.replay = path, replay
        self.model_flag: str | None = None
        """The `--model` that it was made with, which a replay takes over."""
        self._exchanges: dict[tuple[str, str, str], Exchange] = {}
        self._by_trial: dict[str, list[Exchange]] = defaultdict(list)
        if replay or (path.exists() and path.stat().st_size):
            self.load(path)

    def exchange(self, trial: str, role: str, request: dict[str, Any]) -> Exchange:
        ids: dict[str, str] = {}
        text = redact(json.dumps(request, ensure_ascii=False, sort_keys=True))
        text = _CALL_ID.sub(lambda match: ids.setdefault(match[0], f"call-{len(ids) + 1}"), text)
        key = (trial, role, hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest())
        if key not in self._exchanges:
            self._exchanges[key] = Exchange(trial, role, json.loads(text))
            self._by_trial[trial].append(self._exchanges[key])
        return self._exchanges[key]

    def exchanges_of(self, trial: str) -> list[Exchange]:
        return [each for each in self._by_trial.get(trial, []) if each.replies]

    def add(self, exchange: Exchange) -> None:
        self.exchange(exchange.trial, exchange.role, exchange.request).replies.update(exchange.replies)

    def miss(self, wanted: Exchange) -> Undecided:
        """Say how a request differs from the nearest one that was recorded."""
        problem = f"{self.path} has no answer to this request of the {wanted.role}. Record it again with --record."
        recorded = [each for each in self._exchanges.values() if each.replies and each.role == wanted.role]
        if wanted.replies:
            return Undecided("recording", f"{problem} It holds the request, but with fewer samples or repeats.")
        if not recorded:
            return Undecided("recording", f"{problem} It holds nothing for that role.")
        lines = _lines(wanted.request)
        line_set = set(lines)
        candidates = [each for each in recorded if each.trial == wanted.trial] or recorded[:200]
        closest = min(candidates, key=lambda each: len(line_set.symmetric_difference(_lines(each.request))))
        changes = _changes(_lines(closest.request), lines)
        if not changes:
            return Undecided("recording", f"{problem} It holds the request only for {closest.trial}.")
        return Undecided("recording", "\n".join([f"{problem} From the nearest one (-) to this one (+):", *changes]))

    def load(self, path: Path) -> None:
        """Take in the exchanges of a file."""
        try:
            data = json.loads(path.read_bytes())
            if data["format_version"] > FORMAT_VERSION:
                raise SetupError(f"The recording {path} was made by a newer simeval. Upgrade to use it.")
            self.model_flag = data["model_flag"]
            for each in data["exchanges"]:
                self.add(Exchange(each["trial"], each["role"], each["request"], each["replies"]))
        except OSError as error:
            raise SetupError(f"Can't read the recording {path}: {error.strerror}. Make it with --record.") from error
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise SetupError(f"{path} is not a simeval recording ({error}). Give another path.") from error

    def save(self) -> None:
        def in_order(item: tuple[tuple[str, str, str], Exchange]) -> tuple[str, int, str]:
            (trial, _, digest), exchange = item
            return trial, min(reply["order"] for reply in exchange.replies.values()), digest

        answered = sorted((item for item in self._exchanges.items() if item[1].replies), key=in_order)
        exchanges = [asdict(exchange) | {"replies": dict(sorted(exchange.replies.items()))} for _, exchange in answered]
        data = {"format_version": FORMAT_VERSION, "model_flag": self.model_flag, "exchanges": exchanges}
        write_text(self.path, redact(json.dumps(data, ensure_ascii=False, indent=1)) + "\n")


def _lines(request: dict[str, Any]) -> list[str]:
    return [line.strip().rstrip(",") for line in json.dumps(request, ensure_ascii=False, indent=0).splitlines()]


def _changes(old: list[str], new: list[str]) -> list[str]:
    changes = []
    for tag, i, j, k, m in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            # Of a long line, show the part where the two begin to differ.
            pairs = zip(old[i], new[k], strict=False) if tag == "replace" else ()
            start = max(0, next((n for n, (a, b) in enumerate(pairs) if a != b), 0) - 60)
            for sign, lines in (("-", old[i:j]), ("+", new[k:m])):
                changes += [f"{sign} {line[(0 if n else start) :][:200]}" for n, line in enumerate(lines[:3])]
    return changes[:_MAX_DIFF_LINES]
