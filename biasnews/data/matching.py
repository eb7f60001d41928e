"""Put human and machine texts on a fair footing, so that only the writing tells them apart."""

import string
import unicodedata
from functools import cache
from itertools import product

import regex
lazy from confusable_homoglyphs.confusables import confusables_data

from biasnews.data.text import one_line, sentences

EXCERPT_SENTENCES = (3, 4)

_PLAIN_PUNCTUATION = str.maketrans("“”„‘’‚–—", "\"\"\"'''--")
_INVISIBLE = regex.compile(r"[\p{Cf}\p{Default_Ignorable_Code_Point}]")
_SPACE_BEFORE_STOP = regex.compile(r" (?=[,.;:!?]+(?:[ \"']|$))")


def normalise(text: str) -> str:
    """Remove what tells of typesetting or of disguise: spacing, invisible marks, look-alikes."""
    if not text.isascii():
        # Before NFKC, which would turn some look-alikes into other letters, and again after it.
        visible = _INVISIBLE.sub("", text).translate(_look_alikes())
        text = unicodedata.normalize("NFKC", visible).translate(_look_alikes()).translate(_PLAIN_PUNCTUATION)
    return _SPACE_BEFORE_STOP.sub("", one_line(text))


@cache
def _look_alikes() -> dict[int, str]:
    """Letters that Unicode lists as confusable with an ASCII letter, such as the Cyrillic а."""
    table = {}
    for letter in string.ascii_letters:
        for twin in (entry["c"] for entry in confusables_data.get(letter, [])):
            # NFKC knows better where it gives ASCII: Unicode files every bold I under l.
            if len(twin) == 1 and twin.isalpha() and not unicodedata.normalize("NFKC", twin).isascii():
                table[ord(twin)] = "I" if letter == "l" and twin.isupper() else letter
    return table


def first_words(text: str, count: int) -> str:
    """Without closing punctuation, which would show whether the text was cut or ended by itself."""
    return " ".join(text.split()[:count]).rstrip(string.punctuation + " ")


def matched_pair(human: str, machine: str) -> tuple[str, str]:
    """Both texts normalised and cut to the same number of words, so that length gives nothing away."""
    human, machine = normalise(human), normalise(machine)
    length = min(len(human.split()), len(machine.split()))
    return first_words(human, length), first_words(machine, length)


def excerpts(human: str, machine: str) -> tuple[str, str]:
    """The first three or four sentences of each, whichever come closest in length."""
    choices = (
        [normalise("".join(parts[:count])) for count in EXCERPT_SENTENCES]
        for parts in (sentences(human.strip()), sentences(machine.strip()))
    )
    first, second = min(product(*choices), key=lambda pair: abs(len(pair[0].split()) - len(pair[1].split())))
    return first, second
