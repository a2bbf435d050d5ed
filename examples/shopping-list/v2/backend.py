"""The page needs no operations. The backend is here for the migration."""

from collections import Counter
from typing import Any

operations: dict[str, Any] = {}


def to_schema_2(old: dict[str, Any]) -> dict[str, Any]:
    """Turns repeated lines into quantities. An app that was opened but never used holds `{}`."""
    quantities = Counter(old.get("items", []))
    return {**old, "items": [{"name": name, "quantity": quantity} for name, quantity in quantities.items()]}
