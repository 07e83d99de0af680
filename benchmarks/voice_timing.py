"""Check the measures of a call against known truth, through the real command and a loopback Live server.

    python -m benchmarks.voice_timing

The server's delays are scripted, so each reported time has a right answer. It shares the machine with simeval.
It needs Linux.
"""

import asyncio
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from time import monotonic, sleep

import numpy as np

from simeval.audio.conditions import with_noise
from simeval.audio.piper import speak
from simeval.core.runs import Run
from simeval.core.timing import overlaps, waits
from tests.support.gemini import Gemini
from tests.support.live import SPEAKING, Live, live_agent
from tests.support.project import SPEAKS, Project, script

DELAYS = [0.3, 0.5, 0.8, 1.2, 2.0]
STOP_AFTER, GAP = 0.25, 0.7


class Bench:
    def __init__(self, folder: Path) -> None:
        gemini = Gemini()
        self.project, self.live = Project(folder, gemini), Live(gemini, folder)
        self.project.env |= self.live.env
        self.project.agent(live_agent())

    def run(self, cases: list[dict], *, paced: bool = True, **config: object) -> tuple[list, float, float, Run]:
        """The transcripts, and the command's seconds of CPU and peak megabytes."""
        self.live.sessions.clear()
        self.project.cases(*cases)
        live = {"paced": paced}
        self.project.config(user_simulator_config=SPEAKING, live_model_config=live, checks=[SPEAKS], **config)
        command = [sys.executable, "-m", "simeval", "run", "desk"]
        process = subprocess.Popen(command, cwd=self.project.folder, env=self.project.env, stdout=subprocess.DEVNULL)
        # A child's ru_maxrss begins at its parent's size, and this parent holds all the sound that it was sent.
        peak = 0
        while found := re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
            peak = int(found[1])
            sleep(0.05)
        _, status, used = os.wait4(process.pid, 0)
        assert status == 0, "the run failed"
        run = Run.open(self.project.runs[-1])
        return [run.transcript(key) for key in run.trials], used.ru_utime + used.ru_stime, peak / 1024, run


def report(what: str, errors: list[float]) -> None:
    sizes = [1000 * abs(error) for error in errors]
    print(f"  {what}: off by {statistics.median(sizes):.0f} ms (median), {max(sizes):.0f} ms (worst) of {len(sizes)}")


def delays(bench: Bench, calls: int) -> None:
    bench.live.agent = lambda session, heard: session.say("Yes.", seconds=1.5, after=float(heard))
    bench.live.speech_seconds = 1.5
    cases = [script(f"call{n}", *map(str, np.roll(DELAYS, n))) for n in range(calls)]
    transcripts, cpu, _, run = bench.run(cases)
    print(f"{calls} at once: {run.ending.seconds:.0f} s, with {cpu:.1f} s of CPU")
    report("first audio", [gap.seconds - float(gap.first.step.text) for each in transcripts for gap in waits(each)])
    lateness = []
    for session in bench.live.sessions:
        arrived, lengths = np.array(session.frames).T
        behind = arrived - lengths.cumsum()
        lateness.extend(behind - behind.min())
    median, p99, worst = 1000 * np.percentile(lateness, [50, 99, 100])
    print(f"  frames at the server: late by {median:.0f} ms (median), {p99:.0f} ms (p99), {worst:.0f} ms (worst)")


def interruptions(bench: Bench) -> None:
    async def agent(session, heard):
        await session.say("A long story.", seconds=4 if heard == "Tell me." else 0.3, end=heard != "Pause.")
        if heard == "Pause.":
            await asyncio.sleep(session.playing_until + GAP - monotonic())
            await session.say(" The rest.")

    bench.live.agent, bench.live.stops_after, bench.live.speech_seconds = agent, STOP_AFTER, 0.6
    barge_in = {"after_seconds": 1, "says": "Wait.", "turns": [1, 3, 5, 7, 9]}
    (transcript,), *_ = bench.run([script("call", *["Tell me.", "Pause."] * 5)], voice_config={"barge_in": barge_in})
    print("barge-ins and gaps")
    report("time to stop", [gap.seconds - STOP_AFTER for gap in overlaps(transcript)])
    report("dead air", [transcript.final_reply(turn).speech.longest_pause - GAP for turn in (2, 4, 6, 8, 10)])


def memory(bench: Bench) -> None:
    bench.live.agent = lambda session, heard: session.say("Yes.", seconds=10)
    bench.live.speech_seconds = 5
    bench.project.agent(
        live_agent(mode="'task'") + '\nroot_agent = Workflow(name="line", edges=[("START", root_agent)])'
    )
    print("memory, 4 unpaced calls of a workflow at once")
    for calls, turns in ((8, 5), (80, 5), (8, 50)):
        cases = [script(f"call{n}", *["Hello."] * turns) for n in range(calls)]
        _, _, peak, run = bench.run(cases, paced=False, parallelism=4)
        written = sum(path.stat().st_size for path in run.folder.rglob("*.wav")) / 2**20
        print(f"  {calls} calls of {turns} turns: {written:.0f} MB of audio, {peak:.0f} MB peak")


def noise() -> None:
    speech, errors = speak("My date of birth is July 12th, 1985."), []
    for kind in ("white", "pink", "brown", speak("Others are talking at the next table.")):
        for snr_db in (-5, 0, 5, 10, 20, 30):
            mixed = with_noise(speech, kind, snr_db, seed=0).samples
            # The mix may have been turned down as a whole, so the speech in it is found by projection.
            voice = speech.samples * (mixed @ speech.samples) / (speech.samples @ speech.samples)
            errors.append(abs(20 * np.log10(voice.std() / (mixed - voice).std()) - snr_db))
    print(f"noise: off by {max(errors):.2f} dB (worst) of {len(errors)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch))
        delays(bench, 1)
        delays(bench, 20)
        interruptions(bench)
        memory(bench)
    noise()
