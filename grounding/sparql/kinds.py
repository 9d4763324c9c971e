"""What kinds of thing each property joins, for reasoning about a query without running it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from triplescope.grounding.model.summary import Summary
from triplescope.grounding.sparql.links import Link, key_of

# A kind is a class's IRI, or one of these.
UNTYPED, LITERAL = "", "literal"


class Kinds:
    def __init__(self, summary: Summary) -> None:
        self.typing = summary.typing
        self.classes = {entry.iri for entry in summary.classes}
        self.subjects: defaultdict[str, set[str]] = defaultdict(set)
        self.objects: defaultdict[str, set[str]] = defaultdict(set)
        self.datatypes: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.joins: Counter[tuple[str, str, str]] = Counter()
        """Triples, by the subject's kind, the property and the object's kind."""
        entries = (*summary.classes, *summary.untyped)
        for entry in entries:
            for use in entry.properties or ():
                self.subjects[use.iri].add(entry.iri)
                for target in use.targets:
                    kind = LITERAL if target.kind == "datatype" else target.iri
                    self.objects[use.iri].add(kind)
                    self.joins[entry.iri, use.iri, kind] += target.count
                    if kind == LITERAL:
                        self.datatypes[use.iri][target.iri] += target.count
        bases = {summary.basis, *(use.basis for entry in entries for use in entry.properties or ())}
        bases |= {entry.basis for entry in (*entries, *summary.properties)}
        self.is_exact = summary.finished and not summary.notes and bases == {"exact"}

    def demands(
        self, links: Iterable[Link], known: Mapping[str, set[str]]
    ) -> defaultdict[str, list[set[str]]]:
        """For each node, the kinds that each of its links allows. `known` has the kinds of constants."""
        found: defaultdict[str, list[set[str]]] = defaultdict(list)
        stated: defaultdict[str, set[str]] = defaultdict(set)
        for link in links:
            subject, predicate, value = key_of(link.subject), link.predicate.iri, key_of(link.object)
            if predicate in self.typing:
                # A node may have several classes, and any one of them shows all its properties.
                stated[subject] |= {link.object.iri} & self.classes
            elif predicate in self.subjects:
                found[subject].append(self.subjects[predicate])
                found[value].append(self.objects[predicate])
        for key in {*found, *stated}:
            found[key] += filter(None, [stated.get(key, set()) | known.get(key, set())])
        return found


def best_kinds(demands: Iterable[set[str]]) -> tuple[set[str], int]:
    """The kinds that meet the most demands, and how many they leave unmet."""
    demands = list(demands)
    met = Counter(kind for allowed in demands for kind in allowed)
    most = max(met.values(), default=0)
    return {kind for kind, count in met.items() if count == most}, len(demands) - most
