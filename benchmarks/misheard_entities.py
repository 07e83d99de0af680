"""Measure how often `key_entities` agrees with people about whether an entity was transcribed correctly.

    python benchmarks/misheard_entities.py PATH

PATH is the key_entity_transcription set of ServiceNow/eva as JSON lines, one call a line. The rules were developed on
the even rows (counting from 0), so the odd rows are the fair test.
"""

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simeval.criteria.hearing import Entity, key_entities
from simeval.criteria.spoken_forms import spoken_words


@dataclass(frozen=True)
class Comparison:
    people_say_survived: bool
    found: list[Entity]

    @property
    def agrees(self) -> bool:
        """An entity that was not found raises no alarm, so it counts as called survived."""
        return all(entity.survived for entity in self.found) == self.people_say_survived


def compare(call: Any) -> Iterator[Comparison]:
    said, heard = dict(enumerate(call["user_tts"])), dict(enumerate(call["transcription"]))
    for turn in call["labels"]:
        entities = key_entities(said.get(turn["turn_id"], ""), heard.get(turn["turn_id"], ""))
        for label in turn["entities"]:
            yield Comparison(label["correct"], entities_meant(label["value"], entities))


def entities_meant(value: str, entities: list[Entity]) -> list[Entity]:
    """People draw an entity's edges freely, so a label with no exact match takes those that hold it or are in it."""
    label = sound(value)
    exact = [entity for entity in entities if sound(entity.text) == label]
    return exact or [entity for entity in entities if sound(entity.text) in label or label in sound(entity.text)]


def sound(text: str) -> str:
    return "".join(word.text for word in spoken_words(text))


def share(outcomes: list[bool]) -> str:
    return f"{sum(outcomes)}/{len(outcomes)} = {sum(outcomes) / max(len(outcomes), 1):.1%}"


def main(path: Path) -> None:
    calls = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    for title, rows in {"even rows": calls[::2], "odd rows": calls[1::2], "all rows": calls}.items():
        labels = [comparison for call in rows for comparison in compare(call)]
        print(title)
        print("  agreement             ", share([each.agrees for each in labels]))
        print('  always "survived"     ', share([each.people_say_survived for each in labels]))
        print("  recall on misheard    ", share([each.agrees for each in labels if not each.people_say_survived]))
        print("  false alarms          ", share([not each.agrees for each in labels if each.people_say_survived]))
        print("  labelled entity found ", share([bool(each.found) for each in labels]))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
