"""Every call is bounded, retried where that can help, and kept within quotas and the budget."""

import json
import threading
import time
from itertools import count

import pytest

from tests.support.gemini import KEY, RESET, Raw, error, obedient_agent, over_quota
from tests.support.project import FINAL, SPEAKS, judged, scenario, script


def play(project, cases=1, *flags, budget=None, **limits):
    project.cases(*(script(f"case_{number}", "Hello.") for number in range(cases)))
    project.config(checks=[SPEAKS], models={"*": limits}, budget=budget)
    return project.run(*flags)


def first(reply):
    replies = iter([reply])
    return lambda request: next(replies, None) or obedient_agent(request)


@pytest.mark.parametrize("failure", [error(500), error(503), over_quota(), RESET, Raw(200, b'{"candidates": [{"con')])
def test_a_passing_failure_is_tried_again(project, gemini, failure):
    gemini.agent = first(failure)
    play(project).expect(0)
    assert len(gemini.requests) == 2


def test_the_servers_retry_hint_is_honoured(project, gemini):
    arrivals, reply = [], first(over_quota(retry_after=1.25))
    gemini.agent = lambda request: arrivals.append(time.monotonic()) or reply(request)
    play(project).expect(0)
    assert arrivals[1] - arrivals[0] >= 1.25


def test_concurrency_settles_under_what_the_server_allows(project, gemini):
    slots, refused = threading.Semaphore(4), []

    def agent(request):
        if not slots.acquire(blocking=False):
            refused.append(request)
            return over_quota()
        time.sleep(0.1)
        slots.release()
        return "Hello."

    gemini.agent = agent
    play(project, 100).expect(0)
    assert len(refused) < 40  # with no adapting, most of the 64 that start together are refused again and again


def test_a_cap_on_requests_spaces_them_out(project, gemini):
    arrivals = []
    gemini.agent = lambda request: arrivals.append(time.monotonic()) or "Hello."
    play(project, 12, requests_per_minute=300).expect(0)
    assert arrivals[-1] - arrivals[-5] >= 0.4


def test_a_model_that_hangs_is_bounded_and_is_not_the_agents_fault(project, gemini):
    gemini.agent = gemini.hang
    trial = play(project, timeout_seconds=0.3, max_attempts=3).expect(3).trial
    assert trial.stop_detail == "model service: gemini-2.5-flash: no answer in 0.3 s (2 tries)"


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (error(400, "API key not valid.", "INVALID_ARGUMENT"), "Check the key"),
        (error(404, "No such model.", "NOT_FOUND"), "Check the model's name"),
        (over_quota(20, quota="GenerateRequestsPerDayPerProjectPerModel"), "won't clear soon"),
        (error(429, "Your project has exceeded its monthly spending cap.", "RESOURCE_EXHAUSTED"), "won't clear soon"),
    ],
)
def test_what_no_retry_can_mend_stops_the_run_with_one_message(project, gemini, reply, advice):
    gemini.agent = lambda request: reply
    result = play(project, 200, "--parallelism", 4).expect(3)
    assert (result.out.count(advice), len(gemini.requests) <= 4) == (1, True)


def test_requests_that_are_all_refused_stop_the_run(project, gemini):
    gemini.agent = lambda request: error(400, "Unknown field.", "INVALID_ARGUMENT")
    assert "keeps failing: HTTP 400" in play(project, 200, "--parallelism", 4).expect(3).out
    assert len(gemini.requests) < 30


def test_a_budget_stops_the_run_and_resume_goes_on(project, gemini):
    price = {"input": 10_000, "output": 0}  # 1 for each request
    stopped = play(project, 6, "--parallelism", 1, budget=3, price=price).expect(3)
    assert [*stopped.statuses.values()] == ["passed"] * 3 + ["error"] * 3
    assert "3.0000" in stopped.out
    assert play(project, 6, "--resume", budget=10, price=price).expect(0).run.usage["agent"].cost == 6
    assert len(gemini.requests) == 6


def test_a_run_that_stops_early_still_shows_the_trials_that_failed(project):
    project.cases(script("case", "Hello."))
    price = {"*": {"price": {"input": 10_000, "output": 0}}}
    project.config(checks=[{"id": "silent", "step": {"says": "."}, "times": 0}], models=price, budget=1)
    out = project.run("--num_runs", 3, "--parallelism", 1).expect(3).out
    assert "2 of 3 trials were not played, and 1 failed" in out
    assert ">  2  agent  You said: Hello." in out


def test_a_dry_run_brackets_the_requests_and_calls_nothing(project, gemini):
    del project.env["GOOGLE_API_KEY"]
    project.cases(script("case", "Hello.", "Bye."))
    project.config(criteria={FINAL: judged("kind", samples=5)})
    rows = {line.split()[0]: line.split()[1:] for line in project.run("--dry-run").expect(0).out.splitlines() if line}
    assert (rows["agent"][0], rows["judge"][:3]) == ("2", ["6", "to", "10"])
    assert (gemini.requests, project.runs) == ([], [])


def test_a_role_on_an_openai_compatible_server_gets_only_its_own_key(project, gemini):
    project.env["JUDGE_KEY"] = "judge-key-0123456789"
    server = {"base_url": f"{gemini.url}/v1"}
    project.cases(scenario("case"))
    project.config(
        criteria={FINAL: judged("kind", judge_model="llama", api_key_env="JUDGE_KEY", **server)},
        user_simulator_config={"type": "llm_backed", "model": "qwen", **server},
    )
    project.run().expect(0)
    sent = {each.model: (each.path, each.headers.get("authorization")) for each in gemini.requests[1:]}
    assert sent == {
        "qwen": ("/v1/chat/completions", None),
        "llama": ("/v1/chat/completions", "Bearer judge-key-0123456789"),
    }
    assert KEY not in json.dumps([each.headers for each in gemini.requests[1:]])


def test_the_model_flag_changes_every_role_but_the_agent(project, gemini):
    project.cases(scenario("case"))
    project.config(criteria={FINAL: judged("kind")})
    project.run("--model", "gemini-other").expect(0)
    used = {each.role: each.model for each in gemini.requests}
    assert used == {"agent": "gemini-2.5-flash", "user": "gemini-other", "judge": "gemini-other"}


def test_a_model_from_adks_registry_can_judge(project):
    project.agent("""
        import json
        from google.adk.models import BaseLlm, LLMRegistry, LlmResponse
        from google.genai import types

        class Stern(BaseLlm):
            @classmethod
            def supported_models(cls):
                return ["stern"]

            async def generate_content_async(self, llm_request, stream=False):
                answer = {"steps": [2], "reason": "Stern says no.", "verdict": "no"}
                yield LlmResponse(content=types.ModelContent(json.dumps({"kind": answer})))

        LLMRegistry.register(Stern)
        root_agent = LlmAgent(name="desk", model=MODEL)
    """)
    project.cases(script("case", "Hello."))
    project.config(criteria={FINAL: judged("kind", judge_model="stern")})
    assert "Stern says no." in project.run().expect(1).out


def test_missing_credentials_are_found_before_any_call(project):
    del project.env["GOOGLE_API_KEY"]
    assert "Set GOOGLE_API_KEY" in play(project).expect(2).err


@pytest.mark.parametrize(
    ("model", "thinking", "fix"),
    [
        ("gemini-3-flash", {"thinking_level": "LOW", "thinking_budget": 0}, "Remove one"),
        ("gemini-2.5-flash", {"thinking_level": "LOW"}, "Use thinking_budget"),
        ("gemini-2.5-pro", {"thinking_budget": 0}, "Use -1, or 128 to 32768"),
        ("gemini-2.5-flash-lite", {"thinking_budget": 100}, "Use -1, 0, or 512 to 24576"),
        ("gemini-2.5-flash", {"thinking_budget": 0}, None),
        ("gemini-3-flash", {"thinking_level": "LOW"}, None),
    ],
)
def test_thinking_options_that_the_model_would_refuse_cost_no_request(project, gemini, model, thinking, fix):
    project.cases(script("case", "Hello."))
    options = {"judge_model": model, "judge_model_config": {"thinking_config": thinking}}
    project.config(criteria={FINAL: judged("kind", **options)})
    result = project.run().expect(2 if fix else 0)
    assert (fix or "") in result.err
    assert bool(gemini.requests) == (not fix)


def test_a_key_reaches_nothing_that_is_written(project, gemini):
    numbers = count()
    gemini.agent = lambda request: error(400, f"Bad: {KEY}") if next(numbers) else f"My key is {KEY}."
    flags = "--record", "tape.json", "--json", "out.json", "--print_detailed_results", "--log_level", "debug"
    result = play(project, 2, *flags).expect(3)
    written = [path.read_text() for path in project.folder.rglob("*") if path.is_file() and path.suffix != ".pyc"]
    assert "My key is [redacted by simeval]" in result.out
    assert not [text for text in [result.text, *written] if KEY in text]
