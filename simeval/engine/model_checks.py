"""Check that every model and function that a run needs can be had, before any is called."""

import re
from collections.abc import Iterable
from pkgutil import resolve_name

from google.adk.agents.llm_agent import LlmAgent
from google.adk.models.base_llm import BaseLlm

from simeval.core.diagnostics import Place
from simeval.core.errors import SetupError
from simeval.engine.agent import describe_crash
from simeval.engine.inventory import Inventory
from simeval.engine.plan import PlannedCase, Rules
from simeval.engine.reporting import reported_at
from simeval.models.providers import Providers, check_choice, check_llm, resolve

LIVE_ONLY = re.compile(r"gemini.*(-live|native-audio)")


def check_harness_models(cases: list[PlannedCase], providers: Providers, *, scored: bool, credentials: bool) -> None:
    checked = set()
    for planned in cases:
        for role, choice, place in planned.models(scored=scored):
            choice = providers.chosen(choice)
            if (identity := (choice.endpoint, id(choice.generation))) not in checked:
                checked.add(identity)
                with reported_at(
                    place.diagnostics.about("--model") if providers.override and role != "speech" else place
                ):
                    check_choice(choice, credentials=credentials)
    if scored and credentials:
        check_criteria_credentials({planned.rules for planned in cases})


def check_criteria_credentials(all_rules: Iterable[Rules]) -> None:
    for rules in all_rules:
        for name, criterion in rules.criteria.items():
            with reported_at(rules.file.place.at("criteria", name)):
                criterion.check_credentials()


def check_agent_models(inventory: Inventory, all_rules: list[Rules], place: Place, *, credentials: bool) -> None:
    for agent in inventory.llm_agents:
        with reported_at(place):
            llm = model_of(agent)
            if agent is inventory.nodes[0]:  # others may be tools or single steps, which run as text inside a call
                _check_can_connect(agent, llm, all_rules)
            if LIVE_ONLY.search(llm.model):
                for rules in all_rules:
                    if rules.file.sound and not rules.file.config.live_model_config:
                        problem = f"{agent.name} uses {llm.model}, which works only over the Live API."
                        rules.file.place.error(problem, 'Add "live_model_config": {} to the config.')
            check_llm(llm, credentials=credentials)


def _check_can_connect(agent: LlmAgent, llm: BaseLlm, all_rules: list[Rules]) -> None:
    for rules in all_rules if type(llm).connect is BaseLlm.connect else ():
        if rules.file.config.live_model_config:
            rules.file.place.at("live_model_config").error(
                f"{agent.name} uses {llm.model}, which can't hold a Live connection.",
                'Remove this, and set "speech_to_text" in voice_config to test it by ear.',
            )


def model_of(agent: LlmAgent) -> BaseLlm:
    if isinstance(agent.model, str) and agent.model:
        return resolve(agent.model)
    try:
        return agent.canonical_model
    except ValueError as error:  # its parent's model, which is reported there in the same words
        raise SetupError(f"{agent.name} inherits a model that no installed provider serves.") from error


def check_functions(all_rules: list[Rules]) -> None:
    for rules in all_rules:
        config, place = rules.file.config, rules.file.place
        named = {
            ("custom_metrics", name): each.code_config
            for name, each in config.custom_metrics.items()
            if name in config.criteria
        }
        methods = config.multi_run_config.custom_methods.items()
        for keys, code in [
            *named.items(),
            *((("multi_run_config", "custom_methods", n), m.code_config) for n, m in methods),
        ]:
            where, fix = (
                place.at(*keys, "code_config", "name"),
                "Give it as module.function, with the module beside the config or the agent.",
            )
            try:
                if not callable(resolve_name(code.name)):
                    where.error(f"{code.name} is not a function.", fix)
            except Exception as error:  # importing runs the user's code
                where.error(f"Can't import {code.name}: {describe_crash(error)}.", fix)
