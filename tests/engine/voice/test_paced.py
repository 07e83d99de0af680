"""These assert only what holds on a busy machine. benchmarks/voice_timing.py measures how exact the times are."""

import asyncio

import numpy as np
import soundfile

from tests.support.live import SPEAKING
from tests.support.project import SPEAKS, TRAJECTORY, judged, script

BARGE_IN = {"barge_in": {"after_seconds": 0.2, "says": "Wait."}}


def configure(project, criteria, voice=None, **more):
    live = {"timeout_seconds": 20, "paced": True}
    project.config(
        user_simulator_config=SPEAKING, live_model_config=live, voice_config=voice, criteria=criteria, **more
    )


def verdicts(result, name):
    trials = result.run.trials.items()
    return {key.eval_id: next(each for each in trial.verdicts if each.name == name) for key, trial in trials}


def test_a_slow_reply_and_a_gap_in_one_miss_their_limits(project, live):
    async def agent(session, heard):
        await session.say("Well.", after=1.6 if heard == "Slow." else 0, end=heard != "Gap.")
        if heard == "Gap.":
            await session.say(" Yes.", after=2)

    live.agent = agent
    project.cases(script("quick", "Quick."), script("slow", "Slow."), script("gap", "Gap."))
    configure(project, {"time_to_first_audio_p95": {"max": 1}, "longest_dead_air": {"max": 1}})

    result = project.run().expect(1)

    waits, gaps = verdicts(result, "time_to_first_audio_p95"), verdicts(result, "longest_dead_air")
    assert [waits[case].status for case in ("quick", "slow", "gap")] == ["passed", "failed", "passed"]
    assert [gaps[case].status for case in ("quick", "slow", "gap")] == ["passed", "failed", "failed"]
    assert waits["slow"].score > 1.55  # the silence that the synthesizer added is not taken off
    assert all(session.detects_voice for session in live.sessions)
    assert max(seconds for session in live.sessions for _, seconds in session.frames) <= 0.04


async def long_winded(session, heard):
    await session.say("Yes?" if heard == "Wait." else "A long story.", seconds=0.2 if heard != "Tell me." else 1.8)


def test_a_barge_in_cuts_the_reply_short_and_replays_so(project, live, gemini):
    live.agent = long_winded
    project.cases(script("interrupts", "Tell me."))
    configure(project, {"time_to_stop_after_barge_in": {"max": 1}, TRAJECTORY: judged("yields")}, BARGE_IN)

    result = project.run("--record", "calls.json").expect(0)

    _, story, interjection, answer = result.transcript.steps
    assert story.speech.interrupted and story.speech.end - story.speech.start < 1.5
    assert interjection.speech.barge_in and interjection.speech.heard == "Wait."
    assert result.transcript.final_reply(1) == answer
    assert 'and is interrupted\n3. user interrupts and says "Wait."' in gemini.of("judge")[0].text
    call, rate = soundfile.read(result.run.folder / result.transcript.call_audio)
    for step in result.transcript.steps:
        side = call[round(step.speech.start * rate) : round(step.speech.end * rate), int(step.kind == "agent")]
        assert side.std() > 0.1
    assert not call[round(story.speech.end * rate) + 50 : round(answer.speech.start * rate) - 50, 1].any()

    replayed = project.run("--replay", "calls.json").expect(0)
    assert replayed.transcript.step(2).speech.interrupted
    assert len(live.sessions) == 1


def test_talking_over_the_caller_fails_and_a_barge_in_that_never_happened_is_undecided(project, live):
    live.agent, live.stops_after = long_winded, None
    project.cases(script("ignored", "Tell me."), script("brief", "Be brief."))
    configure(project, {"time_to_stop_after_barge_in": {"max": 0.5}}, BARGE_IN)

    result = project.run().expect(1)

    assert result.statuses == {"ignored": "failed", "brief": "error"}
    assert "The agent did not break off" in result.out
    assert "no reply was long enough to be interrupted" in result.out


def test_a_silent_caller_hears_the_agent_ask_again(project, live):
    async def agent(session, heard):
        await session.say(f"To {heard}")
        if heard == "One.":
            await asyncio.sleep(0.7)
            await session.say("Are you there?")

    live.agent = agent
    project.cases(script("quiet", "One.", "Two."))
    voice = {"silence": {"seconds": 1.5}, "noise": {"snr_db": 25}}
    configure(project, {"longest_dead_air": {"max": 5}}, voice, checks=[{"id": "asks", "step": {"says": "there"}}])

    result = project.run("--print_detailed_results").expect(0)

    steps = result.transcript.steps
    assert [(step.turn, step.text) for step in steps] == [
        (1, "One."),
        (1, "To One."),
        (1, ""),
        (1, "Are you there?"),
        (2, "Two."),
        (2, "To Two."),
    ]
    assert result.transcript.final_reply(1).text == "To One."
    assert "(silent for 1.5 s)" in result.out
    assert [finding.steps for finding in result.verdict("longest_dead_air").findings if len(finding.steps) > 1] == [
        [1, 2],
        [5, 6],
    ]
    assert 0.5 < np.median(live.sessions[0].levels) / (0.26 * 10 ** (-25 / 20)) < 2  # the room is still there


def test_time_lost_to_a_retry_never_fails_the_agent(project, live):
    async def agent(session, heard):
        if "Route." in session.instructions:
            live.refusals += [(1013, "Try again later.")] * 4
            await session.call("transfer_to_agent", agent_name="billing")
        else:
            await session.say("Billing here.")

    live.agent = agent
    project.agent("""
        billing = LlmAgent(name="billing", model="gemini-3.1-flash-live-preview")
        root_agent = LlmAgent(name="desk", model=billing.model, instruction="Route.", sub_agents=[billing])
    """)
    project.cases(script("routed", "My bill."))
    configure(project, {"time_to_first_audio_median": {"max": 2.4}}, checks=[SPEAKS])

    assert "was lost to queueing, retries or other trials" in project.run().expect(3).out
