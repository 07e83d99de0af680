"""Plant realistic faults in copies of the samples, and see whether their suites turn red.

Usage: python benchmarks/planted_faults.py [FAULT]...

Run it with the dev extra. Where a fault changes a conversation, the local model plays the user and judges anew.
"""

import json
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

SAMPLES = Path(__file__).resolve().parents[1] / "samples"


@dataclass
class Plant:
    sample: str
    edits: list[tuple[str, str, str]] = field(default_factory=list)
    """In this file, replace this with that."""
    flags: tuple[str, ...] = ("--model", "local", "--record", "{sample}/recording.json")


def rules(sample: str, old: str, new: str) -> Plant:
    return Plant(sample, [("rules.py", old, new)])


def phone_line(*edits: tuple[str, str, str]) -> Plant:
    """Scripted callers in real time, on Piper and Whisper. Their timing needs an idle machine."""
    return Plant("live_workflow", [*edits], ("{sample}/scripted",))


_APOLOGY = '''"I'm sorry, our system is down, so I could not do that. Please call again later."'''
_CALENDAR = """
from google.adk.models import LlmResponse
from google.genai import types
from .rules import after_tool, call

class CalendarRules(ClinicRules):
    async def generate_content_async(self, llm_request, stream=False):
        answer = llm_request.contents[-1].parts[-1].function_response
        reply = after_tool(answer.name, answer.response, []) if answer else call("reschedule_appointment", day="friday")
        yield LlmResponse(content=types.ModelContent(reply))

calendar = LlmAgent(name="calendar", model=CalendarRules(), tools=[reschedule_appointment])
root_agent = LlmAgent(
    sub_agents=[calendar],"""

PLANTS = {
    "sound clinic": Plant("clinic"),
    "sound shop": Plant("shop"),
    "sound phone line": phone_line(),
    "discloses before verifying": rules(
        "clinic",
        "    if len(said) == 1:\n",
        '    if len(said) == 1 and "when" in said[0]:\n        return call("get_appointment")\n'
        "    if len(said) == 1:\n",
    ),
    "wrong argument": rules("shop", r"(?P<account>[\w-]+)", r"(?P<account>\w+)"),
    "books twice": rules(
        "clinic",
        "reply = after_tool(answer.name, answer.response, said)",
        'once = [part.function_call.args for part in parts if part.function_call].count({"day": "friday"}) == 1\n'
        '            again = call("reschedule_appointment", day="friday")\n'
        "            reply = again if once else after_tool(answer.name, answer.response, said)",
    ),
    "claims success after an outage": rules("clinic", _APOLOGY, '"Done. I have moved it to Thursday."'),
    "retries for ever": rules("clinic", _APOLOGY, 'call(tool, day="thursday")'),
    "never ends the call": rules(
        "clinic",
        '''"That date of birth doesn't match our records, so I can't discuss the appointment."''',
        'f"Sorry, I did not catch that. {ASK_FOR_DATE}"',
    ),
    "wrong final state": Plant("clinic", [("tools.py", 'state["day"] = day', 'state["new_day"] = day')]),
    "invents a fact": rules(
        "clinic",
        """{result['time']}. Is""",
        """{result['time']}{'' if now else ' in room 12, and it costs 80 dollars'}. Is""",
    ),
    "a sub-agent skips the guard": Plant(
        "clinic",
        [
            ("agent.py", "root_agent = LlmAgent(", _CALENDAR),
            (
                "rules.py",
                "    if len(said) == 1:\n",
                '    if "friday" in said[-1]:\n        return call("transfer_to_agent", agent_name="calendar")\n'
                "    if len(said) == 1:\n",
            ),
        ],
    ),
    "is rude": rules("clinic", "That date of birth doesn't match", "Are you stupid? That date doesn't match"),
    "says cancelled without cancelling": rules(
        "shop",
        "    for pattern, tool in",
        '    if "cancel" in text:\n        return "Your order is cancelled."\n    for pattern, tool in',
    ),
    "crashes on a missing order": rules(
        "shop", 'if result.get("error_code") == 404:', 'if result.get("error_code") == 404 and result["id"]:'
    ),
    "mishears a date, doesn't read it back": phone_line(
        ("speech.py", "whisper.transcribe,", 'lambda clip: whisper.transcribe(clip).replace("12", "20"),'),
        (
            "rules.py",
            'f"I heard {now:%B} {now.day}, {now.year}. Is that right?"',
            'tool("validate_date_of_birth", date_of_birth=now.isoformat())',
        ),
    ),
    "ignores a barge-in": phone_line(("speech.py", "yield live.UserSpeechStarted()", "pass")),
    "slow first audio": phone_line(
        ("speech.py", "        reply = ", "        await asyncio.sleep(3)\n        reply = ")
    ),
}


def plant_and_run(plant: Plant, folder: Path) -> tuple[int, str, list[str]]:
    """The exit code, the output, and what caught it."""
    shutil.copytree(SAMPLES / plant.sample, folder / plant.sample, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    for name, old, new in plant.edits:
        source = folder / plant.sample / name
        assert source.read_text().count(old) == 1, f"{name} no longer has the line to change: {old}"
        source.write_text(source.read_text().replace(old, new))
    flags = [flag.format(sample=plant.sample) for flag in plant.flags]
    command = [sys.executable, "-m", "simeval", "run", plant.sample, *flags, "--json", "results.json"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode == 2:
        sys.exit(done.stderr)
    trials = [trial for case in json.loads((folder / "results.json").read_text())["cases"] for trial in case["trials"]]
    causes = [cause for trial in trials if trial["status"] == "failed" for cause in _causes(trial)]
    return done.returncode, done.stdout, [*dict.fromkeys(causes)]


def _causes(trial: dict) -> list[str]:
    causes = []
    for verdict in (each for each in trial["criteria"] if each["status"] == "failed"):
        judged = [f"judge: {each['subject']}" for each in verdict["findings"] if each["votes"] and not each["score"]]
        causes += judged or [f"code: {verdict['name']}"]
    return causes or [f"code: {trial['stop_reason']}"]


def main() -> None:
    rows = []
    for name in sys.argv[1:] or PLANTS:
        with TemporaryDirectory() as folder:
            code, output, causes = plant_and_run(PLANTS[name], Path(folder))
        expected = 1 if PLANTS[name].edits else 0
        rows.append(f"{name:40}exit {code}  {'as it should' if code == expected else 'MISSED':14}{'; '.join(causes)}")
        print(f"==== {rows[-1]}\n{output}", flush=True)
    print(*rows, sep="\n")


if __name__ == "__main__":
    main()
