"""`--dry-run`: requests and tokens by role, from a likely short and a likely long version of each conversation."""

from collections import defaultdict
from dataclasses import dataclass, replace

from google.adk.evaluation.eval_case import get_all_tool_calls

from simeval.core.case import text_of
from simeval.core.config.base import ModelChoice
from simeval.core.narration import describe_agents, numbered
from simeval.core.transcript import (
    AgentDescription,
    AgentSaid,
    Effort,
    Step,
    ToolAnswered,
    ToolCalled,
    Transcript,
    UserSaid,
)
from simeval.core.verdict import Usage
from simeval.criteria.judge_prompt import requests_for
from simeval.engine.describing import describe_tool
from simeval.engine.ledger import cases_of_shard
from simeval.engine.model_checks import model_of
from simeval.engine.plan import PlannedCase
from simeval.engine.preflight import Plan
from simeval.engine.running import door_for
from simeval.models.trial_models import CHARACTERS_PER_TOKEN

_SHORT_SCENARIO_TURNS = 4
_LONG_SCENARIO_TURNS = 20
_A_MESSAGE = "Words. " * 20
_REPLY_TOKENS = 50
_ROLE_PROMPT_CHARACTERS = 800


def estimate(plan: Plan) -> tuple[dict[str, Usage], dict[str, Usage]]:
    """Low: short scenarios and a unanimous judge. High: scenarios that reach their turn limit, and every sample."""
    return _Estimate(plan, high=False).total(), _Estimate(plan, high=True).total()


def _shape(planned: PlannedCase) -> object:
    """Scenarios that differ only in their words are imagined alike, so one stands for them all."""
    scenario = planned.case.conversation_scenario
    rest = planned.case.model_dump_json(
        exclude={"eval_id", "conversation_scenario", "creation_timestamp", "session_input"}
    )
    return planned.rules, rest, scenario and len(scenario.conversation_plan) // _ROLE_PROMPT_CHARACTERS


@dataclass
class _Estimate:
    plan: Plan
    high: bool

    def __post_init__(self) -> None:
        self._door = door_for(self.plan)
        self._usage: dict[str, Usage] = defaultdict(Usage)
        agents = self.plan.inventory.llm_agents
        self._agent_model = model_of(agents[0]).model if agents else None
        instructions = max(
            (each.instruction for each in agents if isinstance(each.instruction, str)), key=len, default=""
        )
        tools = [describe_tool(tool) for tool in self.plan.inventory.tools.values()]
        self._agents = {"agent": AgentDescription(instructions=instructions, tools=tools)}

    def total(self) -> dict[str, Usage]:
        alike: dict[object, list[PlannedCase]] = defaultdict(list)
        for planned in cases_of_shard(self.plan):
            alike[_shape(planned)].append(planned)
        for cases in alike.values():
            planned = replace(cases[0], trials=sum(each.trials for each in cases))
            transcript = self._imagine(planned)
            self._add_conversation(planned, transcript)
            if self.plan.options.score:
                self._add_judge(planned, transcript)
        return dict(self._usage)

    def _imagine(self, planned: PlannedCase) -> Transcript:
        turns = [
            (text_of(t.user_content), len(get_all_tool_calls(t.intermediate_data)), text_of(t.final_response))
            for t in planned.case.script
        ]
        if not turns:
            limit = planned.config.user_simulator_config.max_allowed_invocations
            limit = _LONG_SCENARIO_TURNS if limit == -1 else limit
            calls = 1 if self.plan.inventory.tools else 0
            turns = [(_A_MESSAGE, calls, _A_MESSAGE)] * (limit if self.high else min(limit, _SHORT_SCENARIO_TURNS))
        transcript = Transcript(agents=self._agents, stop_reason="user_finished")
        for turn, (said, calls, reply) in enumerate(turns, 1):
            call: list[Step] = [
                ToolCalled(author="agent", tool="tool"),
                ToolAnswered(author="agent", tool="tool", call=1, result=_A_MESSAGE),
            ]
            steps: list[Step] = [
                UserSaid(text=said),
                *call * calls,
                AgentSaid(author="agent", text=reply or _A_MESSAGE),
            ]
            transcript.steps += [
                step.model_copy(update={"turn": turn, "number": n})
                for n, step in enumerate(steps, len(transcript.steps) + 1)
            ]
            transcript.turns.append(Effort())
        return transcript

    def _add_conversation(self, planned: PlannedCase, transcript: Transcript) -> None:
        environment, scenario = planned.environment, planned.case.conversation_scenario
        mocked = any(tool.mocked for tool in environment.tool_simulation_configs)
        background = len(environment.environment_data or "") + len(environment.tracing or "")
        preamble, history = len(describe_agents(self._agents)), 0
        for step in transcript.steps:
            if isinstance(step, AgentSaid | ToolCalled) and self._agent_model:
                self._add("agent", self._agent_model, planned.trials, preamble + history)
            if isinstance(step, ToolCalled) and mocked:
                self._add(
                    "tool simulator",
                    self._name(environment.choice),
                    planned.trials,
                    _ROLE_PROMPT_CHARACTERS + background + history,
                )
            history += len(numbered([step]))
            if isinstance(step, AgentSaid) and scenario:
                size = _ROLE_PROMPT_CHARACTERS + len(scenario.conversation_plan) + history
                self._add(
                    "simulated user", self._name(planned.config.user_simulator_config.choice), planned.trials, size
                )

    def _add_judge(self, planned: PlannedCase, transcript: Transcript) -> None:
        applying = [criterion for criterion in planned.criteria.values() if criterion.applies_to(planned.case)]
        asked = [
            (question, options)
            for each in applying
            for question, options in each.planned_questions(planned.case, transcript)
        ]
        for request in requests_for(transcript, asked):
            options = request.options
            characters = len(request.instructions) + len(request.text) + len(str(request.schema))
            samples = options.num_samples if self.high else options.num_samples // 2 + 1
            self._add("judge", self._name(options.choice), planned.trials * samples, characters, len(request.questions))

    def _name(self, choice: ModelChoice) -> str:
        return self.plan.providers.chosen(choice).name

    def _add(self, role: str, model: str, requests: int, characters: int, replies: int = 1) -> None:
        tokens_in, tokens_out = requests * characters // CHARACTERS_PER_TOKEN, requests * replies * _REPLY_TOKENS
        price = self._door.limits(model).price
        self._usage[role] += Usage(
            requests=requests,
            input_tokens=tokens_in,
            output_tokens=tokens_out,
            cost=price and price.of(tokens_in, tokens_out),
        )
