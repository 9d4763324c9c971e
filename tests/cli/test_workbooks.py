"""Workbooks are read back by another library."""

from datetime import datetime

import openpyxl

from tests.conftest import EX

VALUES = {
    '"=1+1"': "=1+1",
    '"{=A1}"': "{=A1}",
    '"<r><t>x</t></r>"': "<r><t>x</t></r>",
    '"007"': "007",
    "12": 12,
    "-1.5": -1.5,
    "0.0e5": 0,
    "1e-999": "1e-999",
    "1234567890123456789": "1234567890123456789",
    '"NaN"^^xsd:double': "NaN",
    '"many"^^xsd:integer': "many",
    "true": True,
    '"2020-02-29"^^xsd:date': datetime(2020, 2, 29),
    '"2020-01-02T03:04:05+02:00"^^xsd:dateTime': datetime(2020, 1, 2, 3, 4, 5),
    '"1850-01-01"^^xsd:date': "1850-01-01",
    ":x": EX + "x",
}


def rows_of(file):
    rows = list(openpyxl.load_workbook(file).active.iter_rows())
    assert not any(cell.data_type == "f" or cell.hyperlink for row in rows for cell in row)
    return [[cell.value for cell in row] for row in rows]


def test_text_stays_text_and_numbers_and_dates_are_real(cli, turtle, tmp_path):
    file = turtle("".join(f":s{n:02} :p {value} ." for n, value in enumerate(VALUES)))
    out = tmp_path / "out.xlsx"
    command = ("query", "-s", file, "-q", "SELECT ?v { ?s ?p ?v } ORDER BY ?s", "-o")
    assert cli(*command, out).status == 0
    assert rows_of(out) == [["v"], *([value] for value in VALUES.values())]
    assert "--force" in cli(*command, out).err
    assert ".xlsx" in cli(*command, tmp_path / "out.xls").err
    assert "only read" in cli(*command, file, "--format", "csv", "--force").err


def test_totals_and_reports(cli, turtle, tmp_path):
    text = ':a a :Ship ; rdfs:label "=Auk " ; :port "Hull" . :b a :Ship ; :port "Hull" .'
    file, old = turtle(text), turtle(":a a :Ship .", "old.ttl")
    cli("instances", "Ship", "-s", file, "--by", "port", "-o", tmp_path / "totals.xlsx")
    assert rows_of(tmp_path / "totals.xlsx")[1][:2] == ["Hull", 2]
    cli("audit", "-s", file, "-o", tmp_path / "audit.xlsx")
    row = next(row for row in rows_of(tmp_path / "audit.xlsx") if row[0] == "stray-space")
    assert (row[5], row[-1]) == ("=Auk ", file.read_text().partition("=Auk")[0].count("\n") + 1)
    cli("compare", old, file, "-o", tmp_path / "changes.xlsx")
    assert rows_of(tmp_path / "changes.xlsx")[1][-2:] == [1, 2]
