"""ShEx shapes, in the compact syntax. A sample gives no bounds."""

from grounding.figures import show_count, show_share
from grounding.schema.exports.names import Names
from grounding.schema.model import ClassSummary, PropertyUse, Summary


def write(summary: Summary, name: str) -> str:
    names = Names(summary)
    listed = {entry.iri for entry in summary.classes}

    def label(iri: str) -> str:
        return f"<urn:shape:{names.identifier(iri)}>"

    def constraint(use: PropertyUse) -> str:
        options = dict.fromkeys(
            names(target.iri)
            if target.kind == "datatype"
            else f"@{label(target.iri)}"
            if target.iri in listed
            else {"iri": "IRI", "blank": "BNODE", "class": "NONLITERAL"}.get(target.kind, ".")
            for target in use.targets
        )
        value = "." if "." in options or not options else " OR ".join(options)
        bounds = (use.min_count > 0, use.most == 1) if use.basis == "exact" else (False, False)
        mark = {(True, True): "", (True, False): " +", (False, True): " ?", (False, False): " *"}[bounds]
        return f"  {names(use.iri)} {value}{mark} ;  # {show_share(use.coverage, use.basis)}"

    def shape(entry: ClassSummary) -> str:
        typing, mark = list(map(names, summary.typing)), " ?" if len(summary.typing) > 1 else ""
        lines = [
            (
                f"{label(entry.iri)} EXTRA {' '.join(typing)} {{  # "
                f"{show_count(entry.count, entry.basis)} instances"
            )
        ]
        lines += (f"  {predicate} [ {names(entry.iri)} ]{mark} ;" for predicate in typing)
        return "\n".join([*lines, *map(constraint, entry.properties or ()), "}"])

    return names.document(list(map(shape, summary.classes)), "PREFIX {}: <{}>")
