"""A query as a command or a program that sends it. A secret appears only as the name of its variable."""

import shlex
from urllib.parse import unquote, urlsplit

from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.sparql.guard import check

_SOME_ENDPOINT = SourceSpec("", "http://localhost:7878/query")


def _target(spec: SourceSpec | None) -> SourceSpec:
    if spec is None or spec.kind != "endpoint":
        return _SOME_ENDPOINT
    user = urlsplit(spec.location).username
    return (
        spec.changed(auth="basic", user=unquote(user), secret_env="SPARQL_PASSWORD")
        if user and not spec.auth
        else spec
    )


def as_curl(query: str, source: SourceSpec | None) -> str:
    spec = _target(source)
    accept = "text/turtle" if check(query).returns_triples else "application/sparql-results+json"
    parts = [f"curl {shlex.quote(spec.public_location)}", f"-H 'Accept: {accept}'"]
    if spec.auth in ("basic", "digest"):
        parts.append(f'--{spec.auth} -u {shlex.quote(spec.user + ":")}"${spec.secret_env}"')
    elif spec.auth:
        parts.append(
            f'-H "{"Authorization: Bearer" if spec.auth == "bearer" else spec.header + ":"} '
            f'${spec.secret_env}"'
        )
    parts += [f"--cacert {shlex.quote(spec.ca_file)}"] if spec.ca_file else []
    fields = [*(f"default-graph-uri={graph}" for graph in spec.graphs), f"query={query}"]
    return " \\\n  ".join([*parts, *(f"--data-urlencode {shlex.quote(field)}" for field in fields)])


def as_python(query: str, source: SourceSpec | None) -> str:
    spec, returns_triples = _target(source), check(query).returns_triples
    form, secret = "TURTLE" if returns_triples else "JSON", f"os.environ[{spec.secret_env!r}]"
    lines = [
        *(["import os", ""] if spec.auth else []),
        f"from SPARQLWrapper import {form}, POST, SPARQLWrapper",
        "",
    ]
    lines += ["QUERY = (", *(f"    {line!r}" for line in query.splitlines(keepends=True)), ")", ""]
    lines += [
        f"client = SPARQLWrapper({spec.public_location!r}, returnFormat={form})",
        "client.setMethod(POST)",
    ]
    if spec.auth in ("basic", "digest"):
        lines += [
            f"client.setHTTPAuth({spec.auth.upper()!r})",
            f"client.setCredentials({spec.user!r}, {secret})",
        ]
    elif spec.auth:
        header = (
            f"'Authorization', 'Bearer ' + {secret}"
            if spec.auth == "bearer"
            else f"{spec.header!r}, {secret}"
        )
        lines.append(f"client.addCustomHttpHeader({header})")
    lines += (f"client.addParameter('default-graph-uri', {graph!r})" for graph in spec.graphs)
    lines += [
        "client.setQuery(QUERY)",
        f"client.queryType = {check(query).form!r}  # Comments can fool its own guess.",
    ]
    return "\n".join([*lines, f"print(client.queryAndConvert(){'.decode()' if returns_triples else ''})", ""])
