"""What may come next in a query, best first, judged by the grammar and by what the graph holds."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from triplescope.grounding.common.matching import similarity
from triplescope.grounding.common.text import local_name, one_line, show_count, show_share
from triplescope.grounding.model.hits import Hit
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.summary import PropertyUse, Summary
from triplescope.grounding.model.terms import Term, iri
from triplescope.grounding.schema.describe import target_names, telling_values
from triplescope.grounding.sparql.lexer import Kind, tokens
from triplescope.grounding.sparql.links import LITERAL, Kinds, best_kinds, key_of, scopes_of
from triplescope.grounding.sparql.parser import parse
from triplescope.grounding.sparql.tree import Node, Problem
from triplescope.grounding.sparql.writer import declared_prefixes

MAX_OPTIONS = 40
_TYPED = re.compile(r"(?:[?$]\w*|[\w.-]*:[\w%\\#.-]*|\w[\w-]*|)\Z")
_LONGEST_WORD = 200
_COMMON_KEYWORDS = ("SELECT", "WHERE", "FILTER", "OPTIONAL", "COUNT", "LIMIT", "ORDER", "DISTINCT")
_TWO_WORDS = {"GROUP": "GROUP BY", "ORDER": "ORDER BY", "NOT": "NOT EXISTS", "TRUE": "true", "FALSE": "false"}


class Option(NamedTuple):
    text: str
    """What is inserted."""
    role: str
    label: str = ""
    note: str = ""
    fit: float = 0.0
    """How well it suits the place, apart from what was typed."""


class Completer:
    def __init__(
        self, text: str, offset: int, summary: Summary, kinds: Kinds, labels: Mapping[str, str]
    ) -> None:
        """`labels` may name the common values."""
        typed = _TYPED.search(text, max(offset - _LONGEST_WORD, 0), offset)
        self.start = typed.start() if typed else offset
        self.typed = text[self.start : offset]
        self._summary, self._kinds, self._labels = summary, kinds, {**labels, **summary.labels()}
        self.prefixes = Prefixes(Prefixes(summary.prefixes).namespaces | declared_prefixes(text))
        last = next((t for t in tokens(text) if t.start < offset <= t.end), None)
        self._is_in_text = bool(
            last and last.kind in (Kind.COMMENT, Kind.STRING, Kind.IRI, Kind.LANGUAGE, Kind.NUMBER)
        )
        # Prefixes that will declare themselves must already mean something.
        self._before = parse(text[: self.start], self.prefixes.namespaces)
        self._whole = parse(
            text[: self.start] + " " * len(self.typed) + text[offset:], self.prefixes.namespaces
        )
        self._variables = Counter(
            t.text[1:] for t in tokens(text) if t.kind is Kind.VARIABLE and t.start != self.start
        )
        self._slot = self._before.slot

    @property
    def is_specific(self) -> bool:
        """Whether to offer something before a letter is typed: only where the graph has something to say."""
        return bool(self._slot and self._slot.subject and any(option.fit >= 2 for option in self._terms()))

    @property
    def entity_search(self) -> tuple[str, str | None] | None:
        """The name to look for, and the class to look in, if an entity may stand here."""
        name, slot = self.typed.rpartition(":")[2], self._slot
        if self._is_in_text or len(name) < 2 or name[0] in "?$" or not slot or slot.role == "predicate":
            return None
        predicate = slot.predicate.iri if slot.predicate else ""
        wanted = self._kinds.objects.get(predicate, set())
        if predicate in self._summary.typing or wanted == {LITERAL}:
            return None
        return name, (next(iter(wanted)) or None) if len(wanted) == 1 else None

    def options(self, entities: list[Hit] | None = None) -> list[Option]:
        if self._is_in_text:
            return []
        offered = [*self._keywords(), *self._variable_options(), *self._terms(), *self._prefix_options()]
        scored = [(match + option.fit / 4, option) for option in offered if (match := self._match(option))]
        wanted = (
            self._kinds.objects.get(self._slot.predicate.iri, set())
            if self._slot and self._slot.predicate
            else set()
        )
        for hit in entities or ():
            fit = 2.5 if wanted & set(hit.classes) else 0.5
            note = self._labels.get(hit.classes[0]) or local_name(hit.classes[0]) if hit.classes else ""
            scored.append(
                (hit.score + fit / 4, Option(self.prefixes.write(iri(hit.iri)), "entity", hit.label, note))
            )
        best: dict[str, Option] = {}
        for _, option in sorted(scored, key=lambda pair: -pair[0]):
            best.setdefault(option.text, option)
        return list(best.values())[:MAX_OPTIONS]

    def _match(self, option: Option) -> float:
        typed = self.typed.lower()
        if not typed or (typed[0] in "?$" and option.role == "variable"):
            return float(option.text[1:].lower().startswith(typed[1:]))
        if option.text.lower().startswith(typed):
            return 1.0
        prefix, colon, name = typed.rpartition(":")
        if option.role in ("keyword", "variable", "muted") or typed[0] in "?$":
            return 0.0
        if colon and not (option.text.startswith("<") or option.text.lower().startswith(prefix + ":")):
            return 0.0
        local = option.text.rpartition(":")[2].rpartition("/")[2]
        if local.lower().startswith(name) or option.label.lower().startswith(name):
            return 1.0
        return max(similarity(name, local), similarity(name, option.label)) if len(name) > 1 else 0.0

    def _keywords(self) -> Iterator[Option]:
        for key in sorted(self._before.expected_at_end):
            if key.isupper() and " " not in key:
                yield Option(_TWO_WORDS.get(key, key), "keyword", fit=1.5 if key in _COMMON_KEYWORDS else 1)
        if "a" in self._before.expected_at_end:
            yield Option("a", "keyword", note="has the class", fit=1.9)

    def _variable_options(self) -> Iterator[Option]:
        if "a variable" not in self._before.expected_at_end:
            return
        yield from (Option(f"?{name}", "variable", fit=1.8) for name, _ in self._variables.most_common())
        if (
            self._slot
            and self._slot.predicate
            and (predicate := self._slot.predicate.iri) not in ("", *self._summary.typing)
        ):
            name = re.sub(r"\W", "_", re.sub(r"^has(?=[A-Z])", "", local_name(predicate)))
            yield Option(f"?{name[:1].lower()}{name[1:]}", "variable", note="new", fit=3.5)

    def _prefix_options(self) -> Iterator[Option]:
        expected = self._before.expected_at_end
        for name, namespace in self.prefixes.namespaces.items():
            if "a prefix" in expected:
                yield Option(f"{name}: <{namespace}>", "muted")
            elif "an IRI" in expected and self.typed and ":" not in self.typed:
                yield Option(f"{name}:", "muted", note=one_line(namespace), fit=0.5)

    def _kinds_of(self, node: Node | None) -> set[str]:
        """The classes that a node can have, going by the rest of the query."""
        demands = []
        for parsed in (self._before, self._whole):
            if parsed.query and node:
                for scope in scopes_of(parsed.query):
                    demands += self._kinds.demands(scope.local_links, {})[key_of(node)]
        return best_kinds(demands)[0]

    def _terms(self) -> Iterator[Option]:
        slot = self._slot
        if slot and slot.role == "predicate":
            yield from self._properties(self._kinds_of(slot.subject))
        elif slot and slot.predicate and slot.predicate.iri not in ("", *self._summary.typing):
            for _, use in self._summary.uses_of(slot.predicate.iri)[:3]:
                if not use.values:
                    continue
                for term, count in telling_values(use.values):
                    yield self._option(
                        term, "entity" if term.is_iri else "literal", f"×{count:,}", 2 + count / (count + 50)
                    )
        elif slot and (slot.predicate or len(self.typed) > 1):
            is_wanted = bool(slot.predicate and slot.predicate.iri)
            likely = self._kinds_of(slot.subject) if is_wanted else set()
            for entry in (*self._summary.classes, *self._summary.empty_classes):
                fit = 3 if entry.iri in likely else 2 if is_wanted and entry.count else 0.1
                yield self._option(iri(entry.iri), "class", show_count(entry.count, entry.basis), fit)

    def _properties(self, kinds: set[str]) -> Iterator[Option]:
        summary = self._summary
        best: dict[str, PropertyUse] = {}
        # The largest class that fits speaks for the node.
        for entry in (entry for entry in (*summary.classes, *summary.untyped) if entry.iri in kinds):
            for use in entry.properties or ():
                best.setdefault(use.iri, use)
        for use in best.values():
            note = f"{show_share(use.coverage, use.basis)} → {target_names(use.targets, self.prefixes, 1)}"
            yield self._option(iri(use.iri), "property", note, 2 + use.coverage)
        for known in summary.properties:
            if known.iri not in best:
                note = (
                    "not on this class"
                    if best and known.iri not in summary.typing
                    else show_count(known.count, known.basis)
                )
                yield self._option(iri(known.iri), "property", note, 0 if best else 1.7)

    def _option(self, term: Term, role: str, note: str, fit: float) -> Option:
        return Option(
            self.prefixes.write(term),
            role,
            self._labels.get(term.value, "") if term.is_iri else "",
            note,
            fit,
        )


def problems_in(text: str, summary: Summary, prefixes: Prefixes) -> list[Problem]:
    """The syntax errors and unknown terms in a query. The graph's prefixes count as declared."""
    parsed = parse(text, prefixes.namespaces)
    if not text.strip() or not parsed.query:
        return parsed.problems if text.strip() else []
    problems = list(parsed.problems)
    properties = {entry.iri for entry in summary.properties}
    classes = {entry.iri for entry in (*summary.classes, *summary.empty_classes)}
    is_whole = (
        summary.finished and not summary.notes and all(entry.basis == "exact" for entry in summary.properties)
    )
    if not (is_whole and properties):
        return problems
    for link in (link for scope in scopes_of(parsed.query) for link in scope.local_links):
        checks = [(link.predicate, properties, "property")]
        if link.predicate.iri in summary.typing:
            checks.append((link.object, classes, "class"))
        for node, known, what in checks:
            if node.iri and node.iri not in known and node.end > node.start:
                message = f"The graph has no {what} {one_line(parsed.text_of(node), 80)}."
                problems.append(Problem("warning", f"unknown-{what}", message, node.start, node.end))
    return problems
