"""Checking the field tags of an Entrez query. NCBI drops a tag that it does not know, and searches on."""

import re
from contextlib import suppress
from difflib import get_close_matches

from grounding.errors import BadInput, SourceError
from grounding.resolvers.client import fetch
from grounding.resolvers.definitions import Resolver
from grounding.resolvers.replies import Page
from grounding.text import one_line

_TAG = re.compile(r"\[([^\[\]:]*)(?::[^\[\]]*)?\]")
_NOT_FOUND = "fieldsnotfound: "


def require_well_formed(query: str) -> None:
    bare = _TAG.sub("", re.sub(r'"[^"]*"', "", query))
    if re.search(r'["\[\]]', bare) or bare.count("(") != bare.count(")"):
        raise BadInput(
            "The query has an unclosed quote or bracket. Write a tag after its word: BRCA1[Gene Name]."
        )


async def remarks_on_tags(fields_of: Resolver, query: str, page: Page) -> list[str]:
    """Raises BadInput if the service refused a tag, as its hits would then answer another question."""
    tags = [tag.strip() for tag in _TAG.findall(query)]
    if not tags:
        return ["No word has a field tag, so every field was searched."] if " " in query.strip() else []
    refused = [text.removeprefix(_NOT_FOUND) for text in page.warnings if text.startswith(_NOT_FOUND)]
    names: dict[str, str] = {}
    with suppress(SourceError):
        fields = (await fetch(fields_of, "", fields_of.page_size)).matches
        names = {
            name.lower(): field.label or field.id for field in fields for name in (field.id, field.label)
        }

    def about(tag: str) -> str:
        close = dict.fromkeys(names[name] for name in get_close_matches(tag.lower(), names, 3, 0.5))
        advice = f" Try {' or '.join(f'[{name}]' for name in close)}." if close else ""
        return f"[{one_line(tag, 40)}] is not a listed field of {fields_of.scope}.{advice}"

    if refused:
        known = (
            f" Its fields are: {one_line(', '.join(dict.fromkeys(names.values())), 900)}." if names else ""
        )
        raise BadInput(" ".join(map(about, refused)) + known)
    # The list lacks some short forms that work, so these are only doubts.
    return [about(tag) for tag in dict.fromkeys(tags) if names and tag.lower() not in names]
