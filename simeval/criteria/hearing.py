"""How well speech was heard: what the caller said against its transcription, in English."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

import jiwer

from simeval.criteria.mentions import Kind, Mention, find_mentions
from simeval.criteria.spoken_forms import Word, spoken_words

_LINKS_TO_AN_EXAMPLE = (["as", "in"], ["is", "in"], ["as", "an"], ["for"], ["like"])  # "as in" is often misheard


@dataclass(frozen=True, slots=True)
class Entity:
    text: str
    """As it stands in what was said."""
    kind: Kind
    survived: bool


def word_errors(said: str, heard: str) -> tuple[int, int]:
    """The number of words changed, lost or added, and the number said. Each digit and spelled letter is one."""
    reference, hypothesis = _units(said), _units(heard)
    if not reference:
        return len(hypothesis), 0
    edits = jiwer.process_words(" ".join(reference), " ".join(_spaced_like(reference, hypothesis)))
    return edits.substitutions + edits.deletions + edits.insertions, len(reference)


def key_entities(said: str, heard: str) -> list[Entity]:
    """The names, dates, times, amounts, codes and digit strings said, in order, and whether each was heard."""
    speech, transcript = _Utterance(said), _Utterance(heard)
    mentions = list(find_mentions(speech.words, said))
    repetitions = defaultdict(list)
    for mention in mentions:
        repetitions[speech.sound(mention.span)].append(mention)
    survivors = {mention for alike in repetitions.values() for mention in _survivors(alike, speech, transcript)}
    return [Entity(speech.written(mention.span), mention.kind, mention in survivors) for mention in mentions]


class _Utterance:
    def __init__(self, text: str) -> None:
        self._text = text
        self.words = list(_without_spelling_examples(spoken_words(text)))

    def written(self, span: range) -> str:
        return self._text[self.words[span.start].start : self.words[span[-1]].end]

    def sound(self, span: range) -> str:
        """Spaces are left out, since a transcriber puts them anywhere in a code or an unfamiliar name."""
        return "".join(self.words[index].text for index in span)

    def progress(self, span: range) -> float:
        return self.words[span.start].start / len(self._text)

    def find(self, sound: str) -> Iterator[range]:
        for start in range(len(self.words)):
            for stop in range(start + 1, len(self.words) + 1):
                so_far = self.sound(range(start, stop))
                if so_far == sound:
                    yield range(start, stop)
                if not sound.startswith(so_far):
                    break

    def runs_on(self, span: range) -> bool:
        """Whether its digits or letters are only a part of a longer string of them."""
        edges = (self.words[index - 1 : index + 1] for index in (span.start, span.stop) if 0 < index < len(self.words))
        return any(
            left.is_spelled and right.is_spelled and self._text[left.end : right.start] in ("", " ", "-")
            for left, right in edges
        )


def _survivors(alike: list[Mention], speech: _Utterance, transcript: _Utterance) -> Iterator[Mention]:
    """Something said twice must be heard twice. Each hearing goes to the mention nearest to it."""
    unheard = list(alike)
    for found in transcript.find(speech.sound(alike[0].span)):
        # "4 1 2" did not survive in "4 1 2 2", unless it ran on into other digits when it was said too.
        fitting = [mention for mention in unheard if speech.runs_on(mention.span) or not transcript.runs_on(found)]
        if fitting:
            nearest = min(fitting, key=lambda mention: abs(speech.progress(mention.span) - transcript.progress(found)))
            unheard.remove(nearest)
            yield nearest


def _without_spelling_examples(words: list[Word]) -> Iterator[Word]:
    """In "B as in Bravo" only the B matters."""
    texts = [word.text for word in words]
    index = 0
    while index < len(words):
        last = index + _example_length(texts[index], texts[index + 1 : index + 4])
        yield replace(words[index], end=words[last].end)
        index = last + 1


def _example_length(character: str, following: list[str]) -> int:
    for link in _LINKS_TO_AN_EXAMPLE:
        if following[: len(link)] == link and "".join(following[len(link) :])[:1] == character:
            return len(link) + 1
    return 0


def _units(text: str) -> list[str]:
    return [unit for word in spoken_words(text) for unit in (word.text if word.is_spelled else [word.text])]


def _spaced_like(reference: list[str], hypothesis: list[str]) -> Iterator[str]:
    """Take over the reference's spacing where nothing else differs, as between "non stop" and "nonstop"."""
    for _, start, stop, heard_start, heard_stop in SequenceMatcher(None, reference, hypothesis, False).get_opcodes():
        expected, found = reference[start:stop], hypothesis[heard_start:heard_stop]
        yield from expected if "".join(expected) == "".join(found) else found
