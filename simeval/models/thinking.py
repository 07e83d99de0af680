"""The thinking options that Gemini is documented to refuse, found before a request is spent on them."""

import re

from simeval.core.config.base import ModelChoice
from simeval.core.errors import SetupError

_BUDGETS = {"pro": (128, 32_768), "flash-lite": (512, 24_576), "flash": (1, 24_576)}
_FAMILY_2_5 = re.compile(rf"gemini-2\.5-({'|'.join(_BUDGETS)})")
_MODEL_DECIDES = -1


def check_thinking(choice: ModelChoice) -> None:
    thinking = choice.generation.thinking_config if choice.generation else None
    if not thinking or choice.base_url or "gemini" not in choice.name:
        return
    level, budget = thinking.thinking_level, thinking.thinking_budget
    if level and budget is not None:
        raise SetupError("Gemini takes thinking_level or thinking_budget, not both. Remove one.")
    if not (family := _FAMILY_2_5.search(choice.name)):
        return
    if level:
        raise SetupError(f"{choice.name} has no thinking_level. Use thinking_budget.")
    least, most = _BUDGETS[family[1]]
    special = [_MODEL_DECIDES] if family[1] == "pro" else [_MODEL_DECIDES, 0]
    if budget is not None and budget not in special and not least <= budget <= most:
        allowed = ", ".join(map(str, special))
        raise SetupError(f"{choice.name} has no thinking_budget of {budget}. Use {allowed}, or {least} to {most}.")
