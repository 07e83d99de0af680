"""One Live connection in a recording: what was sent and what came back, in order and with the time between."""

import asyncio
import json
from collections.abc import AsyncGenerator
from time import monotonic
from typing import Any

from google.adk.models.llm_response import LlmResponse

from simeval.core.errors import Undecided
from simeval.core.secrets import redact

Sent = dict[str, Any]
"""The user's words, as `says`, or tools' answers, as `answers`."""


class LiveLog:
    def __init__(self) -> None:
        self.entries: list[dict[str, Any]] = []
        self._latest = monotonic()

    def sent(self, what: Sent) -> None:
        self.entries.append({"sent": what})
        self._latest = monotonic()

    def received(self, response: LlmResponse) -> None:
        """The time is from the last thing sent, so that rounding and late wake-ups don't add up in a replay."""
        stored = response.model_dump(mode="json", exclude_none=True)
        self.entries.append({"after": round(monotonic() - self._latest, 3), "received": stored})


class LiveReplay:
    """Gives each response once all that was sent before it has been sent again."""

    def __init__(self, entries: list[dict[str, Any]], source: str, *, paced: bool) -> None:
        self._entries, self._source, self._paced = entries, source, paced
        self._awaited = [index for index, entry in enumerate(entries) if "sent" in entry]
        self._sent_at: dict[int, float] = {}
        self._arrived = asyncio.Event()
        self._closed = False

    def sent(self, what: Sent) -> None:
        what = json.loads(redact(json.dumps(what, ensure_ascii=False)))
        for index in self._awaited:  # tools that run side by side may answer in any order, but the user can't
            if self._entries[index]["sent"] == what:
                self._awaited.remove(index)
                self._sent_at[index] = monotonic()
                self._arrived.set()
                return
            if "says" in self._entries[index]["sent"]:
                break
        recorded = self._entries[self._awaited[0]]["sent"] if self._awaited else "nothing more"
        raise Undecided(
            "recording",
            f"{self._source} has no answer to this Live message. Record it again with --record.\n"
            f"- {json.dumps(recorded, ensure_ascii=False)[:300]}\n+ {json.dumps(what, ensure_ascii=False)[:300]}",
        )

    def close(self) -> None:
        self._closed = True
        self._arrived.set()

    async def responses(self) -> AsyncGenerator[LlmResponse, None]:
        """Like the model, it stays on the line until it is closed."""
        latest = monotonic()
        for index, entry in enumerate([*self._entries, {"sent": None}]):
            if "sent" in entry:
                while index not in self._sent_at:
                    if self._closed:
                        return
                    self._arrived.clear()
                    await self._arrived.wait()
                latest = self._sent_at[index]
                continue
            try:
                response = LlmResponse.model_validate_json(json.dumps(entry["received"]))
                delay = latest + entry["after"] - monotonic() if self._paced else 0
            except (ValueError, LookupError, TypeError) as error:
                raise Undecided("recording", f"a reply in {self._source} can't be used: {error}") from error
            await asyncio.sleep(delay)
            yield response
