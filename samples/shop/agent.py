"""A web shop's assistant, whose back end exists only in simulation.

So that it runs without a key, its default model is not a language model but the few rules in `rules.py`.
Set SHOP_MODEL to any model that ADK knows, such as gemini-2.5-flash, to use that instead.
"""

import os

from google.adk.agents import LlmAgent

from .rules import ShopRules
from .tools import cancel_order, charge, create_order, get_order, search

root_agent = LlmAgent(
    name="shop",
    model=os.environ.get("SHOP_MODEL") or ShopRules(),
    instruction="You help a web shop's customers to find, order, pay for and cancel things. If a tool fails, say so.",
    tools=[search, create_order, get_order, cancel_order, charge],
)
