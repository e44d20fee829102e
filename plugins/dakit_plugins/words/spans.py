"""From spans of characters to tokens, given where each token starts and ends."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence

import dakit

TAGS = 3
_OUTSIDE, _BEGIN, _INSIDE = range(TAGS)


def covering(span: tuple[int, int], starts: Sequence[int], ends: Sequence[int]) -> range:
    """The tokens that a span touches: at least one."""
    first = min(bisect_right(ends, span[0]), len(starts) - 1)
    return range(first, max(bisect_left(starts, span[1]), first + 1))


def mention_tags(
    mentions: Iterable[tuple[int, int]], starts: Sequence[int], ends: Sequence[int]
) -> list[int]:
    tags = [_OUTSIDE] * len(starts)
    for mention in (covering(span, starts, ends) for span in mentions):
        tags[mention.start : mention.stop] = [_BEGIN] + [_INSIDE] * (len(mention) - 1)
    return tags


def aspect_window(length: int, aspect: range, limit: int, spelling: str) -> slice:
    """At most `limit` tokens, centred on the aspect as far as the text allows."""
    if len(aspect) > limit:
        raise dakit.UserError(
            f"The aspect {spelling[:60]!r} has {len(aspect)} tokens, which the encoder has no room "
            "for. Raise its max_tokens."
        )
    start = max(min(aspect.start - (limit - len(aspect)) // 2, length - limit), 0)
    return slice(start, min(start + limit, length))
