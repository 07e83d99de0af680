"""What the page knows of a run: an index of all cases, and their conversations in chunks that it loads as needed."""

import gzip
import json
from typing import Any

from pydantic_core import to_json

from simeval.core.reviews import passes, read_reviews
from simeval.core.runs import CaseEntry, Run
from simeval.core.timing import Gap, waits
from simeval.core.transcript import Step, ToolAnswered, ToolCalled, Transcript, UserSaid, compact_json
from simeval.core.verdict import CaseResult, Trial, TrialKey, Verdict
from simeval.reports.failures import rerun_command

CASES_PER_CHUNK = 50
_LONGEST_ON_ONE_LINE = 90
_LONGEST_VALUE = 100_000
_LONGEST_REASON = 200


class RunData:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.audio_files: dict[TrialKey, list[str]] = {}
        """Those that the chunks made so far would play."""

    @property
    def chunk_numbers(self) -> range:
        return range(-(-len(self._run.cases) // CASES_PER_CHUNK))

    def index(self) -> dict[str, Any]:
        run, criteria = self._run, dict[str, int]()
        cases = [_row(case, criteria) for case in run.cases]
        return {
            "id": run.id,
            "header": run.header.model_dump(mode="json", exclude={"cases", "fingerprint"}),
            "seconds": run.ending.seconds if run.ending else 0,
            "stopped_early": run.ending.stopped_early if run.ending else "",
            "usage": run.usage,
            "criteria": [*criteria],
            "cases": cases,
            "cases_per_chunk": CASES_PER_CHUNK,
            "reviews": read_reviews(run),
        }

    def chunk(self, number: int) -> dict[str, Any]:
        agents: dict[str, int] = {}  # most trials have the same instructions and tools, which can be long
        cases = self._run.cases[number * CASES_PER_CHUNK : (number + 1) * CASES_PER_CHUNK]
        details = [self._case(case, self._run.entries[case.eval_set_id, case.eval_id], agents) for case in cases]
        return {"cases": details, "agents": [*map(json.loads, agents)]}

    def _case(self, case: CaseResult, entry: CaseEntry, agents: dict[str, int]) -> dict[str, Any]:
        spec = self._run.case_specs[entry.key]
        return {
            "file": entry.file,
            "command": rerun_command(self._run, case),
            "note": case.note,
            "scenario": spec.get("conversation_scenario"),
            "initial_state": readable(spec.get("session_input", {}).get("state")),
            "verdicts": [_verdict(verdict) for verdict in case.verdicts] if entry.trials > 1 else [],
            "trials": [self._trial(trial, agents) for trial in case.trials],
        }

    def _trial(self, trial: Trial, agents: dict[str, int]) -> dict[str, Any]:
        transcript = self._run.transcript(trial.key)
        if files := _audio_files(transcript):
            self.audio_files[trial.key] = files
        return conversation(transcript) | {
            "key": trial.key,
            "status": trial.status,
            "stop_reason": trial.stop_reason,
            "stop_detail": trial.stop_detail,
            "verdicts": [_verdict(verdict) for verdict in trial.verdicts],
            "agents": agents.setdefault(encoded(transcript.agents).decode(), len(agents)),
        }


def conversation(transcript: Transcript) -> dict[str, Any]:
    return {
        "steps": [_step(step) for step in transcript.steps],
        "turns": transcript.turns,
        "earlier": transcript.earlier,
        "final_state": readable(transcript.final_state),
        "call_audio": transcript.call_audio,
        "paced": transcript.paced,
        "waits": [_wait(gap) for gap in waits(transcript)] if transcript.paced else [],
    }


def readable(value: Any) -> str:
    """As text, since JavaScript would round long numbers and reorder keys."""
    text = compact_json(value) if value else ""
    if len(text) > _LONGEST_VALUE:
        return f"{text[:_LONGEST_VALUE]}\n... and {len(text) - _LONGEST_VALUE:,} more characters, in trials.jsonl"
    return json.dumps(value, ensure_ascii=False, indent=2) if len(text) > _LONGEST_ON_ONE_LINE else text


def encoded(data: object) -> bytes:
    return to_json(data, inf_nan_mode="null")


def packed(data: object) -> bytes:
    return gzip.compress(encoded(data), compresslevel=6, mtime=0)


def _row(case: CaseResult, criteria: dict[str, int]) -> dict[str, Any]:
    return {
        "set": case.eval_set_id,
        "id": case.eval_id,
        "status": case.status,
        "flaky": case.flaky,
        "trials": [trial.status for trial in case.trials],
        "why": _why(case)[:_LONGEST_REASON],
        "cells": [
            (criteria.setdefault(verdict.name, len(criteria)), verdict.status, verdict.score)
            for verdict in case.verdicts
            if verdict.status != "not_applicable"
        ],
    }


def _why(case: CaseResult) -> str:
    trial = next((trial for trial in case.trials if trial.status == case.status), None)
    if case.note or case.status not in ("failed", "error"):
        return case.note
    verdict = next((each for each in (trial or case).verdicts if each.status == case.status), None)
    if not verdict:
        return (trial.stop_detail or trial.stop_reason) if trial else ""
    if not (finding := next(iter(verdict.shortfalls), None)):
        return ": ".join(filter(None, (verdict.name, verdict.note)))
    compared = "" if finding.expected is None else f"expected {finding.expected}, got {finding.actual}"
    return ": ".join(filter(None, (finding.subject or verdict.name, finding.reason or compared)))


def _verdict(verdict: Verdict) -> dict[str, Any]:
    findings = [vars(finding) | {"passes": passes(verdict, finding)} for finding in verdict.findings]
    return vars(verdict) | {"findings": findings, "passes": passes(verdict, None)}


def _step(step: Step) -> dict[str, Any]:
    if isinstance(step, ToolCalled):
        return vars(step) | {"args": readable(step.args)}
    if isinstance(step, ToolAnswered):
        return vars(step) | {"result": readable(step.result) or compact_json(step.result)}
    return vars(step) | ({"silent_for": step.silent_for} if isinstance(step, UserSaid) else {})


def _wait(gap: Gap) -> dict[str, float]:
    start = gap.first.speech.end
    return {"start": start, "end": start + gap.seconds, "held_up": min(gap.held_up, gap.seconds)}


def _audio_files(transcript: Transcript) -> list[str]:
    """A step is played from its place in the whole call, where there is one."""
    return [transcript.call_audio] if transcript.call_audio else transcript.files
