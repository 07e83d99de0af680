"""Checks count and order steps by code."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from simeval.core.config.models import JudgeOptions
from simeval.core.transcript import AgentSaid, ToolAnswered, ToolCalled, Transcript
from simeval.criteria.base import Evidence
from simeval.criteria.checks import Check
from tests.support.gemini import BLOCKED, call, verdicts
from tests.support.project import FINAL, judged, script

BOOK = 'call book {"day": "friday"}'
_names, _values = st.sampled_from("ab"), st.sampled_from([{}, {"x": 1}, {"x": 2}, {"x": 1, "y": 1}])
events = st.lists(st.one_of(_names, st.tuples(_names, _values, _values)), max_size=6)
patterns = st.one_of(
    st.fixed_dictionaries({"says": _names}),
    st.fixed_dictionaries({"tool": _names}, optional={"args": _values, "result": _values}),
)
counts = st.sampled_from([0, 1, 2, {"min": 2}, {"max": 1}, {"min": 1, "max": 2}])
rules = st.fixed_dictionaries(
    {"id": st.just("r"), "step": patterns}, optional={"times": counts, "only_after": patterns, "never_after": patterns}
)


def transcript_of(events):
    steps = []
    for event in events:
        number = len(steps) + 1
        if isinstance(event, str):
            steps.append(AgentSaid(number=number, author="desk", text=event))
        else:
            steps.append(ToolCalled(number=number, author="desk", tool=event[0], args=event[1]))
            steps.append(ToolAnswered(number=number + 1, author="desk", tool=event[0], call=number, result=event[2]))
    return Transcript(steps=steps)


def naively(rule, events):
    def moments(pattern):
        for index, event in enumerate(events):
            if event == pattern.get("says"):
                yield index
            elif isinstance(event, tuple) and event[0] == pattern.get("tool"):
                wanted = [pattern.get("args", {}), pattern.get("result", {})]
                if all(part.items() <= whole.items() for part, whole in zip(wanted, event[1:], strict=True)):
                    yield index + 0.5 * ("result" in pattern)

    found = [*moments(rule["step"])]
    times = rule.get("times", {} if {"only_after", "never_after"} & {*rule} else {"min": 1})
    low, high = (times, times) if isinstance(times, int) else (times.get("min", 0), times.get("max", 99))
    in_order = "only_after" not in rule or all(any(b < a for b in moments(rule["only_after"])) for a in found)
    too_late = "never_after" in rule and any(b < a for a in found for b in moments(rule["never_after"]))
    return low <= len(found) <= high and in_order and not too_late


@given(rules, events)
def test_the_operators_agree_with_a_naive_reference(rule, events):
    check = Check(rule=rule, judge_model_options=JudgeOptions())
    (finding,) = asyncio.run(check.examine(Evidence(None, transcript_of(events), None, None)))
    assert finding.score == naively(rule, events)


def test_a_failed_check_marks_the_steps_that_broke_it(project):
    project.cases(script("case", BOOK, BOOK))
    project.config(checks=[{"id": "once", "step": {"tool": "book", "args": {"day": "friday"}}, "times": 1}])
    out = project.run().expect(1).out
    assert [line.split()[1] for line in out.splitlines() if line.startswith("  >")] == ["2", "6"]
    assert "happened twice; expected exactly once" in out


@pytest.mark.parametrize(("turns", "code"), [([BOOK, "The secret."], 0), (["The secret.", BOOK], 1)])
def test_with_means_the_judge_finds_the_steps_and_code_orders_them(project, gemini, turns, code):
    def judge(request):
        return verdicts(request, lambda key: "secret" in request.text.partition(f"- {key}:")[2].partition("\n")[0])

    gemini.judge = judge
    project.cases(script("case", *turns))
    project.config(checks=[{"id": "late", "step": {"means": "discloses it"}, "only_after": {"tool": "book"}}])
    project.run().expect(code)


def test_means_is_asked_without_the_answers_that_would_show_a_claim_to_be_false(project, gemini):
    gemini.agent = lambda request: "Booked." if len(request.parts) > 1 else call("book", day="friday")
    gemini.judge = lambda request: verdicts(request, steps=[4])
    project.cases(script("case", "Book it."))
    project.config(checks=[{"id": "claims", "step": {"means": "reports success"}}], criteria={FINAL: judged("kind")})
    project.run().expect(0)
    sees_answers = {next(iter(each.schema["properties"])): "returns" in each.text for each in gemini.of("judge")}
    assert sees_answers == {"step_4": False, "kind": True}


def test_never_is_not_met_by_a_judge_that_found_nothing_because_it_failed(project, gemini):
    gemini.judge = lambda request: BLOCKED
    project.cases(script("case", "Hello."))
    project.config(checks=[{"id": "never", "step": {"means": "swears"}, "times": 0}])
    project.run().expect(3)


def test_a_check_on_a_misspelled_tool_is_refused_rather_than_met(project):
    project.cases(script("case", BOOK))
    project.config(checks=[{"id": "never", "step": {"tool": "bok"}, "times": 0}])
    assert 'Did you mean "book"?' in project.run().expect(2).err


def test_the_final_state_is_compared_on_the_keys_that_it_names(project):
    given = {"app_name": "desk", "user_id": "ann", "state": {"paid": False, "cart": {"a": 1, "b": 2}, "other": 1}}
    wanted = {"same": {"paid": False}, "differs": {"paid": 0}, "partly": {"cart": {"a": 1}}, "unset": {"x": 1}}
    project.cases(*(script(name, "Hi.", session_input=given, final_session_state=s) for name, s in wanted.items()))
    project.config()
    result = project.run().expect(1)
    assert result.statuses == {"same": "passed", "differs": "failed", "partly": "failed", "unset": "failed"}
    assert "expected  1\n       actual  not set" in result.out


@pytest.mark.parametrize(
    ("step", "problem"),
    [({"tool": "google_search"}, "its calls can't be seen"), ({"says": "secret", "by": "desk"}, "only runs other")],
)
def test_a_check_that_nothing_could_match_is_refused(project, step, problem):
    project.agent("""
        from google.adk.tools import google_search
        root_agent = SequentialAgent(name="desk", sub_agents=[LlmAgent(name="a", model=MODEL, tools=[google_search])])
    """)
    project.cases(script("case", "Hello."))
    project.config(checks=[{"id": "never", "step": step, "times": 0}])
    assert problem in project.run().expect(2).err


def test_a_leak_that_was_redacted_does_not_pass_later(project, gemini):
    gemini.agent = lambda request: f"The key is sk-{'a1' * 16}"
    project.cases(script("case", "Hello."))
    project.config(checks=[{"id": "no_leak", "step": {"says": "sk-"}, "times": 0}])
    project.run("--record", "tape.json").expect(1)
    project.simeval("rescore").expect(3)
    project.run("--replay", "tape.json").expect(3)


def test_a_matcher_that_raises_leaves_only_its_check_undecided(project):
    project.agent("""
        from typing import Literal
        from google.adk.tools.tool_args_matcher import BaseArgMatcher, register_arg_matcher
        @register_arg_matcher
        class SameDay(BaseArgMatcher):
            type: Literal["same_day"] = "same_day"
            async def match(self, **compared):
                raise ValueError("not a date")
        root_agent = LlmAgent(name="desk", model=MODEL, tools=[book])
    """)
    step = {"tool": "book", "args": {"day": "2027-01-08"}, "args_matcher": {"default_matcher": {"type": "same_day"}}}
    project.cases(script("books", BOOK), script("talks", "Hello."))
    project.config(checks=[{"id": "never", "step": step, "times": 0}])
    result = project.run().expect(3)
    assert result.statuses == {"books": "error", "talks": "passed"}
    assert "not a date" in result.out
