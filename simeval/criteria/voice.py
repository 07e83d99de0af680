"""Limits on how a spoken call went. Each is reported wherever it can be measured, and is a gate where `max` is set."""

import math
import statistics
from abc import abstractmethod
from collections.abc import Iterator
from typing import Self

from pydantic import PrivateAttr

from simeval.core.case import Case
from simeval.core.config import Config
from simeval.core.diagnostics import Place
from simeval.core.errors import Undecided
from simeval.core.timing import Gap, dead_air, overlaps, spoken_steps, waits
from simeval.core.transcript import Speech, Transcript, UserSaid
from simeval.core.verdict import Finding
from simeval.criteria.base import Evidence
from simeval.criteria.efficiency import Measure

_ADD_A_VOICE = 'Add "type": "llm_audio" to user_simulator_config.'


class VoiceMeasure(Measure):
    _config: Config = PrivateAttr(default_factory=Config)

    def under(self, config: Config) -> Self:
        self._config = config
        return self

    def check_setup(self, config: Config, place: Place) -> None:
        if obstacle := self.under(config).obstacle(config):
            place.error(*obstacle)

    def applies_to(self, case: Case) -> bool:
        return self.can_measure(self._config.with_voice(case.voice_config))

    def can_measure(self, config: Config) -> bool:
        return config.speaks and not self.obstacle(config)

    @abstractmethod
    def obstacle(self, config: Config) -> tuple[str, str] | None:
        """What keeps it from measuring any case under this config, and the fix."""


class _Timing(VoiceMeasure):
    needs = "a caller who speaks in real time"

    def obstacle(self, config: Config) -> tuple[str, str] | None:
        if not config.user_simulator_config.speaks:
            return "This times speech, but the user types.", _ADD_A_VOICE
        if not (config.live_model_config and config.live_model_config.paced):
            return "Speech that is sent all at once has no real timing.", 'Add "paced": true to live_model_config.'
        return None

    @abstractmethod
    def measure(self, transcript: Transcript) -> list[Finding]: ...

    def summarize(self, scores: list[float]) -> float:
        return max(scores)

    async def examine(self, evidence: Evidence) -> list[Finding]:
        if not evidence.transcript.paced:
            raise Undecided("criterion", "this call was not paced, so its timing means nothing")
        return self.measure(evidence.transcript)

    def finding(self, gap: Gap, what: str) -> Finding:
        """Time that simeval itself lost never fails the agent."""
        steps, reason = sorted({gap.first.step.number, gap.second.step.number}), f"{what} {gap.seconds:.2f} s"
        finding = Finding(score=gap.seconds, turn=gap.first.step.turn, steps=steps, reason=f"{reason}.")
        if self.max is not None and gap.seconds - gap.held_up <= self.max < gap.seconds:
            lost = f"up to {gap.held_up:.2f} s of that was lost to queueing, retries or other trials"
            finding.score, finding.reason = None, f"criterion: {reason}, but {lost}. Lower --parallelism."
        return finding


class FirstAudioMedian(_Timing):
    def measure(self, transcript: Transcript) -> list[Finding]:
        return [self.finding(gap, "The caller waited") for gap in waits(transcript)]

    def summarize(self, scores: list[float]) -> float:
        return round(statistics.median(scores), 3)


class FirstAudioP95(FirstAudioMedian):
    def summarize(self, scores: list[float]) -> float:
        """By nearest rank, so it is always a wait that happened."""
        return sorted(scores)[math.ceil(0.95 * len(scores)) - 1]


class TimeToStop(_Timing):
    needs = "barge_in in voice_config"

    def can_measure(self, config: Config) -> bool:
        return super().can_measure(config) and bool(config.voice_config.barge_in)

    def measure(self, transcript: Transcript) -> list[Finding]:
        findings = []
        for gap in overlaps(transcript):
            if gap.first.speech.interrupted:
                findings.append(self.finding(gap, "The agent stopped after"))
            elif gap.seconds > (self.max or 0):  # a reply that ends by itself within the limit shows nothing
                findings.append(self.finding(gap, "The agent did not break off, and talked on for"))
        reason = "criterion: no reply was long enough to be interrupted. Lower after_seconds, or choose other turns."
        return findings or [Finding(score=None, reason=reason)]


class DeadAir(_Timing):
    def measure(self, transcript: Transcript) -> list[Finding]:
        return [self.finding(gap, "Nobody spoke for") for gap in dead_air(transcript)]


class _Hearing(VoiceMeasure):
    needs = "a caller who speaks, to a Live agent or through speech_to_text"

    def obstacle(self, config: Config) -> tuple[str, str] | None:
        if not config.user_simulator_config.speaks:
            return "This compares what was said with what was heard, but the user types.", _ADD_A_VOICE
        if not config.speaker.in_english:
            return f"This reads English words and numbers, not {config.speaker.language}.", "Remove it."
        return None

    def can_measure(self, config: Config) -> bool:
        return super().can_measure(config) and bool(config.live_model_config or config.voice_config.speech_to_text)

    def heard(self, transcript: Transcript) -> Iterator[tuple[UserSaid, str, Speech]]:
        for step, speech in spoken_steps(transcript):
            if isinstance(step, UserSaid) and step.text:
                if speech.heard is None:
                    raise Undecided("speech", f"the model sent no transcription of what it heard in step {step.number}")
                yield step, speech.heard, speech


class WordErrorRate(_Hearing):
    async def examine(self, evidence: Evidence) -> list[Finding]:
        """Over the whole call, so that a misheard "yes" doesn't weigh as much as a misheard sentence."""
        from simeval.criteria.hearing import word_errors

        counts = {step.number: word_errors(step.text, heard) for step, heard, _ in self.heard(evidence.transcript)}
        errors, words = (sum(count[side] for count in counts.values()) for side in (0, 1))
        steps = [number for number, (wrong, _) in counts.items() if wrong]
        return (
            [Finding(score=errors / words, steps=steps, reason=f"{errors} errors in {words} words.")] if words else []
        )


class MisheardEntities(_Hearing):
    async def examine(self, evidence: Evidence) -> list[Finding]:
        return [
            Finding(
                score=len(speech.misheard),
                turn=step.turn,
                steps=[step.number],
                reason=f"Misheard: {'; '.join(speech.misheard)}" if speech.misheard else "",
            )
            for step, _, speech in self.heard(evidence.transcript)
        ]

    def summarize(self, scores: list[float]) -> float:
        return sum(scores)


VOICE: dict[str, type[VoiceMeasure]] = {
    "time_to_first_audio_median": FirstAudioMedian,
    "time_to_first_audio_p95": FirstAudioP95,
    "time_to_stop_after_barge_in": TimeToStop,
    "longest_dead_air": DeadAir,
    "word_error_rate": WordErrorRate,
    "misheard_entities": MisheardEntities,
}
