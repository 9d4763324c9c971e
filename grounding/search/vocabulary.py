"""Searching classes and properties by KGVoyager's method: BM25 and embeddings, fused by reciprocal rank."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from triplescope.grounding.common.matching import has_typo, normalized_name, plain_words, similarity, words
from triplescope.grounding.common.text import local_name
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.hits import WEIGHTS, Field, Hit, HitKind, Hits
from triplescope.grounding.model.summary import Named, Summary
from triplescope.grounding.search.bm25 import Bm25, stem

PRUNE_BELOW = 0.125
ALWAYS_KEPT = 3
# With the customary 60, no rank under 400 would ever fall below the threshold.
RANK_OFFSET = 1
_DEPTH = 30
_FEW_TERMS = 200
"""Their lexicon is made too quickly to stall the screen, so no key pays for a thread."""
_COMMENT_WEIGHT = 0.2
# Among entities, a term that is merely the nearest would be noise.
_CLOSE_COSINE = 0.55
_MEANING_WEIGHT = 0.7

_Texts = tuple[tuple[tuple[str, ...], str], ...]


def listed(summary: Summary, kind: HitKind) -> Sequence[Named]:
    return [*summary.classes, *summary.empty_classes] if kind == "class" else summary.properties


async def search_vocabulary(
    graph: Graph, text: str, kind: HitKind, *, among: set[str] | None = None, with_entities: bool = False
) -> Hits:
    """Searches classes or properties.

    `with_entities` keeps only convincing hits, scored on the same scale as entities.
    """
    entries = [entry for entry in listed(graph.summary, kind) if among is None or entry.iri in among]
    lexicon = _lexicon(entries) if len(entries) <= _FEW_TERMS else await asyncio.to_thread(_lexicon, entries)
    by_words = lexicon.ranked(text)
    nearest = await graph.ranker.nearest(text, lexicon.phrases, _DEPTH) if entries else None
    cosines = dict(nearest.ranked if nearest else ())
    fused: defaultdict[int, float] = defaultdict(float)
    for ranking in (by_words[:_DEPTH], list(cosines)):
        for rank, place in enumerate(ranking, start=1):
            fused[place] += 1 / (RANK_OFFSET + rank)
    # The very name that was typed comes first, whatever the model finds near.
    for place in lexicon.by_name.get(normalized_name(text), ()):
        fused[place] = 1.0
    order = sorted(fused, key=lambda place: (-fused[place], place))
    if with_entities:
        hits = [_hit(entries[place], kind, text, None, cosines.get(place, 0)) for place in order]
        hits = [hit for hit in hits if hit.score]
    else:
        kept = [
            p
            for rank, p in enumerate(order)
            if rank < ALWAYS_KEPT or fused[p] >= PRUNE_BELOW * fused[order[0]]
        ]
        kept += [place for place in range(len(entries)) if place not in kept][
            : max(ALWAYS_KEPT - len(kept), 0)
        ]
        best = 1.0 if cosines else 1 / (RANK_OFFSET + 1)
        hits = [
            _hit(entries[p], kind, text, min(fused[p] / best, 1), 0 if p in by_words else cosines.get(p, 0))
            for p in kept
        ]
    return Hits(text, hits, lexical=nearest.absent if nearest else "")


def _hit(entry: Named, kind: HitKind, text: str, fused: float | None, cosine: float) -> Hit:
    local = local_name(entry.iri)
    label = entry.label or local
    names: list[tuple[Field, str]] = [
        ("name", label),
        ("name", local),
        *(("alias", alias) for alias in entry.aliases),
    ]
    score, field, name = max(
        (
            (similarity(text, name, every_word=fused is None) * WEIGHTS[field], field, name)
            for field, name in names
        ),
        key=lambda match: match[0],
    )
    if not score and fused is None:
        score, field, name = (cosine * _MEANING_WEIGHT if cosine >= _CLOSE_COSINE else 0.0), "meaning", label
    elif not score:
        field, name = (
            ("meaning", label) if cosine else ("comment", entry.comment) if fused else ("none", label)
        )
    is_typo = field in WEIGHTS and similarity(text, name) > 0 and has_typo(text, name)
    return Hit(
        entry.iri,
        label,
        kind,
        round(score if fused is None else fused, 3),
        (),
        field,
        "" if name == label else name,
        "",
        is_typo,
    )


class _Lexicon:
    def __init__(self, texts: _Texts) -> None:
        self.phrases = tuple(
            " ".join(plain_words(names[0]) if " " in names[0] else words(names[0])) for names, _ in texts
        )
        self.by_name: defaultdict[str, set[int]] = defaultdict(set)
        documents = []
        for place, (names, comment) in enumerate(texts):
            for name in names[:2]:
                self.by_name[normalized_name(name)].add(place)
            document = {stem(word): _COMMENT_WEIGHT for word in plain_words(comment)[:20]}
            documents.append(
                document | {stem(w): 1.0 for name in names for w in (*words(name), *plain_words(name))}
            )
        self.by_name.pop("", None)
        self._bm25 = Bm25(documents)

    def ranked(self, text: str) -> list[int]:
        scores = self._bm25.scores(list(dict.fromkeys([*words(text), *plain_words(text)])))
        exact = self.by_name.get(normalized_name(text), ())
        return sorted(scores, key=lambda place: (place not in exact, -scores[place], place))


def _lexicon(entries: Sequence[Named]) -> _Lexicon:
    return _lexicon_of(tuple((e.iri, e.label, e.aliases, e.comment) for e in entries))


@lru_cache(maxsize=8)
def _lexicon_of(entries: tuple[tuple[str, str, tuple[str, ...], str], ...]) -> _Lexicon:
    return _Lexicon(
        tuple(
            ((label or local_name(iri), local_name(iri), *aliases), comment)
            for iri, label, aliases, comment in entries
        )
    )
