"""Reviewing an audit's fixes: each as before and after, taken or skipped, or with another value."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from triplescope.grounding.common.cache import digest
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import counted, file_and_line, one_line
from triplescope.grounding.curation.audit.fixes import has_fix
from triplescope.grounding.curation.comparison.passages import changed_parts
from triplescope.grounding.curation.model import Audit, AuditFinding, Choices, Offender
from triplescope.grounding.curation.places.blank_nodes import comparable
from triplescope.grounding.curation.sheet import Cell, sheet_of
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.terms import Term, iri, is_well_formed, literal

_LONGEST_WHOLE = 160
_IN_TURTLE = re.compile(r'"((?:[^"\\]|\\["\\nrt])*)"(?:@([A-Za-z]+(?:-[A-Za-z0-9]+)*)|\^\^(\S+))?', re.DOTALL)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


class Change(NamedTuple):
    """A fix for a reader. A side is empty if the fix only adds or removes."""

    subject: Cell
    before: Cell
    after: Cell


def with_ids(audit: Audit) -> Audit:
    """Names each case whose triple a fix could change. The name lasts for as long as that triple does."""

    def named(case: Offender, code: str) -> Offender:
        if not (case.property and case.value and has_fix(replace(case, fix="value"))):
            return case
        triple = comparable(case.subject), case.owner, case.route, case.property, comparable(case.value)
        return replace(case, id=digest(code, triple)[:10])

    findings = [
        replace(found, offenders=[named(case, found.code) for case in found.offenders])
        for found in audit.findings
    ]
    return replace(audit, findings=findings)


def takes_value(case: Offender) -> bool:
    if not (case.id and case.value) or case.fix == "inverse":
        return False
    return case.fix == "property" or case.value.kind != "bnode"


def proposed(case: Offender, choices: Choices) -> Offender:
    """The case, with the value that the curator typed for it as its fix."""
    if case.id not in choices.values:
        return case
    fix = case.fix if case.fix == "property" else "value"
    return replace(case, fix=fix, other=choices.values[case.id], note="should be")


def fixes_in(finding: AuditFinding, choices: Choices) -> list[Offender]:
    """Those that are on offer, whether they are taken or skipped."""
    return [fix for case in finding.offenders if has_fix(fix := proposed(case, choices))]


def as_chosen(audit: Audit, choices: Choices) -> Audit:
    """The audit with only the fixes that are taken."""
    if choices == Choices():
        return audit
    typed = {
        (case.subject, case.property, case.value)
        for found in audit.findings
        for case in found.offenders
        if case.id in choices.values and case.fix != "property" and choices.takes(found.code, case.id)
    }

    def chosen(case: Offender, code: str) -> Offender:
        # A typed value is the last word on its triple.
        is_overruled = (
            case.fix in ("value", "remove")
            and case.id not in choices.values
            and (case.subject, case.property, case.value) in typed
        )
        if is_overruled or not choices.takes(code, case.id):
            return replace(case, fix="")
        return proposed(case, choices)

    findings = [
        replace(found, offenders=[chosen(case, found.code) for case in found.offenders])
        for found in audit.findings
    ]
    return replace(audit, findings=findings)


def choices_for(
    audit: Audit, only: Sequence[str], skip: Sequence[str], values: Mapping[str, str], codes: Collection[str]
) -> Choices:
    """From what a user wrote. `only` and `skip` hold ids of cases, and `codes` of checks."""
    cases = {case.id: case for found in audit.findings for case in found.offenders if case.id}
    known = {*cases, *codes, *(found.code for found in audit.findings)}
    for name in (*only, *skip, *values):
        if name not in (cases if name in values else known):
            what = "no case's id" if name in values else "neither a check's code nor a case's id"
            raise BadInput(
                f"“{one_line(name, 60)}” is {what}. List the fixes again: the files may have changed."
            )
    typed = {name: typed_value(cases[name], text, Prefixes(audit.prefixes)) for name, text in values.items()}
    verdicts = dict.fromkeys([*only, *values], True) | dict.fromkeys(skip, False)
    return Choices(verdicts, not only, typed)


def value_pairs(given: Sequence[str]) -> dict[str, str]:
    if wrong := next((text for text in given if "=" not in text), None):
        raise BadInput(f"“{one_line(wrong, 60)}” names no case. Write ID=VALUE.")
    return {name: text for name, _, text in (pair.partition("=") for pair in given)}


def typed_value(case: Offender, text: str, prefixes: Prefixes) -> Term:
    """Plain text keeps the value's language or datatype. Text in quotes or in <> is read as Turtle."""
    if not takes_value(case):
        raise BadInput("This fix has no value to replace. Take it or skip it.")
    old = case.property if case.fix == "property" else case.value
    assert old
    written = _IN_TURTLE.fullmatch(text) if case.fix != "property" else None
    if written:
        value = re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), written[1])
        new = literal(value, _iri_in(written[3], prefixes) if written[3] else "", written[2] or "")
    elif old.is_iri or re.fullmatch(r"<\w+:\S+>", text):
        new = iri(_iri_in(text, prefixes))
    elif text.strip():
        is_retyped = case.fix == "value" and case.other and case.other.kind == "literal"
        new = replace(case.other if is_retyped and case.other else old, value=text)
    else:
        raise BadInput('The value is empty. Type one, or "" for an empty text.')
    if new.kind == "literal" and not is_well_formed(new):
        raise BadInput(
            f"“{one_line(new.value, 60)}” is not a valid {prefixes.shorten(new.datatype)}. "
            'For another datatype, write it as in Turtle: "1950"^^xsd:gYear.'
        )
    if comparable(new) == comparable(old):
        raise BadInput("That is the value that it has now. To keep it, skip the fix.")
    return new


def as_typed(case: Offender, prefixes: Prefixes) -> str:
    """What `typed_value` reads as the case's fix, or else as its value."""
    term = case.other if case.fix in ("value", "property") else case.value
    assert term
    if term.is_iri and case.fix != "property" and case.value and not case.value.is_iri:
        return f"<{term.value}>"  # A prefixed name would be read as text.
    is_plain = term.kind == "literal" and re.fullmatch(r'[^\s"<]([^\n\r\t]*\S)?', term.value)
    return term.value if is_plain else prefixes.write(term)


def _iri_in(text: str, prefixes: Prefixes) -> str:
    if found := prefixes.expand(text):
        return found
    raise BadInput(f"“{one_line(text, 60)}” is no IRI. Write <the whole IRI>, or use a prefix of the graph.")


def change_of(case: Offender) -> Change:
    assert case.property and case.value
    subject: Cell = [iri(case.owner), " › ", case.subject] if case.owner else [case.subject]
    new = case.other or case.value
    if case.fix == "inverse":
        return Change([case.value], [], [new, " ", case.subject])
    if case.fix == "remove":
        return Change(subject, [case.property, " ", case.value], [])
    if case.fix == "property":
        return Change(subject, [case.property, " ", case.value], [new, " ", case.value])
    before, after = changed_parts([case.value], [new], _LONGEST_WHOLE)
    return Change(subject, [case.property, " ", *before], [case.property, " ", *after])


def as_lines(audit: Audit, most: int) -> Iterator[str]:
    """Each fix with its id, for up to `most` of each finding."""
    sheet = sheet_of(replace(audit, findings=[], dismissed=[]))  # Only for its names of terms.
    listed = [(found, fixes) for found in audit.findings if (fixes := fixes_in(found, Choices()))]
    yield f"{sheet.title}: {counted(sum(len(fixes) for _, fixes in listed), 'fix', 'fixes')}"
    if any(found.omitted for found, _ in listed):
        yield "That counts only the first cases of a long finding. A patch has them all."
    for found, fixes in listed:
        yield from ("", f"{one_line(found.message, 400)} [{found.code}]")
        for case in fixes[:most]:
            subject, before, after = change_of(case)
            place = file_and_line(case.file, case.line)
            yield f"  {case.id}  {sheet.words(sheet.identified(subject))}  {place}".rstrip()
            yield from (
                f"    {sign} {sheet.words(side)}" for sign, side in (("-", before), ("+", after)) if side
            )
        if len(fixes) > most:
            yield f"  and {len(fixes) - most:,} more"
