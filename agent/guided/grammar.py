"""A SPARQL grammar in GBNF, which xgrammar and llama.cpp both read, whose only IRIs are the given ones.

Repeats are bounded, so that a model which loops comes to an end. IRI() and SERVICE are left out, and so
are PREFIX lines: they declare themselves, and a small model would spend its tokens on them.
"""

import json
import re
from collections.abc import Iterable

from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.terms import iri, is_writable_iri
from triplescope.grounding.model.vocabulary import XSD
from triplescope.grounding.sparql.parser.expressions import FUNCTIONS

DATATYPES = tuple(
    XSD + name
    for name in (
        "string",
        "integer",
        "int",
        "decimal",
        "double",
        "float",
        "boolean",
        "date",
        "dateTime",
        "gYear",
    )
)
_MIXED_CASE = {
    "ISIRI": "isIRI",
    "ISBLANK": "isBlank",
    "ISLITERAL": "isLiteral",
    "ISNUMERIC": "isNumeric",
    "LANGMATCHES": "langMatches",
}
_LEFT_OUT = frozenset(
    {"IRI", "URI", "BNODE", "BOUND", "UUID", "STRUUID", "RAND", "MD5", "SHA1", "SHA256", "SHA384", "SHA512"}
)

# A word in capitals is a keyword. `s` is white space, and `o` optional white space. A rule with % in its name
# is written twice: for expressions in patterns, and for those that may hold aggregates.
_RULES = r"""
root ::= select | ASK (s WHERE)? o group
s ::= " " | "\n" " "{0,16}
o ::= s?
select ::= SELECT (s DISTINCT)? ((o "*" | item{1,12}) where (o order)? | gitem{1,12} where (o grouping)? (s having)? (s gorder)?) slice?
item ::= o var | o "(" o expr s AS s var o ")"
gitem ::= o var | o "(" o gexpr s AS s var o ")"
where ::= (s WHERE)? o group
grouping ::= GROUP s BY (s var){1,8}
having ::= HAVING o "(" o gexpr o ")"
%order ::= ORDER s BY (s (var | (ASC | DESC)? o "(" o %expr o ")" | %call)){1,4}
slice ::= s LIMIT s count (s OFFSET s count)? | s OFFSET s count (s LIMIT s count)?
count ::= [0-9]{1,7}
group ::= "{" o ((element o){0,24} (triples o)? | select o) "}"
element ::= triples (s "." | "." s) | (triples s)? block (o ".")?
block ::= group (o UNION o group){0,6} | (OPTIONAL | MINUS) o group | GRAPH s (var | node) o group | filter | bind | values
filter ::= FILTER (o "(" o expr o ")" | s call | s exists)
bind ::= BIND o "(" o expr s AS s var o ")"
values ::= VALUES s var o "{" o (constant s){0,20} constant o "}"
triples ::= (var | node | "[]") s properties
properties ::= verb s objects (o ";" o verb s objects){0,12}
objects ::= object (o "," o object){0,6}
object ::= var | constant | "[]" | "[" o verb s objects o "]"
verb ::= var | path
path ::= step (o ("/" | "|") o step){0,5}
step ::= ("^" | "!")? link ("*" | "+" | "?")? | "^"? "(" path ")" ("*" | "+" | "?")?
link ::= "a" | property
var ::= "?" [a-zA-Z_] [a-zA-Z0-9_]{0,47}
constant ::= node | string ("@" [a-z]{2,3} | "^^" datatype)? | number | "true" | "false"
number ::= "-"? [0-9]{1,12} ("." [0-9]{1,8})?
string ::= "\"" ([^"\\\n\r] | "\\" ["\\nt]){0,100} "\"" | "'" [^'\\\n\r]{0,100} "'"
exists ::= (NOT s)? EXISTS o group
%expr ::= %test (o ("&&" | "||") o %test){0,8}
%test ::= %sum (s ("=" | "!=" | "<" | ">" | "<=" | ">=") s %sum | s (NOT s)? IN o "(" o %sum (o "," o %sum){0,20} o ")")?
%sum ::= %unary (o ("*" | "/") o %unary | s ("+" | "-") s %unary){0,6}
%unary ::= "!"? (var | constant | "(" o %expr o ")" | %call | exists)
%function ::= BOUND o "(" var ")" | NOW "()" | (takes1 | datatype) o "(" o %expr o ")" | takes2 o "(" o %expr %more o ")" | takes3 o "(" o %expr %more %more o ")"
%more ::= o "," o %expr
call ::= function
gcall ::= gfunction | aggregate
aggregate ::= COUNT o "(" o "*" o ")" | (COUNT | SUM | AVG | MIN | MAX | SAMPLE) o "(" o (DISTINCT s)? expr o ")" | concat
concat ::= GROUP_CONCAT o "(" o (DISTINCT s)? expr (o ";" o SEPARATOR o "=" o string)? o ")"
"""


def grammar_for(properties: Iterable[str], nodes: Iterable[str], prefixes: Prefixes) -> str:
    """`nodes` are the classes and entities. Each IRI can be written in full, or as `prefixes` would."""

    def spellings(iris: Iterable[str], otherwise: str) -> str:
        forms = [
            form
            for value in sorted(set(iris))
            if is_writable_iri(value)
            for form in (prefixes.write(iri(value)), f"<{value}>")
        ]
        return " | ".join(map(_literal, dict.fromkeys(forms))) or otherwise

    rules = [
        _with_keywords(line.replace("%", mark))
        for line in _RULES.strip().splitlines()
        for mark in (("", "g") if line[0] == "%" else ("",))
    ]
    for count in (1, 2, 3):
        names = (
            name
            for name, (fewest, most) in FUNCTIONS.items()
            if fewest <= count <= most and name not in _LEFT_OUT
        )
        rules.append(f"takes{count} ::= {' | '.join(map(_keyword, names))}")
    rules += [
        f"property ::= {spellings(properties, _literal('a'))}",
        f"node ::= {spellings(nodes, 'datatype')}",
        f"datatype ::= {spellings(DATATYPES, '')}",
    ]
    return "\n".join([*rules, ""])


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _keyword(word: str) -> str:
    forms = dict.fromkeys(
        [word, word.lower(), word.title(), *([_MIXED_CASE[word]] if word in _MIXED_CASE else [])]
    )
    return f"({' | '.join(map(_literal, forms))})"


def _with_keywords(rule: str) -> str:
    return re.sub(r"(?<![\w\[-])[A-Z_]{2,}(?![\w\]-])", lambda word: _keyword(word[0]), rule)
