"""A stand-in on loopback for the Gemini Live API and Gemini TTS.

Its speech is a tone whose pitch stands for the words, so it really has to be sent to be understood, and survives noise.
"""

import asyncio
import base64
import contextlib
import json
import re
import ssl
import threading
from time import monotonic

import numpy as np
import pytest
import trustme
from websockets.asyncio.server import serve
from websockets.exceptions import ConnectionClosed

from tests.support.gemini import KEY, error

OLDER, NEWER = "gemini-live-2.5-flash-native-audio", "gemini-3.1-flash-live-preview"
TTS = "gemini-2.5-flash-preview-tts"
SPEAKING = {"type": "llm_audio", "audio_model": TTS}
NOT_READ_ALOUD = error(400, "The model should only be used for TTS.", "INVALID_ARGUMENT")
_LOWEST_HZ, _STEP_HZ = 500, 40
_LOUD = 0.1
END_OF_SPEECH_SECONDS = 0.1


def tone(seconds, hertz=300, rate=24_000):
    return (np.cos(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate) * 12_000).astype("<i2").tobytes()


def live_agent(model=NEWER, **more):
    options = "".join(f", {name}={value}" for name, value in more.items())
    return f'root_agent = LlmAgent(name="desk", model="{model}", instruction="Help.", tools=[book, search]{options})'


async def obedient(session, heard):
    """Calls what the user names, as in `call book {"day": "friday"}`, tells the result, and echoes all else."""
    if order := re.fullmatch(r"call (\S+)(?: (\{.*\}))?", heard):
        result = await session.call(order[1], **json.loads(order[2] or "{}"))
        await session.say(f"Result: {json.dumps(result, sort_keys=True)}")
    else:
        await session.say(f"You said: {heard}")


class Session:
    """One connection, from the server's side."""

    def __init__(self, live, socket, setup):
        self.live, self.socket, self.setup = live, socket, setup
        self.history, self.forms, self.utterances, self.frames = [], set(), [], []
        self.levels, self.last_sound_at = [], 0
        self._pcm, self._quiet = b"", 0
        self._answers = asyncio.Queue()
        self._replying = None
        self.playing_until = 0

    @property
    def instructions(self):
        return self.setup["systeminstruction"]["parts"][0]["text"]

    @property
    def detects_voice(self):
        return not self.setup.get("realtimeinputconfig", {}).get("automaticactivitydetection", {}).get("disabled")

    async def send(self, **content):
        await self.socket.send(json.dumps({"serverContent": content}))

    async def sound(self, seconds):
        self.playing_until = max(self.playing_until, monotonic()) + seconds
        for start in np.arange(0, seconds, 0.2):
            data = base64.b64encode(tone(min(0.2, seconds - start))).decode()
            await self.send(modelTurn={"parts": [{"inlineData": {"mimeType": "audio/pcm;rate=24000", "data": data}}]})

    async def words(self, text):
        for piece in re.findall(r"\s*\S+", text):
            await self.send(outputTranscription={"text": piece})

    async def end_turn(self):
        await self.send(generationComplete=True)
        await self.socket.send(json.dumps({"usageMetadata": {"promptTokenCount": 100, "responseTokenCount": 10}}))
        await self.send(turnComplete=True)

    async def say(self, text, seconds=0.2, after=0, end=True):
        """`after` is the time from the caller's last sound."""
        await asyncio.sleep(self.last_sound_at + after - monotonic())
        await self.sound(seconds)
        await self.words(text)
        if end:
            if self.detects_voice:  # as the real service does, it takes the client to be playing in real time
                await asyncio.sleep(self.playing_until - monotonic())
            await self.end_turn()

    async def call(self, tool, /, **args):
        self.live.calls += 1
        call = {"id": f"call-{self.live.calls}", "name": tool, "args": args}
        await self.socket.send(json.dumps({"toolCall": {"functionCalls": [call]}}))
        if self.live.ends_turn_at_call is not None:
            await asyncio.sleep(self.live.ends_turn_at_call)
            await self.send(turnComplete=True)
        return await self._answers.get()

    async def run(self):
        try:
            async for message in self.socket:
                await self._take(_folded(json.loads(message)))
        finally:
            if self._replying:
                self._replying.cancel()

    async def _take(self, message):
        realtime = message.get("realtimeinput", {})
        for answer in message.get("toolresponse", {}).get("functionresponses", []):
            self._answers.put_nowait(answer["response"])
        if content := message.get("clientcontent"):
            self.history += [part["text"] for turn in content["turns"] for part in turn["parts"] if "text" in part]
            is_history = "historyconfig" in self.setup and not self._replying
            if content.get("turncomplete") and not (is_history and NEWER in self.setup["model"]):
                self._reply("" if is_history else self.history[-1])
        if "text" in realtime:
            self._reply(realtime["text"].removesuffix(".") and realtime["text"])
        for form in realtime.keys() & {"audio", "mediachunks"}:
            self.forms.add(form)
            for blob in realtime[form] if form == "mediachunks" else [realtime[form]]:
                assert blob["mimetype"] == "audio/pcm;rate=16000"
                await self._hear(base64.urlsafe_b64decode(blob["data"] + "=="))
        if "activityend" in realtime:
            assert not self.detects_voice
            await self._understand()

    async def _hear(self, pcm):
        seconds = len(pcm) / 32_000
        self.frames.append((monotonic(), seconds))
        self.levels.append(np.frombuffer(pcm, "<i2").std() / 32_768)
        if not self.detects_voice:
            self._pcm += pcm
        elif self.levels[-1] > _LOUD or (self._pcm and seconds < 0.005):
            if not self._pcm and monotonic() < self.playing_until and self.live.stops_after is not None:
                self._replying.cancel()
                self._stopping = asyncio.create_task(self._stop(monotonic() - seconds + self.live.stops_after))
            self._pcm, self._quiet, self.last_sound_at = self._pcm + pcm, 0, monotonic()
        elif self._pcm:
            self._quiet += seconds
            if self._quiet >= END_OF_SPEECH_SECONDS:
                await self._understand()

    async def _stop(self, at):
        await asyncio.sleep(at - monotonic())
        self.playing_until = 0
        await self.send(interrupted=True)
        await self.send(turnComplete=True)

    async def _understand(self):
        samples, self._pcm = np.frombuffer(self._pcm, "<i2"), b""
        self.utterances.append(samples)
        hertz = np.abs(np.fft.rfft(samples))[1:].argmax() * 16_000 / len(samples)
        heard = self.live.hears(self.live.phrases[round((hertz - _LOWEST_HZ) / _STEP_HZ)])
        if self.live.transcribes:
            await self.send(inputTranscription={"text": heard})
        self._reply(heard)

    def _reply(self, heard):
        earlier = self._replying

        async def reply():
            if earlier:
                await asyncio.wait([earlier])
            with contextlib.suppress(ConnectionClosed):
                await self.live.agent(self, heard)

        self._replying = asyncio.create_task(reply())


class Live:
    """Set `agent` to a coroutine of the session and the words heard. They are empty when it has just taken over."""

    def __init__(self, gemini, folder):
        self.agent, self.hears, self.transcribes = obedient, lambda said: said, True
        self.ends_turn_at_call = None
        """Seconds after a tool call at which it sends an end of turn, if it does."""
        self.stops_after = 0.1
        """Seconds from the start of a barge-in, or None to talk on."""
        self.speech_seconds = 0.4
        self.refusals, self.sessions, self.phrases, self.calls = [], [], [], 0
        self._gemini, text_agent = gemini, gemini.agent
        self._lock = threading.Lock()
        gemini.agent = lambda request: self.speak(request) if "tts" in request.model else text_agent(request)

        authority, self._tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert("127.0.0.1").configure_cert(self._tls)
        authority.cert_pem.write_to_path(folder / "authority.pem")
        started = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=[self._serve(started)], daemon=True)
        self._thread.start()
        started.wait()
        self.env = {"GOOGLE_GEMINI_BASE_URL": self._url, "SSL_CERT_FILE": str(folder / "authority.pem")}

    @property
    def spoken(self):
        return [request for request in self._gemini.requests if "tts" in request.model]

    def speak(self, request):
        order, _, words = request.text.partition(":\n")
        if not order.startswith("Read this aloud"):  # the real service refuses only some bare texts
            return NOT_READ_ALOUD
        with self._lock:
            self.phrases += [] if words in self.phrases else [words]
        pcm = tone(self.speech_seconds, _LOWEST_HZ + _STEP_HZ * self.phrases.index(words))
        data = base64.b64encode(bytes(4_800) + pcm + bytes(14_400)).decode()  # synthesizers pad their speech
        return [{"inlineData": {"mimeType": "audio/L16;codec=pcm;rate=24000", "data": data}}]

    def close(self):
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()

    async def _serve(self, started):
        self._loop, self._closing = asyncio.get_running_loop(), asyncio.Event()
        sockets = await serve(self._session, "127.0.0.1", 0, compression=None)
        self._socket_port = sockets.sockets[0].getsockname()[1]
        front = await asyncio.start_server(self._route, "127.0.0.1", 0, ssl=self._tls)
        self._url = f"https://127.0.0.1:{front.sockets[0].getsockname()[1]}"
        started.set()
        await self._closing.wait()
        front.close()
        sockets.server.close()

    async def _route(self, reader, writer):
        """The SDK has one address for sockets and for plain requests."""
        with contextlib.suppress(OSError, asyncio.CancelledError):
            line = await reader.readline()
            port = self._socket_port if line.startswith(b"GET") else self._gemini.server_port
            from_server, to_server = await asyncio.open_connection("127.0.0.1", port)
            to_server.write(line)
            await asyncio.gather(_pipe(reader, to_server), _pipe(from_server, writer))

    async def _session(self, socket):
        with contextlib.suppress(ConnectionClosed):
            setup = _folded(json.loads(await socket.recv()))["setup"]
            if socket.request.headers.get("x-goog-api-key") != KEY:
                await socket.close(1007, "API key not valid. Please pass a valid API key.")
            elif self.refusals:
                await socket.close(*self.refusals.pop(0))
            else:
                self.sessions.append(session := Session(self, socket, setup))
                await socket.send(json.dumps({"setupComplete": {}}))
                await session.run()


async def _pipe(reader, writer):
    with contextlib.closing(writer):
        while data := await reader.read(65_536):
            writer.write(data)


def _folded(data):
    """The client mixes snake_case and camelCase."""
    if isinstance(data, dict):
        return {
            key.replace("_", "").lower(): v if key in ("response", "args") else _folded(v) for key, v in data.items()
        }
    return [_folded(each) for each in data] if isinstance(data, list) else data


@pytest.fixture
def live(project, gemini, tmp_path):
    server = Live(gemini, tmp_path)
    project.env |= server.env
    project.agent(live_agent())
    yield server
    server.close()
