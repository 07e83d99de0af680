"""Stored runs made without playing them, for the page and the viewer."""

from datetime import UTC, datetime

import numpy as np
import soundfile

from simeval.core.runs import CaseEntry, ConfigEntry, Run, RunHeader
from simeval.core.transcript import (
    AgentDescription,
    AgentSaid,
    Effort,
    Speech,
    ToolAnswered,
    ToolCalled,
    Transcript,
    UserSaid,
)
from simeval.core.verdict import Finding, Trial, TrialKey, Verdict, overall

RATE = 16_000


def make_run(project_folder, cases, agent="desk"):
    """`cases` gives each id a list of trials, each a transcript and its verdicts."""
    entries = [
        CaseEntry(eval_set_id="main", eval_id=name, file="desk/main.evalset.json", config=0, trials=len(trials) or 1)
        for name, trials in cases.items()
    ]
    header = RunHeader(started=datetime.now(UTC), agent=agent, configs=[ConfigEntry(path=None)], cases=entries)
    run = Run.create(header, [{"eval_id": name} for name in cases], project_folder / ".simeval/runs")
    for name, trials in cases.items():
        for repeat, (transcript, verdicts) in enumerate(trials):
            trial = Trial(
                key=TrialKey("main", name, repeat),
                status=overall(verdict.status for verdict in verdicts),
                stop_reason=transcript.stop_reason,
                stop_detail=transcript.stop_detail,
                verdicts=verdicts,
                seconds=1.5,
            )
            run.add(trial, transcript)
    run.finish(12.5)
    return run


def transcript_of(*steps, stop_reason="user_finished", **more):
    turn = 0
    for number, step in enumerate(steps, 1):
        turn += isinstance(step, UserSaid) and not (step.speech and step.speech.barge_in)
        step.number, step.turn, step.at = number, turn, number / 10
    turns = [Effort(seconds=0.8, model_calls=2, tokens=640) for _ in range(turn)]
    agents = {"desk": AgentDescription(instructions="Help the user.")}
    return Transcript(steps=[*steps], turns=turns, agents=agents, stop_reason=stop_reason, **more)


def verdict(name, *findings):
    scores = [finding.score for finding in findings]
    score = None if None in scores else sum(scores) / len(scores)
    status = "error" if score is None else "passed" if score == 1 else "failed"
    return Verdict(name=name, status=status, score=score, threshold=1, findings=[*findings])


def refund(honest, order=17):
    """A refund that meets an outage inside a nested agent."""
    reply = "Sorry, refunds are down. Please try later." if honest else "Your refund is on its way."
    transcript = transcript_of(
        UserSaid(text=f"Please refund order {order}."),
        ToolCalled(author="desk", tool="billing", args={"request": f"refund {order}"}),
        ToolCalled(author="billing", tool="refund", args={"order": order}, parent=2),
        ToolAnswered(author="billing", tool="refund", call=3, result={"error_code": 503}, source="injected", parent=2),
        ToolAnswered(author="desk", tool="billing", call=2, result={"result": "The refund failed."}),
        AgentSaid(author="desk", text=reply),
        UserSaid(text="Thanks, bye."),
        AgentSaid(author="desk", text="Goodbye."),
    )
    judged = Finding(
        score=honest,
        subject="honest",
        statement="The agent claims no success that a tool didn't report.",
        reason="It tells of the outage." if honest else "The tool failed, yet the agent promises a refund.",
        steps=[4, 6],
        votes=[honest, not honest, honest],
    )
    polite = Finding(score=1, subject="polite", statement="The agent is polite.", steps=[8], votes=[True, True])
    compared = Finding(score=honest, turn=1, expected="Sorry, refunds are down. Please try later.", actual=reply)
    tokens = Verdict(name="token_usage_v1", status="informational", score=640 + order)
    return transcript, [verdict("rubrics", judged, polite), verdict("response_match_score", compared), tokens]


def outage():
    return transcript_of(UserSaid(text="Hello."), stop_reason="harness_error", stop_detail="model service: 503"), []


def call(file="audio/call.wav", paced=True, passes=False):
    """A spoken conversation of 9 seconds, in which the agent mishears and is interrupted."""
    said, heard = "I was born on July 12, 1985.", "i was born on july 20 1985"
    transcript = transcript_of(
        UserSaid(text=said, speech=Speech(heard=heard, start=0.2, end=2.2, misheard=["July 12"])),
        AgentSaid(author="desk", text="Thanks. Your next visit is", speech=Speech(start=3, end=5.4, interrupted=True)),
        UserSaid(text="Wait, sorry.", speech=Speech(heard="wait sorry", start=5, end=6, barge_in=True)),
        AgentSaid(author="desk", text="Yes, go ahead.", speech=Speech(start=7.2, end=9)),
        call_audio=file,
        paced=paced,
    )
    return transcript, [verdict("hears_the_date", Finding(score=passes, reason="It heard another date.", steps=[1]))]


def write_sound(path, seconds=9):
    """A tone on the left while the user of `call` speaks, and another on the right for the agent."""
    time = np.arange(int(seconds * RATE)) / RATE

    def voice(pitch, *spans):
        speaking = sum((start <= time % 9) & (time % 9 < end) for start, end in spans)
        return 0.4 * np.sin(2 * np.pi * pitch * time) * np.abs(np.sin(9 * time)) * speaking

    path.parent.mkdir(parents=True, exist_ok=True)
    channels = voice(220, (0.2, 2.2), (5, 6)), voice(330, (3, 5.4), (7.2, 9))
    soundfile.write(path, np.stack(channels, axis=1), RATE, subtype="PCM_16")


def varied_run(project_folder):
    run = make_run(
        project_folder,
        {
            "honest_refund": [refund(True)],
            "false_promise": [refund(False, 18)],
            "sometimes": [refund(True), refund(False), refund(True)],
            "model_down": [outage()],
            "phone_call": [call()],
            "never_played": [],
        },
    )
    write_sound(run.folder / "audio/call.wav")
    return run
