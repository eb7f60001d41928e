"""Take the sender off an article, so that a scorer must judge what it says, not who says it."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from functools import cache

import regex
import tldextract

from biasnews.data.cleaning import passage_identity, passages
from biasnews.data.furniture import without_furniture
from biasnews.data.style import without_house_style
from biasnews.data.text import PARAGRAPH_BREAK, one_line, tidy_paragraphs

KNOWN_OUTLETS = """
    ABC, ABC News, AFP, AP, Agence France-Presse, AlterNet, Al Jazeera, American Conservative,
    American Spectator, Associated Press, Atlantic, Axios, BBC, BBC News, Blaze, Bloomberg, Breitbart,
    Breitbart News, Business Insider, BuzzFeed, BuzzFeed News, CBN, CBN News, CBS, CBS News, CNBC, CNN,
    CNNMoney, Christian Science Monitor, Daily Beast, Daily Caller, Daily Caller News Foundation, Daily Kos,
    Daily Mail, Daily Signal, Daily Wire, Democracy Now, Economist, Epoch Times, Federalist,
    Financial Times, FiveThirtyEight, Forbes, Fox, Fox Business, Fox News, Fox News Channel, Free Beacon,
    Gateway Pundit, Getty, Getty Images, Guardian, HuffPost, Huffington Post, InfoWars, Intercept, Jacobin,
    LA Times, Los Angeles Times, MSNBC, MarketWatch, Media Matters, Mother Jones, NBC, NBC News, NPR, NYT,
    National Review, Newsmax, Newsweek, New Republic, New Yorker, New York Post, New York Times, OANN, PBS,
    Politico, ProPublica, Reuters, Salon, Slate, Talking Points Memo, The Hill, The Nation, The Week,
    ThinkProgress, Townhall, UPI, USA Today, Vanity Fair, Vox, WSJ, Wall Street Journal,
    Washington Examiner, Washington Free Beacon, Washington Post, Washington Times, Weekly Standard
"""

_LONGEST_NAME = 5  # Words.
_FEWEST_ARTICLES = 5
_WORD = r"([\p{L}\p{N}]+)(?:\.com\b)?"
_FIRST_WORD = regex.compile(rf"(?=\p{{Uppercase}})(?<![\p{{L}}\p{{N}}]){_WORD}")
_NEXT_WORD = regex.compile(rf"[ -]{_WORD}")
_NAME = r"\p{Lu}[\p{L}.'’-]*(?: (?:and )?\p{Lu}[\p{L}.'’-]*,?){1,7}"
_CREDIT = regex.compile(
    rf"^(?:By|BY) {_NAME}[ ,|]*$"
    rf"|\((?:[Aa]dditional r|R)eporting by [^()]*\)"
    r"|^.{0,160} contributed (?:to this (?:report|story|article)|reporting)\b.{0,80}$"
    r"|\bFollow [^.\n]{1,60} on Twitter\b.{0,60}$",
    regex.MULTILINE,
)
_GAP = "\ue000"  # Marks where a name stood.
_CAPITALS = r"\p{Lu}[\p{Lu}./ ]{2,30}(?:, \p{Lu}[\p{L}. ]{1,20}?)?"
_PLACE = rf"{_CAPITALS}|\p{{Lu}}[\p{{L}}., ]{{2,30}}(?=\({_GAP})"
_SOURCE = rf" ?\(?{_GAP}(?!['’])\)?:?(?: ?(?:[—–]|--?))?"
_DATELINE = regex.compile(rf"^(?:(?:{_PLACE})?(?:{_SOURCE}| ?[—–]| --?(?= )) ?)+", regex.MULTILINE)
_REMAINS = regex.compile(rf"\( ?{_GAP} ?\)| [-|–—] {_GAP}$|{_GAP}(?:['’]s?(?!\w))?", regex.MULTILINE)
_SUFFIXES = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)  # Its own list; no download.


@cache
def outlet_of(domain: str) -> str:
    """One name for all the hosts of an outlet: edition.cnn.com is cnn.com."""
    return _SUFFIXES(domain).top_domain_under_public_suffix or domain


def outlet_names(domains: Iterable[str], texts: Iterable[str]) -> list[str]:
    """The well-known outlets and a corpus's regular ones, as letters without spaces.

    A corpus's own name is passed over if it is also an ordinary word: vice.com must not cost "Vice
    President".
    """
    counts = Counter(_letters(_SUFFIXES(domain).domain or domain) for domain in domains)
    regular = {name for name, count in counts.items() if count >= _FEWEST_ARTICLES and len(name) > 2}
    for text in texts:
        regular.difference_update(text.split())
    return sorted(regular.union(map(_letters, KNOWN_OUTLETS.split(","))))


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


class Anonymiser:
    """Stored scorers depend on what this removes."""

    def __init__(self, names: Collection[str], boilerplate: Collection[int] = ()) -> None:
        self.names, self.boilerplate = frozenset(names), frozenset(boilerplate)
        self.beginnings = {name[:end] for name in names for end in range(len(name) + 1)}

    def __call__(self, text: str, stand_in: str = "") -> str:
        """Without outlet names, datelines, bylines, page furniture and known boilerplate, on one line.

        A `stand_in` is for human readers: it takes the place of a name inside a sentence, and house style
        stays.
        """
        story = without_furniture(tidy_paragraphs(text))
        paragraphs = self._without_boilerplate(story).split(PARAGRAPH_BREAK)
        marked = PARAGRAPH_BREAK.join(map(self._marked, paragraphs))
        if stand_in:  # A name that opens a paragraph can be its subject, not its dateline.
            marked = regex.sub(rf"{_GAP}(?= \p{{Ll}})", stand_in, marked)
        # Again, since a dateline can have hidden some.
        marked = self._without_boilerplate(_DATELINE.sub("", marked))
        if stand_in:
            marked = marked.replace(_GAP, stand_in)
        unsigned = _CREDIT.sub("", _REMAINS.sub("", marked))
        return one_line(unsigned if stand_in else without_house_style(unsigned))

    def _without_boilerplate(self, text: str) -> str:
        return "".join(part for part in passages(text) if passage_identity(part) not in self.boilerplate)

    def _marked(self, paragraph: str) -> str:
        """The longest run of capitalised words that spells a name goes, with a "The" before it."""
        pieces, done = [], 0
        for first in _FIRST_WORD.finditer(paragraph):
            if first.start() >= done and (end := self._name_end(paragraph, first)):
                pieces += [paragraph[done : first.start()], _GAP]
                done = end
        return "".join(pieces) + paragraph[done:]

    def _name_end(self, paragraph: str, word: regex.Match[str] | None) -> int:
        letters, end = "", 0
        for _ in range(_LONGEST_NAME):
            if word is None or word[1][0].islower():
                break
            letters += word[1].lower()
            bare = letters.removeprefix("the")
            if letters in self.names or bare in self.names:
                end = word.end()
            elif letters not in self.beginnings and bare not in self.beginnings:
                break
            word = _NEXT_WORD.match(paragraph, word.end())
        return end
