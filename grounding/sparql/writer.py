"""Writing readable queries, with the PREFIX lines that they need."""

from collections import Counter
from collections.abc import Callable, Iterable

from triplescope.grounding.model.languages import Languages
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.summary import Summary
from triplescope.grounding.model.terms import (
    Term,
    iri,
    iri_ref,
    is_well_formed,
    is_writable_iri,
    literal,
    quoted,
    to_ntriples,
)
from triplescope.grounding.model.vocabulary import LANG_STRING, RDF_TYPE, XSD, XSD_STRING
from triplescope.grounding.sparql.lexer import Kind, code_tokens, tokens

_MAX_EACH = 12


def declared_prefixes(text: str) -> dict[str, str]:
    found = code_tokens(text) if "PREFIX" in text.upper() else []
    return {
        name.text[:-1]: namespace.text[1:-1]
        for keyword, name, namespace in zip(found, found[1:], found[2:], strict=False)
        if keyword.keyword == "PREFIX" and name.kind is Kind.PREFIXED and namespace.kind is Kind.IRI
    }


def undeclared_prefixes(text: str) -> list[str]:
    used = {token.text.partition(":")[0] for token in tokens(text) if token.kind is Kind.PREFIXED}
    return sorted(used - declared_prefixes(text).keys())


def missing_declarations(text: str, prefixes: Prefixes, separator: str = "\n") -> str:
    """What to put before `text` to declare each known prefix that it uses without declaring."""
    return "".join(
        f"PREFIX {name}: <{prefixes.namespaces[name]}>{separator}"
        for name in undeclared_prefixes(text)
        if name in prefixes.namespaces
    )


def with_declarations(text: str, prefixes: Prefixes, separator: str = "\n") -> str:
    """The query with the PREFIX lines that it lacks. A space as `separator` keeps its line numbers."""
    return missing_declarations(text, prefixes, separator) + text


def write_into(text: str, term: Term, prefixes: Prefixes) -> str:
    """How to write `term` in the query `text`, whose own PREFIX lines come first."""
    declared = declared_prefixes(text)
    usable = declared | {
        name: namespace for name, namespace in prefixes.namespaces.items() if name not in declared
    }
    written = Prefixes(usable).write(term)
    # A relative namespace is left out by Prefixes, which could then supply another under that name.
    names = undeclared_prefixes(written)
    clash = any(Prefixes(usable).namespaces[name] != declared[name] for name in names if name in declared)
    return to_ntriples(term) if clash else written


def iri_at(text: str, offset: int, prefixes: Prefixes) -> str | None:
    """The IRI that the token at or just before `offset` stands for."""
    for token in tokens(text):
        if token.start > offset:
            break
        if offset <= token.end and token.kind in (Kind.IRI, Kind.PREFIXED):
            return Prefixes(prefixes.namespaces | declared_prefixes(text)).expand(token.text)
    return None


def membership(
    variable: str, classes: Iterable[str], is_a: str, write: Callable[[str], str] = iri_ref, kind: str = ""
) -> list[str]:
    """Patterns that bind the variable to the instances of any of the classes, and `kind` to their class.

    Virtuoso loses rows where a path with * stands in a subquery. These patterns may stand anywhere.
    """
    names, kind = list(map(write, classes)), kind or f"{variable}Class"
    if len(names) == 1:
        return [f"{variable} {is_a} {names[0]} ."]
    return [f"VALUES {kind} {{ {' '.join(names)} }}", f"{variable} {is_a} {kind} ."]


class QueryWriter:
    def __init__(self, summary: Summary, prefixes: Prefixes) -> None:
        self.prefixes = prefixes
        self.summary = summary
        paths = list(map(self.predicate, summary.typing))
        self.is_a = paths[0] if len(paths) == 1 else f"({'|'.join(paths)})"
        self.is_within = f"{self.is_a}/{self.iri(summary.subclass_of)}*"
        """The path from an instance to its class and to that class's ancestors."""

    def iri(self, value: str) -> str:
        return self.prefixes.write(iri(value))

    def predicate(self, value: str) -> str:
        return "a" if value == RDF_TYPE else self.iri(value)

    def instance_of(self, variable: str, class_iri: str) -> str:
        """A short pattern for the instances of a class and its subclasses. See also `membership`."""
        has_subclasses = self.summary.families().get(class_iri, [class_iri]) != [class_iri]
        return f"{variable} {self.is_within if has_subclasses else self.is_a} {self.iri(class_iri)}"

    def select(self, columns: str, lines: Iterable[str], limit: int | None = None) -> str:
        body = "".join(f"  {line}\n" for line in lines)
        text = f"SELECT {'' if columns == '*' else 'DISTINCT '}{columns} WHERE {{\n{body}}}"
        return with_declarations(text + (f"\nLIMIT {limit}" if limit else ""), self.prefixes)

    def starter(self, term: Term) -> str:
        """A first query about a term, for an editor that is still empty."""
        written = self.prefixes.write(term)
        if not term.is_iri:
            pattern = f"?subject ?property {written}"
        elif self.summary.class_named(term.value):
            pattern = self.instance_of("?instance", term.value)
        elif any(entry.iri == term.value for entry in self.summary.properties):
            pattern = f"?subject {written} ?value"
        else:
            pattern = f"{written} ?property ?value"
        return self.select("*", [f"{pattern} ."], limit=100)


def string_forms(text: str) -> list[str]:
    """A string as a plain literal and as an xsd:string, which Virtuoso does not match with each other."""
    return [quoted(text), f"{quoted(text)}^^<{XSD_STRING}>"]


def stored_forms(text: str, summary: Summary, reader: Languages, *, typed: bool = False) -> list[str]:
    """The literals that `text` may be stored as: plain, in each language and, if `typed`, each datatype."""
    languages, datatypes = Counter({"en": 1}), Counter({XSD + "integer": 1})
    for use in (use for entry in (*summary.classes, *summary.untyped) for use in entry.properties or ()):
        languages.update(use.languages)
        datatypes.update({t.iri: t.count for t in use.targets if t.kind == "datatype"} if typed else {})
    tags = [tag for tag, _ in languages.most_common(_MAX_EACH)]
    if summary.is_wikibase:
        # Many of its names are only @mul, and its hundreds of languages would crowd out the reader's.
        tags = [*reader.wikibase_tags, *tags]
    terms = [literal(text, language=tag) for tag in tags]
    if typed:
        others = (iri for iri, _ in datatypes.most_common() if iri not in (XSD_STRING, LANG_STRING))
        terms += [
            t for t in (literal(text, iri) for iri in others if is_writable_iri(iri)) if is_well_formed(t)
        ][:_MAX_EACH]
    return list(dict.fromkeys([*string_forms(text), *map(to_ntriples, terms)]))
