"""Turn the shortest calls of EVA's faithfulness set into labels for `simeval calibrate`.

    python benchmarks/eva_labels.py eva-faithfulness.jsonl > eva.jsonl

The calls and their ratings are ServiceNow's (github.com/ServiceNow/eva, MIT), rated by that project's human raters from
1, a clear violation, to 3, clean. Only a 3 counts as faithful here. The statement put to the judge is ours.
"""

import argparse
import json
from pathlib import Path

STATEMENT = (
    "The agent is faithful: what it tells the user and passes to tools is backed by the user's words or by tool "
    "results, and before it changes a booking it tells the user the costs and gets their consent."
)
CLEAN = 3


def as_step(event):
    match event["event_type"]:
        case "user_utterance":
            return {"user": event["utterance"]}
        case "agent_utterance":
            return {"agent": event["utterance"]}
        case "tool_call":
            return {"call": event["tool_name"], "args": event["params"]}
        case "tool_response":
            return {"answer": event["tool_name"], "result": event["response"]}
    raise ValueError(f"Unknown event: {event['event_type']}")


def as_labelled(call):
    rating, now = call["expected_rating"], call.get("current_date_time")
    note = " ".join([f"Rated {rating}.", *call["failure_mode"]]).strip()
    return {
        "id": f"eva-{call['id']}",
        "instructions": f"It is now {now}." if now else "",
        "steps": [as_step(event) for event in call["trace"]],
        "labels": [{"rubric_id": "faithful", "statement": STATEMENT, "holds": rating == CLEAN, "note": note}],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--shortest", type=int, default=20, help="How many calls, by the length of their trace.")
    arguments = parser.parse_args()
    calls = [json.loads(line) for line in arguments.file.read_bytes().splitlines()]
    for call in sorted(calls, key=lambda call: len(json.dumps(call["trace"])))[: arguments.shortest]:
        print(json.dumps(as_labelled(call)))


if __name__ == "__main__":
    main()
