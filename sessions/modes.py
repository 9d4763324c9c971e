"""The modes of a run. Sessions store their values."""

from enum import StrEnum


class Mode(StrEnum):
    """How a run's tool calls are made."""

    TOOLS = "tools"
    """The model calls tools."""
    GUIDED = "guided"
    """The model chooses actions under a JSON schema, and writes queries under a grammar."""
    FORM = "form"
    """The model writes a line of SQL, and code writes the query."""
    MANUAL = "manual"
    """The user plays the model."""
    MCP = "mcp"
    """An outside agent calls the tools."""
    NONE = "none"
    """There is no model, so the run ends with its brief."""


class Purpose(StrEnum):
    """What form mode asked the model for."""

    REWORD = "reword"
    """The question in English, so that it stands alone."""
    TRANSLATE = "translate"
    """The question in the graph's own language, so that its words find the labels."""
    FORM = "form"
    KIND = "kind"
    """The kind of answer that the question asks for."""
    TERMS = "terms"
    """The names and other terms in the question that an answer must account for."""
    PICK = "pick"
    """One of the lists that were found around the named things."""
    SHEET = "sheet"
    """SQL over one wide table, which needs no joins."""
    FILTER = "filter"
    """The tests that narrow the list that was picked."""
    SUMMARY = "summary"
    """A way to rank or total that list."""
    REFINE = "refine"
    """A form that starts from the list that was picked."""
    OTHER_SHEET = "other_sheet"
    """SQL over a second wide table, around another class."""
    AGAIN = "again"
    """The form once more, with the reason why it failed."""
    SQL = "sql"
    """Ordinary SQL, with the model's own joins."""
    CHECK = "check"
    """Whether one candidate, read in words and with its first rows, is the answer."""
    EVIDENCE = "evidence"
    """Nothing: code made the choice, and the model was not called."""
