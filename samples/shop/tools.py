"""The shop's tools. Their bodies would call its servers, so the config simulates every one."""

import os
from typing import Any, Literal

import httpx
from pydantic import BaseModel


class Order(BaseModel):
    order_id: str
    item: str
    status: Literal["open", "cancelled"]


def search(query: str) -> dict[str, Any]:
    """Find products by name."""
    return _post("search", query=query)


def create_order(item: str) -> Order:
    """Place a new order for one item. It gets a new order_id, and its status is open."""
    return Order(**_post("orders/create", item=item))


def get_order(order_id: str) -> Order:
    """Look up an order as it now stands."""
    return Order(**_post("orders/get", order_id=order_id))


def cancel_order(order_id: str) -> Order:
    """Cancel an order. Its status becomes cancelled."""
    return Order(**_post("orders/cancel", order_id=order_id))


def charge(account: str) -> dict[str, Any]:
    """Take what an account owes."""
    return _post("charge", account=account)


def _post(path: str, **body: str) -> dict[str, Any]:
    return httpx.post(f"{os.environ['SHOP_URL']}/{path}", json=body).raise_for_status().json()
