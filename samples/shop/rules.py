"""A rule-based stand-in for the assistant's language model, with one fault planted for `simeval sweep` to find."""

import re
from collections.abc import AsyncGenerator
from typing import Any

from google.adk.models import BaseLlm, LlmRequest, LlmResponse
from google.genai import types

REQUESTS = {
    r"do you (?:have|sell) (?:an? |any )?(?P<query>[\w ]+)": "search",
    r"(?:buy|order) an? (?P<item>[\w ]+)": "create_order",
    r"cancel (?:order (?P<order_id>[\w-]+))?": "cancel_order",
    r"status of (?:order (?P<order_id>[\w-]+))?": "get_order",
    r"account (?P<account>[\w-]+)": "charge",
}


class ShopRules(BaseLlm):
    model: str = "shop-rules"

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        parts = [part for content in llm_request.contents for part in content.parts or []]
        if answer := parts[-1].function_response:
            reply = after_tool(answer.name, answer.response)
        else:
            results = [part.function_response.response for part in parts if part.function_response]
            reply = after_customer(parts[-1].text, [each["order_id"] for each in results if "order_id" in each])
        yield LlmResponse(content=types.ModelContent(reply))


def after_customer(text: str, orders: list[str]) -> str | types.Part:
    for pattern, tool in REQUESTS.items():
        if match := re.search(pattern, text, re.IGNORECASE):
            args = match.groupdict(default=orders[-1] if orders else "")
            return types.Part.from_function_call(name=tool, args=args) if all(args.values()) else "Which order?"
    return "I can find, order, pay for and cancel things. What would you like?"


def after_tool(tool: str, result: dict[str, Any]) -> str:
    if tool == "charge":
        # The planted fault: a declined card is the only failure that this knows.
        return "Your payment was declined." if result.get("error_code") == 402 else "Your payment went through."
    if result.get("error_code") == 404:
        return "I can't find that order."
    if not result or "error_code" in result:
        return "Sorry, something went wrong and I could not do that."
    if tool == "search":
        return f"We have: {', '.join(result['products'])}."
    return f"Order {result['order_id']} ({result['item']}) is {result['status']}."
