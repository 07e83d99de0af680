"""A stand-in for Gemini on loopback, which plays the agent, the user and the judge for both simeval and `adk eval`."""

import asyncio
import json
import random
import re
import threading
from collections import Counter
from dataclasses import dataclass

FAULTS = ("429", "500", "reset", "hang", "cut-off")
_ORDER = re.compile(r"Where is order (\d+)-(\d+)\?")
_RUBRIC = re.compile(r"(rubric_\d+)\b.{0,60}?(Statement \d+ holds[^.]*\.)", re.DOTALL)


@dataclass
class Behaviour:
    talk_seconds: float = 0
    judge_seconds: float = 0
    turns: int = 4
    most_in_flight: int | None = None
    """More than this are refused with a 429."""
    disagreement: float = 0
    """The chance that one of the judge's votes is flipped."""
    fault_rate: float = 0
    failing_cases: int = 0
    """Every nth case gets a no from the judge."""


class StandIn:
    def __init__(self) -> None:
        self.reset(Behaviour())
        loop = asyncio.new_event_loop()
        server = loop.run_until_complete(asyncio.start_server(self._serve, "127.0.0.1", 0, backlog=4096))
        self.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        threading.Thread(target=loop.run_forever, daemon=True).start()

    def reset(self, behaviour: Behaviour) -> None:
        self.behaviour, self._random, self._in_flight = behaviour, random.Random(0), 0
        self.counts: Counter[str] = Counter()
        self.openings: Counter[str] = Counter()
        """How often each case's conversation was begun."""

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                body = await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))
                status, payload = await self._answer(json.loads(body))
                writer.write(b"HTTP/1.1 %d -\r\nContent-Type: application/json\r\n" % status)
                writer.write(b"Content-Length: %d\r\n\r\n%s" % (len(payload), payload))
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.transport.abort()

    async def _answer(self, request: dict) -> tuple[int, bytes]:
        behaviour = self.behaviour
        self.counts["requests"] += 1
        fault = self._random.choice(FAULTS) if self._random.random() < behaviour.fault_rate else None
        self.counts["faults"] += bool(fault)
        if fault == "429" or self._in_flight >= (behaviour.most_in_flight or float("inf")):
            self.counts["refused"] += 1
            return 429, b'{"error": {"code": 429, "message": "Too many.", "status": "RESOURCE_EXHAUSTED"}}'
        if fault == "500":
            return 500, b'{"error": {"code": 500, "message": "Broken.", "status": "INTERNAL"}}'
        if fault in ("reset", "hang"):
            await asyncio.sleep(600 if fault == "hang" else 0)
            raise ConnectionError
        role, part = self._reply(request)
        self.counts[role] += 1
        self._in_flight += 1
        try:
            if seconds := behaviour.judge_seconds if role == "judge" else behaviour.talk_seconds:
                await asyncio.sleep(seconds)
        finally:
            self._in_flight -= 1
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
        payload = json.dumps({"candidates": [candidate], "usageMetadata": usage}).encode()
        return 200, payload[: len(payload) // 2] if fault else payload

    def _reply(self, request: dict) -> tuple[str, dict]:
        contents = [request.get("systemInstruction", {"parts": []}), *request["contents"]]
        parts = [part for content in contents for part in content["parts"]]
        if "tools" in request:
            if answer := parts[-1].get("functionResponse"):
                order = answer["response"].get("order")
                return "agent", {"text": f"Order {order} has been shipped." if order else "I could not look that up."}
            case, turn = _ORDER.search(parts[-1]["text"]).groups()
            self.openings[case] += turn == "1"
            return "agent", {"functionCall": {"name": "look_up", "args": {"order": f"{case}-{turn}"}}}
        text = "\n".join(part["text"] for part in parts)
        case, turn = max(((int(case), int(turn)) for case, turn in _ORDER.findall(text)), key=lambda order: order[1])
        schema = request.get("generationConfig", {}).get("responseJsonSchema")
        if not (schema or _RUBRIC.search(text)):
            said = f"Where is order {case}-{turn + 1}?" if turn < self.behaviour.turns else "</finished>"
            return "user", {"text": said}
        self.counts["judge characters"] += len(text) + (len(json.dumps(schema)) if schema else 0)
        if schema:
            votes = {key: {"steps": [1], "reason": "So.", "verdict": self._vote(case)} for key in schema["properties"]}
            return "judge", {"text": json.dumps(votes)}
        blocks = (
            f"ID: {name}\nProperty: {statement}\nRationale: So.\nVerdict: {self._vote(case)}"
            for name, statement in dict(_RUBRIC.findall(text)).items()
        )
        return "judge", {"text": "\n\n".join(blocks)}

    def _vote(self, case: int) -> str:
        holds = not self.behaviour.failing_cases or bool(case % self.behaviour.failing_cases)
        return "yes" if holds != (self._random.random() < self.behaviour.disagreement) else "no"
