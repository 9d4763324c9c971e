"""The step that asks for SQL over one wide table: its text, its grammar, and the form for its reply."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from triplescope.agent.form.terms import telling_words
from triplescope.grounding.common.matching import words
from triplescope.grounding.common.phrases import Sentence
from triplescope.grounding.form.grammar import grammar_without_joins
from triplescope.grounding.form.tokens import in_quotes
from triplescope.grounding.query.fields import Kind
from triplescope.sessions import events as ev

_TYPES: dict[str, str] = {Kind.NUMBER: "INT", Kind.DATE: "DATE"}
_FEW_COLUMNS = 6
_TEST = re.compile(r"(?:\A| AND )((?:'[^']*'|(?! AND )[^'])+)")
_TEXT_TEST = re.compile(r"\w+ (?:=|LIKE) '((?:[^']|'')*)'")
_FLAG = re.compile(r"(\w+) (?:IS (?:NOT )?NULL|!= ''|= '?(?:true|false)'?)")
"""A test with no value that a question could name, so that only its column can be called for."""
_COUNT_OF_A_COLUMN = re.compile(r"SELECT COUNT\((\w+)\) FROM ")
_GROUPS = re.compile(r"(?:GROUP BY |COUNT\(DISTINCT )(\w+)")
_PRESENT = re.compile(r"(\w+) IS NOT NULL")
_EQUALS_A_PATTERN = re.compile(r" = (?='%[^']+%')")
_TEXT = re.compile(r"'(?:[^']|'')*'")
_ONE_SELECT = re.compile(
    r"(?!.*\(SELECT )(?P<start>.*? FROM \w+)"
    r"(?: WHERE (?P<where>(?:'[^']*'|[^'])*?))?(?P<end> (?:GROUP|ORDER) BY .*)?;?"
)
_PIECE = re.compile(rf"{_TEXT.pattern}|\bAS \w+|\bFROM (?P<table>\w+)|(?<![.\w])(?P<column>\w+)\b(?![.(])")


@dataclass(frozen=True)
class AskingOfASheet:
    offered: ev.OfferedSheet

    @property
    def text(self) -> str:
        lines, columns = [f"CREATE TABLE {self.offered.name} ("], self.offered.columns
        for column in columns:
            line = f"{column.name} {_TYPES.get(column.kind, 'TEXT')}{'' if column is columns[-1] else ','}"
            if column.named:
                line += f" -- {', '.join(map(in_quotes, column.named))}"
            elif column.values:
                line += f" -- one of {', '.join(map(in_quotes, column.values))}"
            elif column.example:
                line += f" -- e.g. {column.example}"
            lines.append(line)
        return "\n".join([*lines, ")"])

    @property
    def grammar(self) -> str:
        return grammar_without_joins(self.offered.name, [column.name for column in self.offered.columns])

    def forms_for(self, reply: str, question: str) -> list[str]:
        """As it is written, and then with each of the slips that a small model makes put right."""
        parts = _ONE_SELECT.fullmatch(reply)
        if parts is None:
            return [self._form(reply)]
        columns, sentence = self.offered.columns, Sentence(question)
        given = {word for each in columns for text in (*each.named, *each.values) for word in words(text)}

        def is_made_up(test: str) -> bool:
            text = _TEXT_TEST.fullmatch(test)
            if text is None:
                return False
            return not any(word in given or sentence.places_of(word) for word in words(text[1]))

        def is_copied(test: str) -> bool:
            copies = (f"{each.name} = {in_quotes(each.example)}" for each in columns if each.example)
            return test in copies and (is_made_up(test) or test.endswith("…'"))

        def is_idle(test: str) -> bool:
            flag = _FLAG.fullmatch(test)
            if flag is None:
                return is_made_up(test)
            column = flag[1].replace("_", " ")
            return not any(map(sentence.places_of, telling_words(column) or words(column)))

        written = [test for test in _tests_in(parts["where"] or "") if not is_copied(test)]
        bare = [*written[:1], *(test for test in written[1:] if not is_idle(test))]
        choices = (written, bare, self._with_the_left_out(bare, reply), *_each_name_once(bare))
        wheres = (" AND ".join([*tests, *self._understood(tests, parts)]) for tests in choices)
        texts = [f"{parts['start']}{where and ' WHERE '}{where}{parts['end'] or ''}" for where in wheres]
        texts += (*self._counted_otherwise(texts[0]), *self._showing_what_is_present(parts, written))
        return [self._form(text) for text in dict.fromkeys(texts)]

    def _showing_what_is_present(self, parts: re.Match[str], tests: list[str]) -> Iterator[str]:
        """Asked for a thing's parts, a model may select the thing itself where it has any."""
        things, name = self.offered.columns[0].name, self.offered.name
        present = [found for test in tests if (found := _PRESENT.fullmatch(test))]
        rest = [test for test in tests if not _PRESENT.fullmatch(test)]
        lists_the_things = parts["start"] == f"SELECT {things} FROM {name}" and not parts["end"]
        if lists_the_things and rest and len(present) == 1:
            yield f"SELECT {present[0][1]} FROM {name} WHERE {' AND '.join(rest)}"

    def _understood(self, tests: list[str], parts: re.Match[str]) -> list[str]:
        """Nobody says that a thing is not its own peer, or that the rows with no value are no group."""
        things, *others = self.offered.columns
        found, end = [], parts["end"] or ""
        for column in others:
            for text in map(in_quotes, column.named if column.is_of_peers else ()):
                if f"{column.name} = {text}" in tests:
                    found.append(f"{things.name} != {text}")
                elif column.name in parts["start"]:
                    found.append(f"{column.name} != {text}")
            if end.startswith(f" GROUP BY {column.name} ORDER BY ") and " LIMIT " in end:
                found.append(f"{column.name} IS NOT NULL")
        return [test for test in found if test not in tests]

    def _counted_otherwise(self, reply: str) -> Iterator[str]:
        things = self.offered.columns[0].name
        counted, present = _COUNT_OF_A_COLUMN.match(reply), _PRESENT.search(reply)
        if counted and counted[1] != things and " BY " not in reply:
            yield reply.replace("COUNT(", "COUNT(DISTINCT ", 1)
        # To the model, a thing has a row for each of a column's values.
        if present and (f" GROUP BY {things} " in reply or f" WHERE {things} = " in reply):
            yield reply.replace("COUNT(*)", f"COUNT({present[1]})")

    def _with_the_left_out(self, tests: list[str], reply: str) -> list[str]:
        """With a test for each named value that the reply has no word of."""
        said, found = set(words(" ".join(_TEXT.findall(reply)))), list(tests)
        # “No French title” is written as no title at all.
        for column in sorted(self.offered.columns, key=lambda each: f"{each.name} IS NULL" not in tests):
            for text in (each for each in column.named if said.isdisjoint(words(each))):
                said.update(words(text))
                test = f"{column.name} = {in_quotes(text)}"
                if (lack := f"{column.name} IS NULL") in found:
                    found.remove(lack)
                    test = f"NOT {test}"
                found.append(test)
        return found

    def _form(self, reply: str) -> str:
        """With each column's path in place of its name."""
        columns, groups = self.offered.columns, _GROUPS.findall(reply)
        paths = {
            each.name: each.group if each.group and each.name in groups else each.path for each in columns
        }

        def written(piece: re.Match[str]) -> str:
            if piece["table"] == self.offered.name:
                return f"FROM {self.offered.table}"
            return paths.get(piece["column"], piece[0])

        reply = _EQUALS_A_PATTERN.sub(" LIKE ", reply)
        first, shown = columns[0], reply.removeprefix("SELECT ").partition(" FROM ")[0]
        listed = shown.split(", ")
        is_all = shown == "*" or (listed[0] == first.name and len(paths.keys() & listed) > _FEW_COLUMNS)
        is_tested = shown in paths and (f" {shown} = '" in reply or f" {shown} LIKE '" in reply)
        is_given = is_tested and not re.search(rf" OR | GROUP BY | {first.name} = '", reply)
        # It means the things, and neither all that is known of them nor the value that it was given.
        if (is_all or is_given) and first.path == self.offered.table:
            reply = reply.replace(f"SELECT {shown} ", f"SELECT {first.name} ", 1)
        return _PIECE.sub(written, reply)


def _each_name_once(tests: list[str]) -> Iterator[list[str]]:
    """Shown a name beside two columns, a model may test both."""
    texts = {test: found[1].casefold() for test in tests if (found := _TEXT_TEST.fullmatch(test))}
    for test, text in texts.items():
        if [*texts.values()].count(text) > 1:
            yield [each for each in tests if each == test or texts.get(each) != text]


def _tests_in(where: str) -> list[str]:
    """Those that must all hold. With an OR or a BETWEEN among them, they are taken as one."""
    if re.search(r" OR | BETWEEN ", _TEXT.sub("", where)):
        return [f"({where})"]
    return _TEST.findall(where)
