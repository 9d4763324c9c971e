"""What the summary shows that a curator may want to fix."""

from typing import NamedTuple

from grounding.prefixes import Prefixes
from grounding.schema.model import Summary
from grounding.terms import iri_ref, is_writable_iri


class Finding(NamedTuple):
    code: str
    message: str
    query: str
    """Lists the offenders."""


def findings(summary: Summary) -> list[Finding]:
    short = Prefixes(summary.prefixes).shorten
    found = []
    for entry in summary.classes:
        for use in entry.properties or ():
            datatypes = [target.iri for target in use.targets if target.kind == "datatype"]
            if len(datatypes) > 1 and is_writable_iri(use.iri) and is_writable_iri(datatypes[0]):
                message = f"{short(use.iri)} of {short(entry.iri)} mixes {', '.join(map(short, datatypes))}"
                query = (
                    f"SELECT ?s ?value {{ ?s a {iri_ref(entry.iri)} ; {iri_ref(use.iri)} ?value "
                    f"FILTER(DATATYPE(?value) != {iri_ref(datatypes[0])}) }}"
                )
                found.append(Finding("mixed-datatypes", message, query))
    return found
