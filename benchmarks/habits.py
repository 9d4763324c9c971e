"""More ways to break a query: the habits of people and models who know other languages and vocabularies."""

import re
from collections.abc import Iterator

from benchmarks.mutations import Mutator
from triplescope.grounding.common.matching import words
from triplescope.grounding.common.text import local_name, split_iri
from triplescope.grounding.sparql.tree import Edit, edited


class Habits(Mutator):
    def _rewritten(self, pattern: str, replacement: str) -> Iterator[str]:
        for match in re.finditer(pattern, self.text):
            yield edited(self.text, [Edit(*match.span(), match.expand(replacement))])

    def namespace_cut_short(self) -> Iterator[str]:
        return self._rewritten(r"(PREFIX\s+\S*\s*<[^>]*)[/#]>", r"\1>")

    def hash_for_slash(self) -> Iterator[str]:
        yield from self._rewritten(r"(PREFIX\s+\S*\s*<[^>]*)/>", r"\1#>")
        yield from self._rewritten(r"(PREFIX\s+\S*\s*<[^>]*)#>", r"\1/>")

    def familiar_vocabulary(self) -> Iterator[str]:
        for link in self._plain:
            yield self._with(link.predicate, f"<http://schema.org/{local_name(link.predicate.iri)}>")

    def other_name_style(self) -> Iterator[str]:
        def restyled(name: str) -> str:
            parts = words(name)
            return "".join(map(str.title, parts)) if "_" in name else "_".join(parts)

        return self._renamed([*self._classes, *(link.predicate for link in self._plain)], restyled)

    def label_as_name(self) -> Iterator[str]:
        for node in (*self._classes, *(link.predicate for link in self._plain)):
            if label := words(self._labels.get(node.iri, "")):
                name = label[0] + "".join(map(str.title, label[1:]))
                yield self._with(node, f"<{split_iri(node.iri)[0]}{name}>")

    def invented_inverse(self) -> Iterator[str]:
        for link in (k for k in self._plain if ";" not in self._parsed.text_of(k.triple)):
            namespace, name = split_iri(link.predicate.iri)
            if found := re.fullmatch(r"has(\w+)|(?:is)?(\w+)Of", name):
                turned = f"is{found[1]}Of" if found[1] else f"has{found[2][0].upper()}{found[2][1:]}"
                ends = map(self._parsed.text_of, (link.object, link.subject))
                yield self._with(link.triple, f" <{namespace}{turned}> ".join(ends))

    def name_in_brackets(self) -> Iterator[str]:
        named = (node for node in self._nodes if node.op == "iri" and len(node.name) > 1)
        return (self._with(node, f"<{self._parsed.text_of(node)}>") for node in named)

    def iri_without_brackets(self) -> Iterator[str]:
        return (self._with(node, node.iri) for node in (*self._classes, *self._entities))

    def turtle_prefix(self) -> Iterator[str]:
        yield re.sub(r"PREFIX(\s+\S*\s*<[^>]*>)", r"@prefix\1 .", self.text)

    def prose_around(self) -> Iterator[str]:
        yield f"The following query answers the question:\n\n{self.text}"
        yield f"{self.text}\n\nThis returns the rows that you asked for."
        yield f"Sure.\n```sparql\n{self.text}\n```\nIt should work."

    def foreign_comment(self) -> Iterator[str]:
        return self._rewritten(r"\{", "{ " + self._chance.choice(["//", "--"]) + " the main part\n")

    def other_quotes(self) -> Iterator[str]:
        for node, text in self._strings:
            yield from (self._with(node, form.format(text)) for form in ("“{}”", "{}"))

    def variable_without_mark(self) -> Iterator[str]:
        return (self._with(node, node.name) for node in self._nodes if node.op == "var")

    def sql_operator(self) -> Iterator[str]:
        for ours, theirs in (("&&", " AND "), (r"\|\|", " OR "), ("!=", "<>"), (r"(?<= )=(?= )", "==")):
            yield from self._rewritten(ours, theirs)

    def sql_punctuation(self) -> Iterator[str]:
        yield self.text.rstrip() + ";"
        yield from self._rewritten(r"(?i)(SELECT\s+(?:DISTINCT\s+)?\?\w+)(\s+[?(])", r"\1,\2")

    def sql_ordering(self) -> Iterator[str]:
        return self._rewritten(r"(?i)\b(DESC|ASC)\s*\((\?\w+)\)", r"\2 \1")

    def condition_without_brackets(self) -> Iterator[str]:
        return self._rewritten(r"(?i)\b(FILTER|HAVING)\s*\(([^()]*)\)", r"\1 \2")

    def filter_outside(self) -> Iterator[str]:
        if (query := self._parsed.query) and (where := query.where):
            for node in (node for node in where.args if node.op == "FILTER"):
                moved = Edit(where.end, where.end, f" {self._parsed.text_of(node)}")
                end = node.end + len(re.match(r"\s*\.?", self.text[node.end :])[0])
                yield edited(self.text, [Edit(node.start, end, " "), moved])

    def modifier_inside(self) -> Iterator[str]:
        if (query := self._parsed.query) and query.where and self.text[query.where.end :].strip():
            yield f"{self.text[: query.where.end - 1]} {self.text[query.where.end :]} }}"

    def missing_group_by(self) -> Iterator[str]:
        return self._rewritten(r"(?i)GROUP BY(\s+\?\w+)+", "")

    def aggregate_without_name(self) -> Iterator[str]:
        return self._rewritten(r"(?i)\(\s*(\w+\s*\([^()]*\)\s+AS\s+\?\w+)\s*\)", r" \1 ")

    def variable_slip(self) -> Iterator[str]:
        if (query := self._parsed.query) and query.where:
            filters = (node for node in query.where.args if node.op == "FILTER")
            for node in (node for part in filters for node in part.walk(skip=["group"]) if node.op == "var"):
                yield self._with(node, "?" + self._chance.choice([node.name.swapcase(), node.name + "s"]))

    def conversion_left_out(self) -> Iterator[str]:
        calls = (node for node in self._nodes if node.op in ("STR", "YEAR", "LCASE"))
        return (self._with(node, self._parsed.text_of(node.args[0])) for node in calls)

    def tag_left_out(self) -> Iterator[str]:
        return self._rewritten(r'"(@[\w-]+|\^\^(<[^>]*>|\w*:\w+))', '"')


HABITS = [name for name, member in vars(Habits).items() if callable(member) and not name.startswith("_")]
