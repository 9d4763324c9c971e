"""An endpoint that answers from a store in this process, with no server."""

from dataclasses import replace as changed
from types import SimpleNamespace

import pyoxigraph as ox
from msgspec.structs import replace

from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.results.native import collect
from triplescope.grounding.schema.profile import ProfiledEndpoint
from triplescope.grounding.sources.replies import ResultPage

HOST = "http://here.example"


class Scripted(ProfiledEndpoint):
    """`script` has, by some words of a query, an error to raise or the number of rows at which to cut."""

    transport = SimpleNamespace(name="none")

    def __init__(self, folder, trig, script=None, documents=None, **quirks):
        super().__init__(SourceSpec("here", f"{HOST}/sparql"), cache=folder)
        self.engine, self.store, self.asked = changed(self.engine, **quirks), ox.Store(), []
        self.script, self.documents = script or {}, documents or {}
        self.store.load(trig, ox.RdfFormat.TRIG)

    async def _open(self):
        pass

    async def document(self, url, accept):
        self.asked.append(url)
        text = self.documents.get(url.removeprefix(HOST))
        return text and SimpleNamespace(body=text.encode(), url=url)

    async def _send(self, query, limits):
        self.asked.append(query.text)
        result = collect(self.store.query(query.text), 10_000, 10**7)
        match next((what for words, what in self.script.items() if words in query.text), None):
            case int(rows):
                result = replace(result, rows=result.rows[:rows], partial="it was cut")
            case type() as error:
                raise error("Refused.")
        return ResultPage(result, False)
