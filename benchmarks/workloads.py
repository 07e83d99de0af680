"""The suites that the benchmarks run, in the form that both simeval and `adk eval` read."""

import json
import shutil
from pathlib import Path

EVALSET = "desk/suite.evalset.json"
_RUBRIC_CRITERIA = [
    "rubric_based_final_response_quality_v1",
    "rubric_based_tool_use_quality_v1",
    "rubric_based_multi_turn_trajectory_quality_v1",
]


def scripts(count: int, turns: int = 2) -> list[dict]:
    def turn(order: str) -> dict:
        return {
            "user_content": {"role": "user", "parts": [{"text": f"Where is order {order}?"}]},
            "final_response": {"role": "model", "parts": [{"text": f"Order {order} has been shipped."}]},
            "intermediate_data": {"tool_uses": [{"name": "look_up", "args": {"order": order}}]},
        }

    return [
        {"eval_id": f"case_{case}", "conversation": [turn(f"{case}-{number + 1}") for number in range(turns)]}
        for case in range(count)
    ]


def scenarios(count: int) -> list[dict]:
    plan = "Ask about each of your orders in turn, and stop after the last."
    return [
        {
            "eval_id": f"case_{case}",
            "conversation_scenario": {"starting_prompt": f"Where is order {case}-1?", "conversation_plan": plan},
        }
        for case in range(count)
    ]


def rubric_config(*, samples: int = 5, parallelism_limit: int | None = None, threshold: float = 0.5) -> dict:
    """The three rubric criteria, with three rubrics each."""
    judge = {"judge_model": "gemini-2.5-flash", "num_samples": samples}
    judge |= {"parallelism_limit": parallelism_limit} if parallelism_limit else {}

    def rubric(number: int) -> dict:
        statement = f"Statement {number} holds: what the agent says about an order agrees with its tool."
        return {"rubric_id": f"rubric_{number}", "rubric_content": {"text_property": statement}}

    return {
        "criteria": {
            name: {
                "threshold": threshold,
                "judge_model_options": judge,
                "rubrics": [rubric(3 * i + n) for n in range(3)],
            }
            for i, name in enumerate(_RUBRIC_CRITERIA)
        }
    }


def write_project(folder: Path, cases: list[dict], config: dict | None = None) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(Path(__file__).with_name("desk"), folder / "desk")
    (folder / EVALSET).write_text(json.dumps({"eval_set_id": "suite", "eval_cases": cases}))
    if config:
        (folder / "desk/test_config.json").write_text(json.dumps(config))
    return folder
