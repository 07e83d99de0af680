"""A stand-in on loopback for Gemini's generateContent and for OpenAI's chat completions."""

import json
import re
import socket
import struct
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "test-key-0123456789"
RESET = object()
"""A reply that drops the connection."""


@dataclass
class Raw:
    status: int
    body: object
    headers: dict = field(default_factory=dict)


def error(code, message="It broke.", status="INTERNAL", details=()):
    return Raw(code, {"error": {"code": code, "message": message, "status": status, "details": [*details]}})


def over_quota(retry_after=None, quota="GenerateRequestsPerMinutePerProjectPerModel"):
    details = [{"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": quota}]}]
    if retry_after is not None:
        details.append({"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{retry_after}s"})
    return error(429, "Quota exceeded.", "RESOURCE_EXHAUSTED", details)


BLOCKED = Raw(200, {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}})


def call(tool, /, **args):
    return [{"functionCall": {"name": tool, "args": args}}]


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def model(self):
        return self.body.get("model") or re.search(r"models/(.+):", self.path)[1]

    @property
    def parts(self):
        if "messages" in self.body:
            return [{"text": each["content"]} for each in self.body["messages"] if each["role"] != "system"]
        return [part for content in self.body["contents"] for part in content["parts"]]

    @property
    def instructions(self):
        system = [each["content"] for each in self.body.get("messages", []) if each["role"] == "system"]
        return "\n".join(system + [part["text"] for part in self.body.get("systemInstruction", {}).get("parts", [])])

    @property
    def text(self):
        return "\n".join(part["text"] for part in self.parts if "text" in part)

    @property
    def schema(self):
        openai = self.body.get("response_format", {}).get("json_schema", {}).get("schema")
        return openai or self.body.get("generationConfig", {}).get("responseJsonSchema")

    @property
    def role(self):
        openings = {
            "You audit a conversation": "judge",
            "You read a conversation": "judge",
            "You compare two values": "matcher",
            "You play a person": "user",
            "You are the back end": "mock",
            "You work out how": "relations",
        }
        return next((role for start, role in openings.items() if self.instructions.startswith(start)), "agent")


def verdicts(request, decide=lambda rubric: True, steps=(1,)):
    """A judge's reply, with the verdict that `decide` gives each rubric id."""
    return {
        rubric: {"steps": [*steps], "reason": f"About {rubric}.", "verdict": "yes" if decide(rubric) else "no"}
        for rubric in request.schema["properties"]
    }


def relations(request, **creates):
    """A reply in which each of these tools creates the identifier given, and the others create nothing."""
    tools = re.findall(r"(?m)^tool ([\w.-]+)", request.text)
    effects = {tool: "creates a new record" if tool in creates else "other" for tool in tools}
    return {"tools": [{"name": tool, "effect": effects[tool], "identifier": creates.get(tool, "")} for tool in tools]}


def obedient_agent(request):
    """Calls what the user names, as in `call book {"day": "friday"}`, tells the result, and echoes all else."""
    last = request.parts[-1]
    if "functionResponse" in last:
        return "Result: " + json.dumps(last["functionResponse"]["response"], sort_keys=True)
    orders = re.findall(r"(?m)^call (\S+)(?: (\{.*\}))?$", last.get("text", ""))
    calls = [part for tool, args in orders for part in call(tool, **json.loads(args or "{}"))]
    return calls or f"You said: {last.get('text', '')}"


class Gemini(ThreadingHTTPServer):
    """Set a role's attribute to a function of the request that gives text, JSON data, a list of parts, or `Raw`."""

    request_queue_size = 1024

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.closing = threading.Event()
        self.agent, self.judge = obedient_agent, verdicts
        self.user = lambda request: "</finished>"
        self.relations = relations
        self.mock = lambda request: {"mocked": True}
        self.matcher = lambda request: {"reason": "Alike.", "verdict": "yes"}
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def hang(self, request=None):
        self.closing.wait(120)
        return RESET

    def of(self, role):
        return [request for request in self.requests if request.role == role]

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        pass  # clients hang up, as they should, on a time-out or a kill


def _refusal(request):
    """What the real service is documented to refuse."""
    if "messages" in request.body:
        return None
    config = request.body.get("generationConfig", {})
    if request.headers.get("x-goog-api-key") != KEY:
        return error(400, "API key not valid.", "INVALID_ARGUMENT", [{"reason": "API_KEY_INVALID"}])
    if request.schema and config.get("responseMimeType") != "application/json":
        return error(400, "A response schema needs the JSON MIME type.", "INVALID_ARGUMENT")
    if re.search(r'"(const|pattern)": "', json.dumps(request.schema)):
        return error(400, "The schema uses an unsupported keyword.", "INVALID_ARGUMENT")
    if {"thinking_level", "thinking_budget"} <= config.get("thinkingConfig", {}).keys():
        return error(400, "Set only one of thinking budget and thinking level.", "INVALID_ARGUMENT")
    if not request.parts or any(part.get("text") == "" for part in request.parts):
        return error(400, "Contents must not be empty.", "INVALID_ARGUMENT")
    return None


def _as_raw(request, reply):
    if isinstance(reply, Raw):
        return reply
    reply = json.dumps(reply) if isinstance(reply, dict) else reply
    if "messages" in request.body:
        choice = {"message": {"role": "assistant", "content": reply}, "finish_reason": "stop"}
        return Raw(200, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10}})
    content = {"role": "model", "parts": [{"text": reply}] if isinstance(reply, str) else reply}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
    return Raw(200, {"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        self.server.requests.append(request)
        try:
            reply = _refusal(request) or getattr(self.server, request.role)(request)
        except Exception as mistake:
            reply = error(400, f"The test's own reply function raised {mistake!r}")
        if reply is RESET:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.close_connection = True
            return
        raw = _as_raw(request, reply)
        payload = raw.body if isinstance(raw.body, bytes) else json.dumps(raw.body).encode()
        self.send_response(raw.status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(payload), **raw.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *args):
        pass
