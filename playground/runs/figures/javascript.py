"""What JavaScript would change as it reads JSON is written as text."""

import json
from typing import Any

LARGEST_EXACT = 2**53 - 1


def for_javascript(value: Any) -> Any:
    """Whole numbers that a JavaScript number would round, which only seeds can be, become strings of digits.

    A request's JSON Schema becomes text, since JavaScript would also round its numbers and reorder keys such as "2".
    """
    if isinstance(value, dict):
        if isinstance(value.get("json_schema"), dict) and isinstance(value.get("kind"), str):
            value = value | {"json_schema": json.dumps(value["json_schema"], ensure_ascii=False, indent=2)}
        return {key: for_javascript(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(for_javascript, value))
    return str(value) if isinstance(value, int) and value > LARGEST_EXACT else value
