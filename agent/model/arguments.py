"""Reading the arguments of a tool call as models write them."""

import json
import re


def parse_arguments(text: str) -> dict[str, object] | None:
    """None if they are no JSON object. Raw line breaks, lone backslashes and trailing debris are forgiven."""
    text = re.sub(r'\\["\\/bfnrtu]|(\\)', lambda found: "\\\\" if found[1] else found[0], text)
    try:
        parsed = json.JSONDecoder(strict=False).raw_decode(text.strip() or "{}")[0]
    except (ValueError, RecursionError):
        return None
    return parsed if isinstance(parsed, dict) else None
