"""Choosing among fixes, showing them, and writing them, on audits that are made by hand."""

from pathlib import Path
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from tests.conftest import EX, PREFIXES
from tests.curation.test_fixes import stored
from triplescope.grounding.common.errors import BadInput, SourceError
from triplescope.grounding.curation.audit import blank_nodes, fixes, review
from triplescope.grounding.curation.model import Audit, AuditFinding, Offender
from triplescope.grounding.curation.places import patch
from triplescope.grounding.curation.places.index import Index
from triplescope.grounding.files.layout.texts import texts_of
from triplescope.grounding.files.reader import Reader
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.terms import Term, iri, literal
from triplescope.grounding.model.vocabulary import OWL, XSD
from triplescope.grounding.model.worker_messages import Input

A, B, P, Q = (iri(EX + name) for name in "abpq")
BLANK, X, Y = Term("bnode", "n"), literal("x"), literal("y")
NAMES = Prefixes({"": EX, "xsd": XSD})
RESPELT = Offender(A, P, X, other=Y, fix="value", id="respelt")
RENAMED = Offender(A, P, X, other=Q, fix="property", id="renamed")
REMOVED = Offender(A, P, X, fix="remove", id="removed")
REVERSED = Offender(A, P, B, other=Q, fix="inverse", id="reversed")
UNFIXED = Offender(B, P, X, id="unfixed")


def audit_of(*cases, message="Faults", **more):
    """Each case, or list of cases, is a finding."""
    lists = (one if isinstance(one, list) else [one] for one in cases)
    findings = [
        AuditFinding(f"c{n}", "error", message, 1, "exact", [], "", "", one) for n, one in enumerate(lists)
    ]
    return Audit(findings, source="g", prefixes={"": EX}, **more)


def cases_in(audit):
    return [case for found in audit.findings for case in found.offenders]


def test_a_case_s_id_lasts_as_long_as_its_triple_and_check():
    owned = Offender(BLANK, P, X, owner=EX + "a", route=(EX + "q",))
    others = [
        UNFIXED,
        replace(UNFIXED, value=Y),
        replace(UNFIXED, property=Q),
        owned,
        replace(owned, owner=EX),
    ]
    ids = [case.id for case in cases_in(review.with_ids(audit_of(others, UNFIXED)))]
    assert (len(set(ids)), {len(one) for one in ids}) == (6, {10})
    again = replace(owned, subject=Term("bnode", "other"), line=7)
    nameless = [Offender(A), Offender(A, P), Offender(A, value=X), Offender(BLANK, P, X)]
    assert [case.id for case in cases_in(review.with_ids(audit_of([again, *nameless])))] == [
        ids[3],
        *[""] * 4,
    ]


@pytest.mark.parametrize(
    ("only", "skip", "values", "taken"),
    [
        ([], [], {}, "value:y property:q remove: - value:y"),
        (["c0", "renamed"], [], {}, "value:y property:q - - -"),
        (["c0"], ["respelt"], {}, "- - - - -"),
        ([], ["c2", "unknown-check"], {"unfixed": "z"}, "value:y property:q - value:z value:y"),
        ([], [], {"respelt": "z"}, "value:z property:q - - value:y"),
        ([], [], {"removed": "z"}, "- property:q value:z - value:y"),
        ([], ["removed"], {"removed": "z"}, "value:y property:q - - value:y"),
        ([], [], {"renamed": ":z"}, "value:y property:z remove: - value:y"),
        (["c1"], [], {"respelt": "z"}, "value:z property:q - - -"),
    ],
)
def test_the_fixes_that_are_taken(only, skip, values, taken):
    audit = audit_of(RESPELT, RENAMED, REMOVED, UNFIXED, replace(RESPELT, subject=Q, id="elsewhere"))
    chosen = review.as_chosen(audit, review.choices_for(audit, only, skip, values, ["unknown-check"]))
    shown = (
        f"{one.fix}:{one.other.value[-1] if one.other else ''}" if one.fix else "-"
        for one in cases_in(chosen)
    )
    assert " ".join(shown) == taken


def test_a_wrong_choice_is_refused_and_quoted_in_short():
    audit, long, short = audit_of(RESPELT), "x" * 61, f"“{'x' * 59}…”"
    date = replace(UNFIXED, value=literal("1", XSD + "date"))
    for refused, message in [
        (lambda: review.choices_for(audit, [], [], {"c0": "z"}, ()), "“c0” is no case's id"),
        (lambda: review.choices_for(audit, [long], [], {}, ()), f"{short} is neither"),
        (lambda: review.value_pairs([long]), f"{short} names no case"),
        (lambda: review.typed_value(date, long, NAMES), f"{short} is not a valid xsd:date"),
        (lambda: review.typed_value(RENAMED, long, NAMES), f"{short} is no IRI"),
        (lambda: review.typed_value(RENAMED, '"x"', NAMES), "is no IRI"),
        (lambda: review.typed_value(RESPELT, " ", NAMES), "The value is empty"),
        (lambda: review.typed_value(RESPELT, "x", NAMES), "the value that it has now"),
        (lambda: review.typed_value(RENAMED, ":p", NAMES), "the value that it has now"),
    ]:
        with pytest.raises(BadInput, match=message):
            refused()


def test_typed_text_takes_the_datatype_that_the_fix_would_give():
    year = literal("1950", XSD + "gYear")
    assert review.typed_value(replace(RESPELT, other=year), "1951", NAMES) == replace(year, value="1951")
    for case in (replace(RESPELT, other=B), replace(UNFIXED, other=year), REMOVED):
        assert review.typed_value(case, "1951", NAMES) == literal("1951")
    assert review.typed_value(replace(RENAMED, value=BLANK), ":q", NAMES) == Q
    cases = RESPELT, RENAMED, REMOVED, replace(RESPELT, other=B), replace(RESPELT, value=A, other=B)
    assert [review.as_typed(case, NAMES) for case in cases] == ["y", ":q", "x", f"<{EX}b>", ":b"]
    assert review.as_typed(replace(RESPELT, other=literal(" y")), NAMES) == '" y"'


def test_each_kind_of_fix_is_listed_as_before_and_after():
    owned = replace(REMOVED, subject=BLANK, owner=EX + "b", route=(EX + "q",), file="g.ttl", line=3)
    audit = audit_of([RESPELT, RENAMED], UNFIXED, [REVERSED, owned, REMOVED, REMOVED])
    assert [line.strip() for line in review.as_lines(audit, 2)][1:] == [
        *("", "Faults [c0]"),
        *("respelt  :a", '- :p "x"', '+ :p "y"'),
        *("renamed  :a", '- :p "x"', '+ :q "x"'),
        *("", "Faults [c2]"),
        *("reversed  :b", "+ :q :a"),
        *("removed  :b › []  g.ttl:3", '- :p "x"'),
        "and 2 more",
    ]
    cut = audit_of(RESPELT, RESPELT, message="m" * 401)
    cut.findings[0] = replace(cut.findings[0], omitted=1)
    title, caveat, _, heading, *_ = review.as_lines(cut, 1)
    assert (title[-9:], caveat[:16], heading) == (": 2 fixes", "That counts only", f"{'m' * 399}… [c0]")


AXIOM = "[] owl:annotatedSource :a ; owl:annotatedProperty {} ; owl:annotatedTarget {} ."
FIXED = [
    ([RESPELT, RENAMED], ":a :p 'x', 'z' . :b :p 'x' .", ":a :q 'y' ; :p 'z' . :b :p 'x' ."),
    ([RENAMED, REMOVED], ":a :p 'x', 'z' .", ":a :p 'z' ."),
    ([REVERSED], ":a :p :b . :b a :T ; :r 1 .", ":a :p :b . :b a :T ; :q :a ; :r 1 ."),
    ([REVERSED, replace(REMOVED, value=B)], ":a :p :b, 1 . :b :r 1 .", ":a :p 1 . :b :r 1 ."),
    ([REVERSED, replace(RESPELT, value=B, other=Q)], ":a :p :b . :q :r 1 .", ":a :p :q . :q :r 1 ; :q :a ."),
    ([replace(RENAMED, value=BLANK)], ":a :p [ :r 1 ], :b .", ":a :q [ :r 1 ] ; :p :b ."),
    (
        [RESPELT, RENAMED],
        ":a :p 'x', 'z' ."
        + AXIOM.format(":p", "'x'")
        + AXIOM.format(":p", "'z'")
        + AXIOM.format(":r", "'x'"),
        ":a :q 'y' ; :p 'z' ."
        + AXIOM.format(":q", "'y'")
        + AXIOM.format(":p", "'z'")
        + AXIOM.format(":r", "'x'"),
    ),
    ([REMOVED], ":a :p 'x', 1 ." + AXIOM.format(":p", "'x'"), ":a :p 1 ." + AXIOM.format(":p", "'x'")),
    (
        [Offender(BLANK, iri(OWL + "annotatedTarget"), X, "", Y, EX + "a", "value", ("",)), RESPELT],
        ":a :p 'x' ." + AXIOM.format(":p", "'x'"),
        ":a :p 'y' ." + AXIOM.format(":p", "'y'"),
    ),
    (
        [replace(RESPELT, other=X), replace(RESPELT, subject=B)],
        ":a :p 'x' . :b :p 'x' .",
        ":a :p 'x' . :b :p 'y' .",
    ),
]
HEAD = f"{PREFIXES}@prefix owl: <{OWL}> .\n"


@pytest.fixture
def patched(tmp_path, monkeypatch):
    """Gives the file's text after the patch, and the fixes that were left out."""

    def run(cases, text, name="g.ttl", **options):
        (file := tmp_path / name).write_text(HEAD + text)
        texts = list(
            texts_of(Reader([Input(str(file), **options)], tmp_path, lambda *_: None, 500, None, {}))
        )
        made = patch.Patch(Index(texts, cases, True), fixes.by_triple(audit_of(*cases)), tmp_path)
        monkeypatch.setattr(patch, "unified_diff", lambda name, before, after: b"\0" + after)
        after = made.written().decode().partition("\0")[2]
        return after.removeprefix(HEAD) or text, made.left_out

    return run


@pytest.mark.parametrize(("cases", "before", "after"), FIXED)
def test_an_update_and_a_patch_make_the_same_change(patched, cases, before, after):
    assert stored(before, fixes.as_update(audit_of(*cases, has_axioms=True))) == stored(after)
    assert stored(patched(cases, before)[0]) == stored(after)


def test_a_link_back_goes_with_others_like_it_or_else_with_the_class(patched):
    text = ":a :p :b .\n:b :r 1 .\n:b a :T .\n:b :r 2 .\n"
    assert patched([REVERSED], text)[0].split(":b :r 2")[0].count(":q") == 1
    assert ":q" not in patched([REVERSED], text)[0].split(":b a")[0]
    assert patched([REVERSED], text + ":b :q :c .")[0] == text + ":b :q :c, :a ."


def test_a_fix_that_fails_its_trial_is_left_out_alone(patched, monkeypatch):
    def passes(trial, changes):
        return all(change.statement.subject != B for change in changes) and original(trial, changes)

    original, cases = patch._Trial._passes, [replace(RESPELT, subject=node) for node in (A, B, P, Q)]
    monkeypatch.setattr(patch._Trial, "_passes", passes)
    after, left_out = patched(cases, ":a :p 'x' . :b :p 'x' . :p :p 'x' . :q :p 'x' .")
    assert after == ":a :p 'y' . :b :p 'x' . :p :p 'y' . :q :p 'y' ."
    assert left_out == [
        f'[c1] <{EX}b> <{EX}p> "x": no edit of g.ttl was found that changes just this triple.'
    ]
    tried = []
    monkeypatch.setattr(patch._Trial, "_passes", lambda trial, changes: tried.append(len(changes)))
    monkeypatch.setattr(patch, "_MAX_TRIED_BYTES", 0)
    many = [replace(RESPELT, value=literal(str(n))) for n in range(8)]
    assert len(patched(many, f":a :p {', '.join(repr(str(n)) for n in range(8))} .")[1]) == 8
    assert tried == [8, 4, 2, 1, 1, 2, 1, 1, 4, 2]


def test_an_edit_is_offered_only_if_the_parser_confirms_it(patched, monkeypatch):
    [reason] = patched([RESPELT], ":a :p 'x' .\n:b :p .", lenient=True)[1]
    assert reason.endswith("g.ttl has a syntax error, so an edit cannot be checked.")
    for wrong in (":a :p 'y' ; .. ", ":a :p 'y', 'z' .", ":a :p 'x', 'y' ."):
        monkeypatch.setattr(patch, "edited", lambda text, edits, wrong=wrong: (HEAD + wrong).encode())
        assert len(patched([RESPELT], ":a :p 'x' .")[1]) == 1
    [reason] = patched([replace(RESPELT, value=literal("x" * 400))], ":a :p 1 .")[1]
    assert reason.index(": its place") == 400


def test_a_patch_names_its_folder_and_each_file_from_there(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "in")
    for path, name in {
        "in/a/../g.ttl": "g.ttl",
        "link/g.ttl": "g.ttl",
        "g.ttl": str(tmp_path / "g.ttl"),
    }.items():
        text = SimpleNamespace(document=SimpleNamespace(path=str(tmp_path / path)))
        assert patch.name_of(text, tmp_path / "in") == name
    for folder, name in (("/data/in", "in"), ("/", "/")):
        made = patch.Patch(None, [], Path(folder))
        made._by_text["text"], made._diff = [], lambda text, fixes: b"diff"
        assert made.written().endswith(f"in the folder {name}.\n\ndiff".encode())


async def test_a_blank_node_s_owner_is_the_nearest_iri_above_it(monkeypatch):
    async def select(*query):
        if not rows:
            raise SourceError("Too costly.")
        return rows

    one, two, ring, note = (Term("bnode", name) for name in ("1", "2", "ring", "note"))
    links = [(A, P, one), (ring, Q, one), (one, Q, two), (ring, P, ring)]
    rows = [*({"s": s, "p": p, "value": value} for s, p, value in links), {"s": B, "value": note}]
    monkeypatch.setattr(blank_nodes, "Scan", lambda shared: SimpleNamespace(select=select))
    shared = SimpleNamespace(graph=SimpleNamespace(source=SimpleNamespace(is_remote=False)))
    cases = [replace(case, subject=node) for case in (RESPELT, UNFIXED) for node in (two, ring, note, A)]
    assert [(case.owner[-1:], case.route) for case in await blank_nodes.with_owners(cases, shared)] == [
        *(("a", (P.value, Q.value)), ("", ()), ("b", ("",)), ("", None)),
        *(("a", None), ("", None), ("b", None), ("", None)),
    ]
    rows.clear()
    assert await blank_nodes.with_owners(cases, shared) == cases


async def test_a_fix_is_withheld_only_from_the_blank_nodes_that_its_route_would_confuse(monkeypatch):
    async def select(*query):
        return rows

    def case(name, owner, value):
        return replace(RENAMED, subject=Term("bnode", name), owner=owner.value, value=value, route=(Q.value,))

    unaccepted = case("4", A, Term("bnode", "other"))
    cases = [case("1", A, BLANK), case("2", A, X), case("3", B, BLANK), RENAMED]
    rows = [
        {"s": c.subject, "p": P, "value": c.value, "owner": iri(c.owner)} for c in (*cases[:3], unaccepted)
    ]
    scan = SimpleNamespace(select=select, triples=str, partial="")
    monkeypatch.setattr(blank_nodes, "Scan", lambda shared: scan)
    assert [bool(one.fix) for one in await blank_nodes.without_stray_fixes(cases, None)] == [0, 1, 1, 1]


async def test_a_named_subject_keeps_its_fix_whatever_blank_nodes_say(monkeypatch):
    monkeypatch.delattr(blank_nodes, "Scan")
    assert await blank_nodes.without_stray_fixes([RESPELT], None) == [RESPELT]


def test_an_edit_that_swaps_two_blank_nodes_values_is_not_confirmed(patched, monkeypatch):
    text = ":a :p '{}' ; :q [ :r {} ] . :b :q [ :r {} ] ."
    for values, left_out in (("12", 0), ("21", 1)):
        copy = (HEAD + text.format("y", *values)).encode()
        monkeypatch.setattr(patch, "edited", lambda text, edits, copy=copy: copy)
        assert len(patched([RESPELT], text.format("x", 1, 2))[1]) == left_out
