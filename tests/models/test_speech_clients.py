import asyncio

import grpc
import pytest
from google.cloud import texttospeech
from google.cloud.texttospeech_v1.services.text_to_speech.transports import TextToSpeechGrpcAsyncIOTransport

from simeval.audio.clip import Clip
from simeval.core.config.user import UserSettings
from simeval.models.door import ModelDoor
from simeval.models.providers import Providers
from simeval.models.speech import speak
from simeval.models.speech_clients import CloudTts, voices_of
from simeval.models.trial_models import TrialModels
from tests.support.live import tone

SOUND = Clip(tone(0.1), 24_000)


async def through_cloud_tts(settings):
    """The real client, with a channel of our own so that it looks for no credentials. The first request is refused."""
    requests = []

    async def synthesize(request, context):
        requests.append(request)
        if len(requests) == 1:
            await context.abort(grpc.StatusCode.UNAVAILABLE, "Try again.")
        return texttospeech.SynthesizeSpeechResponse(audio_content=SOUND.wav)

    method = grpc.unary_unary_rpc_method_handler(
        synthesize, texttospeech.SynthesizeSpeechRequest.deserialize, texttospeech.SynthesizeSpeechResponse.serialize
    )
    service = "google.cloud.texttospeech.v1.TextToSpeech"
    server = grpc.aio.server(handlers=[grpc.method_handlers_generic_handler(service, {"SynthesizeSpeech": method})])
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    async with grpc.aio.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)]) as channel:
        client = texttospeech.TextToSpeechAsyncClient(transport=TextToSpeechGrpcAsyncIOTransport(channel=channel))

        class Loopback(Providers):
            def client(self, choice):
                return CloudTts(client)

        choice = settings.speaker([])
        clip = await speak(TrialModels(ModelDoor(Loopback()), "trial"), choice, voices_of(choice)[0], "Hello.")
    await server.stop(0)
    return clip, requests


@pytest.mark.parametrize(
    ("speech", "name", "language"),
    [
        (None, "en-US-Studio-O", "en-US"),
        ({"language_code": "ja-JP"}, "", "ja-JP"),
        ({"voice_config": {"prebuilt_voice_config": {"voice_name": "en-GB-Neural2-A"}}}, "en-GB-Neural2-A", "en-GB"),
    ],
)
def test_cloud_tts_is_asked_for_a_voice_in_its_own_language(speech, name, language):
    settings = UserSettings(type="llm_audio", audio_model_configuration={"speech_config": speech})

    clip, (_, request) = asyncio.run(through_cloud_tts(settings))

    assert clip == SOUND
    assert (request.input.text, request.voice.name, request.voice.language_code) == ("Hello.", name, language)
