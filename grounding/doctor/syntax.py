"""Mending what does not parse, by trying small changes and keeping those that the parser likes best."""

import re
from collections import Counter
from collections.abc import Iterator

from triplescope.grounding.common.text import split_iri
from triplescope.grounding.doctor.blazegraph import as_diagnostic
from triplescope.grounding.doctor.dialects import dialect_fixes, moved_to_having, without_prose
from triplescope.grounding.doctor.model import Diagnostic, Fix
from triplescope.grounding.doctor.porting.draft import Draft
from triplescope.grounding.doctor.porting.extensions import reused_names
from triplescope.grounding.doctor.porting.subqueries import port_subqueries
from triplescope.grounding.doctor.query_context import QueryContext
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.wikibase import WIKIDATA_PREFIXES
from triplescope.grounding.sparql.lexer import Kind, Token, code_tokens, line_of
from triplescope.grounding.sparql.parser import parse
from triplescope.grounding.sparql.tree import Edit, Problem, Select, edited
from triplescope.grounding.sparql.writer import missing_declarations, undeclared_prefixes

_LONGEST_MENDED = 20_000
_PLACES_TRIED = 60
_KEPT = 3
_NAMES = {
    ".": "dot",
    ";": "semicolon",
    ",": "comma",
    "{": "brace",
    "}": "brace",
    "(": "bracket",
    ")": "bracket",
    "]": "bracket",
}


def check_syntax(context: QueryContext) -> Diagnostic | None:
    errors = context.parsed.errors
    if not errors:
        return None
    if len(context.text) <= _LONGEST_MENDED and (fix := without_prose(context.text)):
        return Diagnostic(errors[0].code, errors[0].message, errors[0].start, [fix])
    error = next((e for e in errors if e.code != "undeclared-prefix"), errors[0])
    if error.code == "syntax" and (subqueries := port_subqueries(context.text)):
        return as_diagnostic(subqueries)
    if error.code == "scope" and context.summary.is_wikibase:
        for port in reused_names(Draft(context.text, context.graph.prefixes)):
            return as_diagnostic(port)
    if error.code == "undeclared-prefix" and (fix := usual_declarations(context)):
        return Diagnostic(error.code, error.message, error.start, [fix])
    repairers = {"syntax": _best_edits, "undeclared-prefix": _declarations, "grouping": _group_by_fixes}
    is_repairable = error.code in repairers and len(context.text) <= _LONGEST_MENDED
    return Diagnostic(
        error.code,
        error.message,
        error.start,
        list(repairers[error.code](context, error)) if is_repairable else [],
    )


def usual_declarations(context: QueryContext) -> Fix | None:
    """Declares at once all the prefixes that a Wikibase's users leave out."""
    prefixes = Prefixes(WIKIDATA_PREFIXES | context.graph.prefixes.namespaces)
    names = [f"{name}:" for name in undeclared_prefixes(context.text) if name in prefixes.namespaces]
    if not (context.summary.is_wikibase and names):
        return None
    at = code_tokens(context.text)[0].start
    message = f"Wikidata's own service declares {', '.join(names)} for you, and others do not. Add them."
    return Fix("missing-prefix", message, [Edit(at, at, missing_declarations(context.text, prefixes))], 0.1)


def _declarations(context: QueryContext, error: Problem) -> Iterator[Fix]:
    """The graph's prefix of that name, or else the namespaces that hold most of the names used with it."""
    prefix = context.text[error.start : error.end].partition(":")[0]
    used = {
        re.sub(r"\\(.)", r"\1", token.text.partition(":")[2])
        for token in code_tokens(context.text)
        if token.kind is Kind.PREFIXED and token.text.startswith(f"{prefix}:")
    }
    summary = context.summary
    terms = [entry.iri for entry in (*summary.classes, *summary.empty_classes, *summary.properties)]
    votes = Counter(
        term.removesuffix(name)
        for term in terms
        for name in used
        if name and term.endswith((f"/{name}", f"#{name}"))
    )
    known = context.graph.prefixes.namespaces.get(prefix)
    instances = [
        split_iri(e.pattern.template)[0]
        for e in summary.classes
        if e.pattern and "{" not in split_iri(e.pattern.template)[0]
    ]
    options = [known] if known else [space for space, _ in votes.most_common(2)]
    at = max((token.start for token in code_tokens(context.text)[:1]), default=0)
    for namespace in options or list(dict.fromkeys(instances))[:2]:
        line = f"PREFIX {prefix}: <{namespace}>"
        yield Fix(
            "missing-prefix",
            f"{error.message} Add {line}.",
            [Edit(at, at, line + "\n")],
            0.1 if options else 0.7,
        )


def _group_by_fixes(context: QueryContext, error: Problem) -> Iterator[Fix]:
    name, query = context.text[error.start : error.end], context.parsed.query
    holders = (
        [n for n in query.walk() if isinstance(n, Select) and n.start <= error.start < n.end] if query else []
    )
    if holders and (edits := moved_to_having(context, holders[-1], error.start)):
        yield Fix("grouping", f"{error.message} Make it a HAVING.", edits, 0.5)
    elif name[:1] in "?$" and holders and (where := holders[-1].where):
        keyword = next(
            (t for t in code_tokens(context.text) if t.start >= where.end and t.keyword == "BY"), None
        )
        edit = (
            Edit(keyword.end, keyword.end, f" {name}")
            if holders[-1].group_by and keyword
            else Edit(where.end, where.end, f"\nGROUP BY {name}")
        )
        yield Fix("grouping", f"{error.message} Group by it.", [edit], 0.7)


def _best_edits(context: QueryContext, error: Problem) -> Iterator[Fix]:
    before = _error_score(context.text)
    tried: list[tuple[bool, int, int, float, int, Fix]] = []
    for fix in _candidate_edits(context, error):
        repaired = edited(context.text, fix.edits)
        score = _error_score(repaired)
        grown = len(repaired) - len(context.text)
        if not score[0] or score[1] > before[1] + grown:
            tried.append(
                (bool(score[0]), -score[1] + grown if score[0] else 0, score[2], fix.cost, len(tried), fix)
            )
    best = sorted(tried)[:_KEPT]
    yield from (
        entry[-1]._replace(cost=entry[3] + rank / 100)
        for rank, entry in enumerate(best)
        if entry[0] == best[0][0]
    )


def _error_score(text: str) -> tuple[int, int, int]:
    """The number of syntax errors, the offset of the first, and the number of scope errors."""
    errors = parse(text).errors
    syntax = [error for error in errors if error.code == "syntax"]
    at_end = bool(syntax) and syntax[0].at_end
    first = len(text) if at_end or not syntax else syntax[0].start
    return len(syntax), first, sum(error.code in ("scope", "grouping") for error in errors)


def _candidate_edits(context: QueryContext, error: Problem) -> Iterator[Fix]:
    text = context.text
    tokens = code_tokens(text)
    place = (
        len(tokens)
        if error.at_end
        else next((n for n, token in enumerate(tokens) if token.end > error.start), len(tokens))
    )
    counts = Counter(token.text for token in tokens if token.kind is Kind.PUNCTUATION)
    if counts["{"] > counts["}"]:
        yield from _closing_braces(text, tokens, place)
    for mark in ".;,)]{":
        is_missing = {
            ")": counts["("] > counts[")"],
            "]": counts["["] > counts["]"],
            "{": counts["}"] > counts["{"],
        }
        for back in range(min(place, 3 if mark in ".)" else 1) if is_missing.get(mark, True) else 0):
            after = tokens[place - 1 - back]
            message = (
                f"A {_NAMES[mark]} is missing after “{after.text[:40]}” on line {line_of(text, after.start)}."
            )
            edit = Edit(after.end, after.end, mark if mark in ",)" else f" {mark}")
            cost = 0.2 + back / 10 + (0.05 if mark in ";," else 0)
            yield Fix(f"missing-{_NAMES[mark]}", message, [edit], cost)
    for token in tokens[max(place - 1, 0) : place + 1]:
        if token.kind in (Kind.PUNCTUATION, Kind.ERROR) and (token.text != "}" or counts["}"] > counts["{"]):
            yield Fix(
                "syntax", f"The “{token.text}” is one too many.", [Edit(token.start, token.end, "")], 0.5
            )
        if token.text in (";", ","):
            yield Fix(
                "missing-dot",
                f"The statement ends with “{token.text}”, not a dot.",
                [Edit(token.start, token.end, ".")],
                0.3,
            )
    yield from dialect_fixes(context, tokens, place)


def _closing_braces(text: str, tokens: list[Token], place: int) -> Iterator[Fix]:
    """Fixes that add a `}` at or before the error. The one that suits the indentation costs least."""
    stops = [n for n in range(place, 0, -1) if n == place or _may_close(tokens[n - 1], tokens[n])]
    for number, stop in enumerate(stops[:_PLACES_TRIED]):
        after = tokens[stop - 1]
        is_line_end = stop == len(tokens) or "\n" in text[after.end : tokens[stop].start]
        opener = _innermost_brace(tokens[:stop])
        if opener is None:
            continue
        is_one_line = "\n" not in text[opener.start : after.end]
        edit = Edit(
            after.end,
            after.end,
            " }" if is_one_line or not is_line_end else f"\n{_margin(text, opener.start)}}}",
        )
        cost = 0.2 + min(_misplaced_braces(edited(text, [edit])), 5) / 20 + number / 10_000
        message = f"The brace that opens on line {line_of(text, opener.start)} is not closed."
        yield Fix("unclosed-brace", message, [edit], cost)


def _may_close(before: Token, after: Token) -> bool:
    return after.text != "." and (
        before.text in (".", "}", ")") or bool(after.keyword) or after.text in ("{", "}", ")")
    )


def _innermost_brace(tokens: list[Token]) -> Token | None:
    opened: list[Token] = []
    for token in tokens:
        if token.text == "{":
            opened.append(token)
        elif token.text == "}" and opened:
            opened.pop()
    return opened[-1] if opened else None


def _margin(text: str, offset: int) -> str:
    line = text[text.rfind("\n", 0, offset) + 1 : offset + 1]
    return line[: len(line) - len(line.lstrip())]


def _misplaced_braces(text: str) -> int:
    """The number of multi-line brace pairs that disagree with the indentation."""
    opened: list[Token] = []
    misplaced = 0
    for token in code_tokens(text):
        if token.text == "{":
            opened.append(token)
        elif token.text == "}" and opened:
            opener = opened.pop()
            margin, lines = _margin(text, opener.start), text[opener.start : token.end].split("\n")
            inner = [line for line in lines[1:-1] if line.strip()]
            misplaced += len(lines) > 1 and (
                not lines[-1].startswith(margin + "}")
                or any(len(_margin(line, len(line))) <= len(margin) for line in inner)
            )
    return misplaced
