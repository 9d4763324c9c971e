"""Turns OBO into OWL's triples, as "OBO Flat File Format 1.4 Syntax and Semantics" says.

No line is dropped: a tag or a qualifier that has no meaning in OWL becomes an annotation.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from urllib.parse import quote

from triplescope.grounding.common.errors import BadInput, NeedsLenience
from triplescope.grounding.files import obo_lines, owl
from triplescope.grounding.files.obo_lines import Line, Stanza, Xref, pieces, unescaped, unquoted, value_of
from triplescope.grounding.files.owl_triples import IS_A, TRUE, Construct, Operand, TripleWriter, term
from triplescope.grounding.model.terms import Term, literal, to_ntriples
from triplescope.grounding.model.vocabulary import STANDARD_PREFIXES, XSD

_OBO = "http://purl.obolibrary.org/obo/"
_IN_OWL = "http://www.geneontology.org/formats/oboInOwl#"
_NOT_IN_IRI = re.compile(r"[\[\]]|%(?![0-9A-Fa-f]{2})")
_KINDS = {"Term": "Class", "Typedef": "ObjectProperty", "Instance": "NamedIndividual"}
_SCOPES = {scope.upper(): f"{scope}_synonym" for scope in ("exact", "narrow", "broad", "related")}
# The annotation property of a tag, and its label. Any other tag's is in oboInOwl, under the tag's own name.
_PROPERTIES = {
    "name": (term("rdfs:label"), ""),
    "comment": (term("rdfs:comment"), ""),
    "remark": (term("rdfs:comment"), ""),
    "is_obsolete": (term("deprecated"), ""),
    "def": (f"<{_OBO}IAO_0000115>", "definition"),
    "replaced_by": (f"<{_OBO}IAO_0100001>", "term replaced by"),
    "expand_expression_to": (f"<{_OBO}IAO_0000424>", "expand expression to"),
    "expand_assertion_to": (f"<{_OBO}IAO_0000425>", "expand assertion to"),
    "is_anti_symmetric": (f"<{_OBO}IAO_0000427>", "antisymmetric property"),
    "format-version": (f"<{_IN_OWL}hasOBOFormatVersion>", "has_obo_format_version"),
    "namespace": (f"<{_IN_OWL}hasOBONamespace>", "has_obo_namespace"),
    "alt_id": (f"<{_IN_OWL}hasAlternativeId>", "has_alternative_id"),
    "xref": (f"<{_IN_OWL}hasDbXref>", "database_cross_reference"),
    "subset": (f"<{_IN_OWL}inSubset>", "in_subset"),
    "synonym_type": (f"<{_IN_OWL}hasSynonymType>", "has_synonym_type"),
    "scope": (f"<{_IN_OWL}hasScope>", "has_scope"),
    **{tag: (f"<{_IN_OWL}has{scope.title()}Synonym>", f"has_{tag}") for scope, tag in _SCOPES.items()},
    **{
        tag: (f"<{_IN_OWL}{tag}>", tag.replace("_", " "))
        for tag in ("id", "shorthand", "consider", "created_by", "creation_date")
    },
}
_OLD_TAGS = {"xref_analog": "xref", "xref_unk": "xref", "use_term": "consider", "version": "data-version"}
_CITING = {"def", "synonym", "expand_expression_to", "expand_assertion_to", *_SCOPES.values()}
_TRAITS = {
    f"is_{trait}": term(trait.title().replace("_", "") + "Property")
    for trait in ("transitive", "symmetric", "asymmetric", "reflexive", "functional", "inverse_functional")
}
_FLAGS = {
    *_TRAITS,
    *("is_obsolete", "is_anonymous", "builtin", "is_cyclic"),
    *("is_anti_symmetric", "is_metadata_tag", "is_class_level"),
}
_POINTERS = {"subset", "replaced_by", "consider", "disjoint_over", "intersection_of", "union_of"}
# Tags that link to another stanza: the link, and the kind of that stanza.
_LINKS = {
    ("Term", "is_a"): ("rdfs:subClassOf", "Term"),
    ("Term", "equivalent_to"): ("equivalentClass", "Term"),
    ("Term", "disjoint_from"): ("disjointWith", "Term"),
    ("Typedef", "is_a"): ("rdfs:subPropertyOf", "Typedef"),
    ("Typedef", "equivalent_to"): ("equivalentProperty", "Typedef"),
    ("Typedef", "disjoint_from"): ("propertyDisjointWith", "Typedef"),
    ("Typedef", "inverse_of"): ("inverseOf", "Typedef"),
    ("Typedef", "domain"): ("rdfs:domain", "Term"),
    ("Typedef", "range"): ("rdfs:range", "Term"),
    ("Instance", "instance_of"): ("rdf:type", "Term"),
}
_CONNECTIVES = {"intersection_of": "ObjectIntersectionOf", "union_of": "ObjectUnionOf"}
_BOUNDS = {"cardinality": "Exact", "minCardinality": "Min", "maxCardinality": "Max"}
_Qualifiers = list[tuple[str, str]]


class Converter:
    """Writes one file's triples. `skipped` then has the lines that lenient reading left out."""

    def __init__(self, name: str, triples: TripleWriter, *, lenient: bool) -> None:
        self._name, self._triples, self._lenient = name, triples, lenient
        self._spaces = {prefix: STANDARD_PREFIXES[prefix] for prefix in ("rdf", "rdfs", "xsd", "owl")}
        self.prefixes = {"obo": _OBO, "oboInOwl": _IN_OWL, "dc": "http://purl.org/dc/elements/1.1/"}
        self.skipped: list[int] = []
        self.remarks: list[str] = []
        self._ontology = self._namespace = ""
        self._shorthands: dict[str, str] = {}
        self._metadata: set[str] = set()
        self._class_level: set[str] = set()
        self._declared: set[tuple[str, str]] = set()
        self._labels: dict[str, str] = {}
        self._parts: defaultdict[str, list[tuple[Operand, _Qualifiers]]] = defaultdict(list)
        """The operands that the stanza's `intersection_of` and `union_of` lines have given so far."""

    def convert(self, text: str) -> None:
        # A line's meaning depends on the header and on the relations, which come last.
        for stanza in obo_lines.stanzas(text):
            if stanza.kind in ("", "Typedef"):
                self._learn(stanza)
        for stanza in obo_lines.stanzas(text):
            self._write_stanza(stanza)
        for link, label in self._labels.items():
            if label:
                self._triples.add(link, term("rdfs:label"), _text(label))
        # So that a term reads as it does in the file: GO:0008150.
        spaces = re.findall(r"^(?:id|is_a): *([A-Za-z]\w*):(?!//)", text, re.MULTILINE)
        self.prefixes = {space: f"{_OBO}{space}_" for space in spaces} | self.prefixes | self._spaces

    def _learn(self, stanza: Stanza) -> None:
        if not stanza.kind:
            self._ontology = _first(stanza, "ontology")
            self._namespace = _first(stanza, "default-namespace")
            for words in map(str.split, _values(stanza, "idspace")):
                self._spaces |= dict(zip(words[:1], map(unescaped, words[1:2]), strict=False))
            return
        name, xrefs = _first(stanza, "id"), []
        with suppress(ValueError):  # It is reported when the line is written.
            xrefs = [obo_lines.xref(value).id for value in _values(stanza, "xref")]
        if len(xrefs) > 1:
            xrefs = [xref for xref in xrefs if xref.startswith(("RO:", "BFO:"))]
        if xrefs and ":" not in name:
            self._shorthands[name] = xrefs[0]
        for flag, relations in (("is_metadata_tag", self._metadata), ("is_class_level", self._class_level)):
            if _first(stanza, flag) == "true":
                relations.add(self._iri(name))

    def _write_stanza(self, stanza: Stanza) -> None:
        name = _first(stanza, "id")
        if not stanza.kind:
            subject = self._ontology_iri()
            if stanza.lines:
                self._triples.add(subject, IS_A, term("Ontology"))
        elif not name:
            self._refuse(stanza.number, "the stanza has no id")
            return
        else:
            subject = self._entity(name, stanza.kind)
            if name in self._shorthands:
                self._annotate(subject, "shorthand", _text(name))
            if self._namespace and not _first(stanza, "namespace"):
                self._annotate(subject, "namespace", _text(self._namespace))
        for line in {(line.tag, line.rest): line for line in stanza.lines}.values():
            try:
                self._write_line(stanza.kind, subject, line._replace(tag=_OLD_TAGS.get(line.tag, line.tag)))
            except ValueError as error:
                self._refuse(line.number, str(error))
        while self._parts:
            tag, parts = self._parts.popitem()
            operands = tuple(operand for operand, _ in parts)
            whole = Construct(_CONNECTIVES[tag], operands)
            notes = self._notes(qualifier for _, qualifiers in parts for qualifier in qualifiers)
            self._triples.add(subject, term("equivalentClass"), whole, notes)

    def _refuse(self, number: int, reason: str) -> None:
        if not self._lenient:
            raise NeedsLenience(
                f"{self._name}, line {number}: this is not valid OBO ({reason}). "
                "Correct the file, or skip bad lines with --lenient."
            )
        self.skipped.append(number)

    def _write_line(self, kind: str, subject: str, line: Line) -> None:
        if not line.tag:
            raise ValueError("expected a tag and a colon")
        if line.tag == "owl-axioms":
            self._write_owl(subject, unescaped(line.rest))
            return
        value, qualifiers = value_of(line, is_free_text=line.tag in ("name", "comment", "remark"))
        write = partial(self._write_logic, kind) if kind else self._write_header
        if not write(subject, line.tag, value, qualifiers):
            self._write_annotation(subject, line.tag, value, self._notes(qualifiers))

    def _write_owl(self, subject: str, axioms: str) -> None:
        """What OBO cannot say is kept in its header, in functional syntax."""
        try:
            owl.write_axioms(owl.parsed(axioms, "ofn", "owl-axioms")[0], subject, self._triples)
        except BadInput as error:
            self.remarks.append(f"The owl-axioms in the header of {self._name} were left out: {error}")

    def _write_header(self, subject: str, tag: str, value: str, qualifiers: _Qualifiers) -> bool:
        """False for a line that is only an annotation."""
        add, notes = self._triples.add, self._notes(qualifiers)
        if tag == "data-version" and self._ontology and ":" not in self._ontology:
            version = _written(f"{_OBO}{self._ontology}/{unescaped(value)}/{self._ontology}.owl")
            add(subject, term("versionIRI"), version, notes)
        elif tag == "data-version":
            add(subject, term("versionInfo"), _text(unescaped(value)), notes)
        elif tag == "import":
            target = unescaped(value)
            is_place = ":" in target or "." in target
            add(subject, term("imports"), _written(target if is_place else f"{_OBO}{target}.owl"), notes)
        elif tag in ("subsetdef", "synonymtypedef"):
            name, text, *scopes = pieces(value, 2, 3)
            link = self._declare(self._iri(unescaped(name)), "AnnotationProperty")
            parent = "SubsetProperty" if tag == "subsetdef" else "SynonymTypeProperty"
            add(link, term("rdfs:subPropertyOf"), f"<{_IN_OWL}{parent}>")
            self._annotate(link, "comment" if tag == "subsetdef" else "name", _text(unquoted(text)), notes)
            for scope in scopes:
                self._annotate(link, "scope", self._property(_SCOPES.get(scope, scope)))
        else:
            return tag == "ontology" and unescaped(value) == self._ontology and not qualifiers
        return True

    def _write_logic(self, kind: str, subject: str, tag: str, value: str, qualifiers: _Qualifiers) -> bool:
        """False for a line that is only an annotation."""
        about: Operand = subject
        target: Operand
        if (kind, tag) in _LINKS:
            name, other_kind = _LINKS[kind, tag]
            (other,) = _ids(value, 1, 1)
            link, target = term(name), self._iri(other)
            if subject not in self._metadata:
                self._entity(other, other_kind)
        elif tag == "relationship":
            relation, other = _ids(value, 2, 2)
            if kind == "Typedef" or self._iri(relation) in self._metadata:
                link, target = self._iri(relation), self._iri(other)
            elif kind == "Term":
                link, target = term("rdfs:subClassOf"), self._restriction(relation, other, qualifiers)
            else:
                link, target = self._entity(relation, "Typedef"), self._entity(other, "Instance")
        elif kind == "Term" and tag in _CONNECTIVES:
            *relations, other = _ids(value, 1, 2)
            part = self._restriction(relations[0], other, qualifiers) if relations else None
            self._parts[tag].append((part or self._entity(other, "Term"), qualifiers))
            return True
        elif tag in ("holds_over_chain", "equivalent_to_chain", "transitive_over"):
            starts_with_itself = tag == "transitive_over"
            chain = [self._entity(one, "Typedef") for one in _ids(value, 1 if starts_with_itself else 2, 100)]
            if tag == "equivalent_to_chain":  # OWL can say only one direction of it.
                qualifiers.append((tag, "true"))
            whole = Construct(
                "ObjectPropertyChain", (subject, *chain) if starts_with_itself else tuple(chain)
            )
            self._triples.axiom(Construct("SubObjectPropertyOf", (whole, subject), self._notes(qualifiers)))
            return True
        elif tag in _TRAITS and _ids(value, 1, 1) == ["true"]:
            link, target = IS_A, _TRAITS[tag]
        else:
            return False
        if kind == "Term" and {"gci_relation", "gci_filler"} <= dict(qualifiers).keys():
            context = self._restriction(
                _take(qualifiers, "gci_relation"), _take(qualifiers, "gci_filler"), []
            )
            about = Construct("ObjectIntersectionOf", (subject, context))
        self._triples.add(about, link, target, self._notes(qualifiers))
        return True

    def _restriction(self, relation: str, other: str, qualifiers: _Qualifiers) -> Construct:
        """The class expression for a relation to a term. The qualifiers that it uses leave the list."""
        link, filler = self._entity(relation, "Typedef"), self._entity(other, "Term")
        parts = []
        for name, bound in _BOUNDS.items():
            if not (number := _take(qualifiers, name)):
                continue
            if not number.isdecimal():
                raise ValueError(f"its {name} is not a whole number")
            if int(number) == 0 and bound != "Min":
                others = Construct("ObjectComplementOf", (filler,))
                parts.append(Construct("ObjectAllValuesFrom", (link, others)))
            else:
                size = _text(str(int(number)), XSD + "nonNegativeInteger")
                parts.append(Construct(f"Object{bound}Cardinality", (size, link, filler)))
        for name, quantifier in (("all_some", "ObjectSomeValuesFrom"), ("all_only", "ObjectAllValuesFrom")):
            if (name, "true") in qualifiers:
                qualifiers.remove((name, "true"))
                parts.append(Construct(quantifier, (link, filler)))
        if len(parts) > 1:
            return Construct("ObjectIntersectionOf", tuple(parts))
        plain = "ObjectHasValue" if link in self._class_level else "ObjectSomeValuesFrom"
        return parts[0] if parts else Construct(plain, (link, filler))

    def _write_annotation(self, subject: str, tag: str, value: str, notes: Sequence[Construct]) -> None:
        if tag == "property_value":
            name, written, *datatype = pieces(value, 2, 3)
            if datatype or written.startswith('"'):
                target = _text(unquoted(written), self._iri(unescaped(datatype[0]))[1:-1] if datatype else "")
            else:
                target = self._iri(unescaped(written))
            link = self._declare(self._iri(unescaped(name)), "AnnotationProperty")
            self._triples.add(subject, link, target, notes)
        elif tag in _CITING:
            text, words, xrefs = obo_lines.citing(value)
            if tag == "synonym":
                tag = _SCOPES[words.pop(0) if words and words[0] in _SCOPES else "RELATED"]
            types = [self._note("synonym_type", self._iri(unescaped(word))) for word in words]
            sources = [self._note("xref", _text(xref.id), self._about(xref)) for xref in xrefs]
            self._annotate(subject, tag, _text(text), [*notes, *types, *sources])
        elif tag == "xref":
            xref = obo_lines.xref(value)
            self._annotate(subject, tag, _text(xref.id), [*notes, *self._about(xref)])
        elif tag in _FLAGS:
            if (flag := _ids(value, 1, 1)[0]) not in ("true", "false"):
                raise ValueError("expected true or false")
            self._annotate(subject, tag, _text(flag, XSD + "boolean"), notes)
        elif tag in _POINTERS:
            self._annotate(subject, tag, self._iri(*_ids(value, 1, 1)), notes)
        else:
            self._annotate(subject, tag, _text(unescaped(value)), notes)
        if tag == "alt_id":  # It is the identifier of a term that was merged into this one.
            kind = "Term" if (subject, "Class") in self._declared else "Typedef"
            merged = self._entity(unescaped(value), kind)
            self._annotate(merged, "is_obsolete", TRUE)
            self._annotate(merged, "replaced_by", subject)
            reason = self._declare(f"<{_OBO}IAO_0000231>", "AnnotationProperty")
            self._triples.add(merged, reason, f"<{_OBO}IAO_0000227>")

    def _annotate(self, subject: str, tag: str, value: str, notes: Sequence[Construct] = ()) -> None:
        self._triples.add(subject, self._property(tag), value, notes)
        if tag == "name" and subject in self._metadata:  # The file's own name replaces the usual one.
            self._labels[subject] = ""

    def _note(self, tag: str, value: str, notes: Sequence[Construct] = ()) -> Construct:
        return Construct("Annotation", (self._property(tag), value), tuple(notes))

    def _notes(self, qualifiers: Iterable[tuple[str, str]]) -> tuple[Construct, ...]:
        return tuple(self._note(name, _text(value)) for name, value in dict.fromkeys(qualifiers))

    def _about(self, xref: Xref) -> tuple[Construct, ...]:
        return self._notes([("name", xref.label), *xref.qualifiers] if xref.label else xref.qualifiers)

    def _property(self, tag: str) -> str:
        link, label = _PROPERTIES.get(tag) or (self._iri(tag) if ":" in tag else _written(_IN_OWL + tag), "")
        self._labels.setdefault(link, label)
        return self._declare(link, "AnnotationProperty")

    def _entity(self, name: str, kind: str) -> str:
        """The IRI of what a stanza of that kind would describe, declared as such."""
        iri = self._iri(name)
        return self._declare(iri, "AnnotationProperty" if iri in self._metadata else _KINDS.get(kind, ""))

    def _declare(self, iri: str, kind: str) -> str:
        if kind and (iri, kind) not in self._declared:
            self._declared.add((iri, kind))
            self._triples.add(iri, IS_A, term(kind))
        return iri

    def _iri(self, name: str) -> str:
        name = self._shorthands.get(name, name)
        space, colon, local = name.partition(":")
        if not colon:
            is_named = self._ontology and ":" not in self._ontology
            return _written(f"{_OBO}{self._ontology}#{name}" if is_named else _OBO + name)
        if local.startswith("//") or space in ("urn", "mailto"):
            return _written(name)
        return _written(self._spaces.get(space, f"{_OBO}{space}_") + local)

    def _ontology_iri(self) -> str:
        if not self._ontology:
            return "_:ontology"
        return _written(self._ontology if ":" in self._ontology else f"{_OBO}{self._ontology}.owl")


def _values(stanza: Stanza, tag: str) -> list[str]:
    return [value_of(line)[0] for line in stanza.lines if line.tag == tag]


def _first(stanza: Stanza, tag: str) -> str:
    return unescaped(next(iter(_values(stanza, tag)), ""))


def _ids(value: str, fewest: int, most: int) -> list[str]:
    return list(map(unescaped, pieces(value, fewest, most)))


def _take(qualifiers: _Qualifiers, name: str) -> str:
    """Removes a qualifier from the list, and returns its value; empty if it is not there."""
    for place, (other, _) in enumerate(qualifiers):
        if other == name:
            return qualifiers.pop(place)[1]
    return ""


def _text(text: str, datatype: str = "") -> str:
    return to_ntriples(literal(text, datatype))


def _written(value: str) -> str:
    return to_ntriples(Term("uri", _NOT_IN_IRI.sub(lambda found: quote(found[0]), value)))
