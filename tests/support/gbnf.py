"""Random sentences of a GBNF grammar, read from its text."""

import json
import re
import string

DEPTH = 11
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|\[(?:[^]\\]|\\.)*\]|\{\d+,\d+\}|[\w-]+|[()|?]')


def sentence(grammar, chance):
    rules = {
        name: _TOKEN.findall(body) for name, body in (line.split(" ::= ") for line in grammar.splitlines())
    }

    def choice(tokens):
        """Takes alternatives off the front of `tokens`, up to a closing bracket."""
        options = [[]]
        while tokens and (token := tokens.pop(0)) != ")":
            if token == "|":
                options.append([])
            elif token == "?" or token[0] == "{":
                options[-1][-1][1:] = (0, 1) if token == "?" else map(int, token[1:-1].split(","))
            else:
                options[-1].append([choice(tokens) if token == "(" else token, 1, 1])
        return options

    parsed = {name: choice(tokens) for name, tokens in rules.items()}

    is_tight = chance.random() < 0.5

    def write(part, depth):
        if part == "o" and is_tight:  # Tokens that touch are where a grammar and a lexer disagree.
            return ""
        if isinstance(part, list):
            # The first alternative never recurses, so taking it ends the sentence.
            items = chance.choice(part) if depth < DEPTH else part[0]
            counts = (
                min(most, fewest + chance.choice((0, 0, 1, 2)) * (depth < DEPTH)) for _, fewest, most in items
            )
            return "".join(
                write(item[0], depth) for item, count in zip(items, counts, strict=True) for _ in range(count)
            )
        if part[0] == "[":
            return chance.choice(re.findall(part, string.printable + "é"))
        return json.loads(part) if part[0] == '"' else write(parsed[part], depth + 1)

    return write("root", 0)
