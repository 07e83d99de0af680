"""Measure how well Whisper hears each local voice with nothing in the way, which is the floor for any test.

python benchmarks/local_voices.py [VOICE]...
"""

import sys

from simeval.audio.piper import speak
from simeval.audio.whisper import transcribe
from simeval.criteria.hearing import key_entities, word_errors

VOICES = ["en_US-ljspeech-medium", "en_US-bryce-medium", "en_US-john-medium"]
SENTENCES = [
    "Hello, my name is Mary Johnson, and I would like to move my appointment.",
    "My date of birth is March 3rd, 1978.",
    "The order number is 4 8 2 9 1 7.",
    "Can you make it Tuesday at 2:30 in the afternoon?",
    "I was charged $45 twice on November 16th.",
    "Yes, that is right. Please send it to Peter Brown in Chicago.",
    "No, I said fifteen, not fifty.",
    "I need two tickets from Boston to Denver on August 21st.",
]

for voice in sys.argv[1:] or VOICES:
    pairs = [(said, transcribe(speak(said, voice))) for said in SENTENCES]
    errors, words = map(sum, zip(*(word_errors(*pair) for pair in pairs), strict=True))
    entities = [entity.survived for pair in pairs for entity in key_entities(*pair)]
    print(f"{voice}: {errors} errors in {words} words, {entities.count(False)} of {len(entities)} entities misheard")
