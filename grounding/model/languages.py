"""The reader's languages, and the order in which they choose among a thing's labels."""

import re
from dataclasses import dataclass

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line

DEFAULT_LANGUAGE = "en"
_TAG = re.compile(r"[a-z]{2,8}(-[a-z0-9]{1,8})*")
# `mul` is Wikibase's tag for a label that is the same in every language.
_NEUTRAL = ("mul", "")


@dataclass(frozen=True)
class Languages:
    """Tags in lower case, best first. After them come `mul` and no tag, then English, then any other."""

    tags: tuple[str, ...] = (DEFAULT_LANGUAGE,)

    @classmethod
    def parse(cls, text: str) -> "Languages":
        """Parses a language tag, or several with commas between."""
        tags = tuple(dict.fromkeys(t.strip().lstrip("@").lower().replace("_", "-") for t in text.split(",")))
        if not all(map(_TAG.fullmatch, tags)):
            raise BadInput(
                f"“{one_line(text, 40)}” is not a language tag. Give one such as de or pt-BR, "
                "or several, as in de,fr."
            )
        return cls(tags)

    def __str__(self) -> str:
        return ",".join(self.tags)

    def file_name(self, name: str) -> str:
        """The name of a cache file for these languages, as summaries and indexes hold labels."""
        return name if self == Languages() else f"{str(self)[:100]}-{name}"

    @property
    def ranges(self) -> tuple[str, ...]:
        """The languages to try, without their regions, in order. The empty one is text with no tag."""
        return tuple(dict.fromkeys([*(tag.partition("-")[0] for tag in self.tags), *_NEUTRAL, "en"]))

    @property
    def wikibase_tags(self) -> tuple[str, ...]:
        """The exact tags under which to look a Wikibase's names up, best first."""
        return tuple(dict.fromkeys([self.tags[0], "mul", *self.tags, *filter(None, self.ranges)]))

    def rank(self, tag: str) -> int:
        """A tag's rank, lowest best. Within a language: the tag as asked for, then no region, then others."""
        tag, ranges = tag.lower(), self.ranges
        language = tag.partition("-")[0]
        if language not in ranges:
            return 3 * len(ranges)
        return 3 * ranges.index(language) + (0 if tag in self.tags else 1 if tag == language else 2)

    def order(self, tag: str, property_rank: int) -> tuple[int, int, int, str]:
        """A sort key among the values of several properties: the language decides, and then the property.

        Text with no tag is most often English, so to a reader of English its property decides.
        """
        ranges, language = self.ranges, tag.lower().partition("-")[0]
        if not language and ranges[ranges.index("mul") - 1] == "en":
            language = "en"
        tier = ranges.index(language) if language in ranges else len(ranges)
        return tier, property_rank, self.rank(tag), tag

    def condition(self, variable: str) -> str:
        """A SPARQL expression that holds if the text is in one of `ranges`."""
        return " || ".join(
            f'LANGMATCHES(LANG(?{variable}), "{language}")' if language else f'LANG(?{variable}) = ""'
            for language in self.ranges
        )
