"""One order from two kinds of evidence. Both run from 0 to 1, so they are added, and a weak match stays weak."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

# The cosine below which the model's nearness alone finds nothing.
MEANING_FLOOR = 0.28
_KEYWORD_WEIGHT = 0.4
# Of a term's worth, the part that depends on BM25: how often it occurs, and in how short a text.
_BM25_PART = 0.03
# Between equals, what the person said or asked for comes before a stranger's headline.
_OWN_BONUS = 0.05


def keyword_scores(matches: Sequence[Mapping[int, float]], documents: int) -> dict[int, float]:
    """The share of the query that each document holds, rare terms counting for more. `matches` has each term's."""
    rarities = [math.log(1 + (documents + 1) / (len(found) + 1)) for found in matches]
    scores: defaultdict[int, float] = defaultdict(float)
    for found, rarity in zip(matches, rarities, strict=True):
        worth, best = rarity / sum(rarities), max(found.values(), default=0) or 1
        for document_id, bm25 in found.items():
            scores[document_id] += worth * (1 - _BM25_PART + _BM25_PART * bm25 / best)
    return scores


def best_first(keywords: Mapping[int, float], cosines: Mapping[int, float], own: Collection[int]) -> list[int]:
    """Among equals, the one stored last."""

    def score(document_id: int) -> tuple[float, int]:
        share = keywords.get(document_id, 0)
        # One with no vector is taken to be as near as its words suggest.
        nearness = cosines.get(document_id, share / 2)
        # Squared, so that holding all of the query counts for much, and sharing a word with it for little.
        return _KEYWORD_WEIGHT * share**2 + nearness + _OWN_BONUS * (document_id in own), document_id

    near = (document_id for document_id, cosine in cosines.items() if cosine >= MEANING_FLOOR)
    return sorted({*keywords, *near}, key=score, reverse=True)
