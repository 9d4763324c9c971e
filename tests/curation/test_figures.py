"""Totals with bars, and a page that plots coordinates."""

import re
import zipfile

import pytest

import triplescope
from tests.support.driving import using, workbench
from tests.tui.test_curating import choose, line_with, open_table

WRECKS = "".join(
    f':w{n} a :Wreck ; rdfs:label "wreck {n}" ; :sank "{year}-03-01"^^xsd:date .'
    for n, year in enumerate((1901, 1902, 1905, 1909, 1921))
)
PORTS = """
:suva a :Port ; rdfs:label "Suva <b>" ; :location [ :lat -18.1 ; :long 178.4 ] .
:apia a :Port ; rdfs:label "Apia" ; :location [ :lat -13.8 ; :long "-171.8" ] .
:noumea a :Port ; rdfs:label "Nouméa" ; :location [ :lat -22.3 ; :long 166.4 ] .
:lost a :Port ; rdfs:label "Swapped" ; :location [ :lat 166.4 ; :long -22.3 ] .
"""


def dots(page):
    found = re.findall(r'<circle cx="([\d.]+)" cy="([\d.]+)".*?<title>(.*?) \(', page)
    return {name: (float(x), float(y)) for x, y, name in found}


def test_totals_have_bars_in_proportion(cli, turtle, tmp_path):
    arguments = ("instances", ":Wreck", "-s", turtle(WRECKS), "--by", "sank:decade")
    rows = [line.split() for line in cli(*arguments).out.splitlines()[2:]]
    assert rows == [["1900", "4", "█" * 40], ["1920", "1", "█" * 10]]
    cli(*arguments, "-o", tmp_path / "wrecks.html")
    assert re.findall(r'"bar" style="width: ([\d.]+)', (tmp_path / "wrecks.html").read_text()) == [
        "24.00",
        "6.00",
    ]


async def test_the_app_draws_bars_and_exports_a_plot(turtle, tmp_path):
    async with using(workbench(turtle(PORTS + WRECKS))) as user:
        await open_table(user, "Port")
        await choose(user, "e", str(tmp_path / "ports.html"))
        await user.sees("Wrote 4 rows")
        await user.press("escape")
        await user.press("home")
        await open_table(user, "Wreck")
        await choose(user, "g", "sank decade")
        await user.sees("instances by sank decade")
        assert 3.8 < line_with(user, "1900").count("█") / line_with(user, "1920").count("█") < 4.2
    page = (tmp_path / "ports.html").read_text()
    at = dots(page)
    # West to east, across the date line; then north to south.
    assert sorted(at, key=lambda name: at[name][0]) == ["Nouméa", "Suva &lt;b&gt;", "Apia"]
    assert sorted(at, key=lambda name: at[name][1]) == ["Apia", "Suva &lt;b&gt;", "Nouméa"]
    assert "one valid pair of coordinates: 1 row" in page and "<b>" not in page


def test_python_exports_rows_and_reports(turtle, tmp_path):
    text = """:oslo a :City ; rdfs:label "Oslo " ; :at "POINT(10.7 59.9)" .
    :rome a :City ; rdfs:label "Rome" ; :at "<http://www.opengis.net/def/crs/EPSG/0/4326> POINT(41.9 12.5)" .
    :tycho a :City ; rdfs:label "Tycho" ; :at "<http://www.wikidata.org/entity/Q405> Point(-11.2 -43.3)" ."""
    with triplescope.open(source := turtle(text)) as workspace:
        workspace.export(workspace.instances(":City"), tmp_path / "cities.html")
        workspace.export(audit := workspace.audit(), tmp_path / "audit.xlsx")
        for path, words in ((source, "only read"), ("audit.xlsx", "exists"), ("a.patch", "patch=True")):
            with pytest.raises(triplescope.BadInput, match=words):
                workspace.export(audit, tmp_path / path)
    titles = re.findall(r"<circle.*?<title>(.*?)<", (tmp_path / "cities.html").read_text())
    assert [" ".join(title.split()) for title in titles] == ["Oslo (59.9, 10.7)", "Rome (41.9, 12.5)"]
    assert zipfile.is_zipfile(tmp_path / "audit.xlsx")
