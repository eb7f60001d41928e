"""One spelling for what style guides spell differently, since house style gives an outlet away."""

import regex

_MARKS = str.maketrans({"“": '"', "”": '"', "‘": "'", "’": "'", "…": "...", "\xad": None})
_TITLES = {"Sen": "Senator", "Rep": "Representative", "Gov": "Governor", "Gen": "General"}
_RULES = [
    (regex.compile(pattern), replacement)
    for pattern, replacement in (
        (r"''|``", '"'),
        (r"[—–―]|-{2,}", " - "),
        (r"\. \. \.", "..."),
        (r"\b(?:Mr|Mrs|Ms|Dr)\.? (?=\p{Lu})", ""),
        (rf"\b({'|'.join(_TITLES)})\.", lambda match: _TITLES[match[1]]),
        (r"\b(?:\p{Lu}\.){2,}", lambda match: match[0].replace(".", "")),
        (r"%| per cent\b", " percent"),
        (r" \([RDI]-\p{Lu}[\p{L}. ]{1,20}\)|, [RDI]-\p{Lu}[\p{L}.]+(?: \p{Lu}[\p{L}.]+(?=,))?,?", ""),
        (r"https?://\S+|pic\.twitter\.com\S+", ""),
    )
]


def without_house_style(text: str) -> str:
    """`Mr. Lee (R-Utah) — of the U.S.` becomes `Lee - of the US`, give or take spaces."""
    text = text.translate(_MARKS)
    for pattern, replacement in _RULES:
        text = pattern.sub(replacement, text)
    return text
