"""What a sheet calls a path: as a table's column would be called, so `state` and not `is city of`."""

from collections.abc import Collection

from triplescope.grounding.common.phrases import SHORT_WORD
from triplescope.grounding.common.text import unused_name
from triplescope.grounding.form.paths import CALLED_FOR
from triplescope.grounding.form.plans import named_table
from triplescope.grounding.query.glosses import DOWNWARD, glosses_of, is_hierarchy
from triplescope.grounding.query.relevance import Relevance
from triplescope.grounding.query.selection import Ref
from triplescope.grounding.query.view import Table
from triplescope.grounding.query.words import called, noun_for

_LONG = 30


def column_name(ref: Ref, relevance: Relevance, taken: Collection[str]) -> str:
    """A long one leaves out the links on the way that the question has no word for."""
    links = {node: _link_words(node, relevance) for node in ref.lineage[1:] if node != node.parent.name}
    name = as_one_word(" ".join(links.values())) or ("name" if ref.start.has_names else "id")
    for node in list(links)[1:-2]:
        if len(name) > _LONG and not relevance.has_a_word_for(node.steps[-1].field, CALLED_FOR):
            del links[node]
            shorter = as_one_word(" ".join(links.values()))
            name = name if shorter in taken else shorter
    return unused_name(name, taken)


def as_one_word(text: str) -> str:
    word = "_".join("".join(each if each.isalnum() else " " for each in text).split())
    return f"n{word}" if word[:1].isdigit() else word


def _backwards(name: str) -> str:
    *noun, last = name.removeprefix("is ").split()
    if noun and last == "of":
        return " ".join(noun)
    is_a_noun = all(len(word) > SHORT_WORD for word in name.split())
    return f"is {name} of" if is_a_noun else f"inverse {name}"


def _narrowest(table: Table) -> Table:
    """Things that are all both persons and concepts are called persons."""
    classes = [each for each in table.view.tables if each.iri in table.members]
    inner = [each for each in classes if all(each.is_within(other) for other in classes)]
    return min(inner, key=lambda each: each.count, default=None) or named_table(table)


def _link_words(node: Ref, relevance: Relevance) -> str:
    field, view = node.steps[-1].field, node.start.view
    name = called(field.iri, view)
    # The container's link says it all.
    if view.is_of_members(field) and (node.steps[1:] or field.is_inverse):
        return ""
    if not node.is_thing:
        return "" if node.steps[1:] and node == node.parent.held else name
    # A model takes `sub_class_of` for a thing's subclasses.
    if is_hierarchy(field) and (field.is_inverse or len(name.split()[-1]) <= SHORT_WORD):
        table = named_table(node.table)
        relative = "child" if glosses_of(field) == DOWNWARD else "parent"
        return f"{relative} {noun_for(table)}" if table.iri else relative
    owner, other = named_table(node.parent.table), _narrowest(node.table)
    if field.targets & node.parent.table.members or not other.iri or other.is_machinery:
        return _backwards(name) if field.is_inverse else name
    if field.is_inverse:
        sources = (table for table in view.tables if table.iri in field.targets and noun_for(table) in name)
        other = next(sources, other)
    noun, subject = noun_for(other), noun_for(other if field.is_inverse else owner)
    rest = [word for word in name.split() if word not in subject.split()]
    if rest != name.split() and all(len(word) <= SHORT_WORD for word in rest):
        return noun
    if field.is_inverse:
        rivals = [each for each in node.parent.table.reverse.values() if each.targets & field.targets]
        return f"{noun} by {name}" if rivals[1:] else noun
    # The question may call it by its class, as “department” for `member of`.
    is_unsaid = set(noun.split()).isdisjoint([*name.split(), *noun_for(owner).split()])
    is_unsaid = is_unsaid and not relevance.has_a_word_for(field, CALLED_FOR)
    return f"{name} {noun}" if is_unsaid and relevance.has_a_word_for(other, CALLED_FOR) else name
