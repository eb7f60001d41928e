"""Remove a web page's captions, players and teasers. Each differs, so none counts as boilerplate."""

import regex

from biasnews.data.cleaning import passages

_OPENING = regex.compile(
    r"toggle caption|(?:Image copyright|(?:Image|Media|Hide) caption|Facebook Twitter Pinterest) (?![a-z])"
    r"|FILE PHOTO: |FILE - |Play Video \d|Read or Share this story"
)
_CONTROLS = (
    "Hide Caption ",
    "Enlarge this image toggle caption",
    "Media playback is unsupported on your device",
    "Listen · ",
    "Email Sign Up By signing up",
    "from ABC News. Add Interest",
)

_LONGEST_TEASER = 200  # Characters. A longer passage has run together with some of the story.
_TEASER_OPENING = regex.compile(
    r"(?:SEE ALSO|RELATED|Related|READ MORE|Read more|ALSO READ): |\( (?:Also on POLITICO|[A-Z]{4,}): "
    r"|Story highlights (?![a-z])"
)

_INSIDE_PROSE = {
    "JUST WATCHED ": regex.compile(
        r"JUST WATCHED (.{1,200}?) Replay More Videos \.\.\. MUST WATCH \1(?: \d+:\d\d)?\s*"
    ),
    # A card that opens over a name: the name in full, run into three headlines.
    " MORE": regex.compile(
        r"\b(\p{Lu}[\p{L}'’-]*\p{Ll})\K (?:[\p{Lu}(]\S* ){1,5}?\1['\"‘“]?[\p{Lu}\d].{1,600}? MORE\b"
    ),
}
"""By a string that is quicker to look for than the pattern."""


def without_furniture(body: str) -> str:
    for sign, pattern in _INSIDE_PROSE.items():
        if sign in body:
            body = pattern.sub("", body)
    return "".join(part for part in passages(body) if not _is_furniture(part)).strip()


def _is_furniture(part: str) -> bool:
    if _OPENING.match(part) or any(map(part.__contains__, _CONTROLS)):
        return True
    return len(part) <= _LONGEST_TEASER and bool(
        _TEASER_OPENING.match(part) or part.rstrip().endswith(" Read more")
    )
