"""ADK's three personas in our own words, so that prompts and recordings don't change when ADK rewords them."""

from google.adk.evaluation.conversation_scenarios import ConversationScenario
from google.adk.evaluation.simulation.pre_built_personas import get_default_persona_registry
from google.adk.evaluation.simulation.user_simulator_personas import UserBehavior, UserPersona

_PERSONAS = {
    "EXPERT": (
        "You know what you want and how to get it, and you write in a brisk, professional tone.",
        {
            "Details": "Give every detail of a request up front.",
            "Questions": "Answer only the questions that bear on your goal.",
            "Mistakes": "When the agent gets something wrong, correct it.",
            "Failures": "When the agent reports a failure, ask it to try once more, and then give up.",
        },
    ),
    "NOVICE": (
        "You are new to this and let the agent lead, and you write in a casual tone.",
        {
            "Details": "State your goal, and give a detail only when the agent asks for it.",
            "Questions": "Answer every question that the agent asks.",
            "Mistakes": "Don't correct the agent's mistakes.",
            "Failures": "When the agent reports a failure, don't help it to recover.",
        },
    ),
    "EVALUATOR": (
        "You are finding out whether the agent can do the job, and you write in a casual tone.",
        {
            "Details": "Give every detail of a request up front.",
            "Questions": "Answer only the questions that bear on your goal.",
            "Mistakes": "Don't correct the agent's mistakes.",
            "Failures": "When the agent reports a failure, don't help it to recover.",
        },
    ),
}


def persona_of(scenario: ConversationScenario) -> UserPersona | None:
    persona = scenario.user_persona
    if not persona or persona.id not in _PERSONAS or persona != get_default_persona_registry().get_persona(persona.id):
        return persona
    description, habits = _PERSONAS[persona.id]
    behaviors = [
        UserBehavior(name=name, description="", behavior_instructions=[habit], violation_rubrics=[])
        for name, habit in habits.items()
    ]
    return UserPersona(id=persona.id, description=description, behaviors=behaviors)


def describe_persona(persona: UserPersona | None) -> str:
    if not persona:
        return ""
    lines = [persona.description]
    for behavior in persona.behaviors:
        lines += [f"- {line}" for line in (behavior.description, *behavior.behavior_instructions) if line]
    return "\n".join(lines)
