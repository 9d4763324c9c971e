"""Reading the arguments of a tool call as models write them."""

import json


def parse_arguments(text: str) -> dict[str, object] | None:
    """None if they are not a JSON object. Raw line breaks and trailing debris are forgiven."""
    try:
        parsed = json.JSONDecoder(strict=False).raw_decode(text.strip() or "{}")[0]
    except (ValueError, RecursionError):
        return None
    return parsed if isinstance(parsed, dict) else None
