"""Plain text from the HTML that some services and graphs put in names and comments."""

import html
import re

_TAG = re.compile(r"</?[A-Za-z][A-Za-z0-9]*(\s[^<>]{0,200})?/?>")


def without_tags(text: str) -> str:
    return " ".join(html.unescape(_TAG.sub("", text)).split())
