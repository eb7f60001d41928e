import random
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import made_up_body

from biasnews.config import Source
from biasnews.data.corpus import Corpus
from biasnews.data.duplicates import fingerprints, resembles
from biasnews.data.outlets import Anonymiser
from biasnews.data.reader import Entry
from biasnews.data.speeches import speech_passages
from biasnews.data.splits import Division, split_corpus

_BLANK = dict.fromkeys(["domain", "date", "bias", "leaning", "publication", "group"]) | {"authors": []}


def entry(number, body=None, **fields):
    article = {**_BLANK, "id": str(number), "headline": "", "body": body or made_up_body(number), **fields}
    return Entry(article, "news.csv", number, "news.csv")


def clean_corpus(entries, min_words):
    folder = tempfile.TemporaryDirectory()
    corpus = Corpus(entries, min_words, Path(folder.name))
    corpus.keeps_alive = folder
    return corpus


def split(entries, by="cluster", seed=0, division=None):
    corpus = clean_corpus(entries, 5)
    source = Source(
        path=None, min_words=5, split_by=by, split_seed=seed, validation_share=0.1, test_share=0.2
    )
    split_corpus(corpus, source, division or Division())
    return corpus


def by_id(corpus, field):
    return {row["id"]: row[field] for row in corpus.rows()}


def test_boilerplate_goes_and_the_rest_stays():
    quote = "“We will win,” she said."
    entries = [entry(n, f"{made_up_body(n)}\n\n{quote}\n\nCopyright {2010 + n} The Daily.") for n in range(6)]
    assert by_id(clean_corpus(entries, 5), "body") == {
        str(n): f"{made_up_body(n)}\n\n{quote}" for n in range(6)
    }


def test_boilerplate_goes_from_text_without_line_breaks():
    bodies = [made_up_body(n).replace("\n\n", " ") for n in range(6)]
    corpus = clean_corpus([entry(n, f"{body} Follow us on the radio.") for n, body in enumerate(bodies)], 5)
    assert sorted(by_id(corpus, "body").values()) == sorted(bodies)


@pytest.mark.parametrize(
    "furniture",
    [
        "Photos: The flood A boat drifts. Hide Caption 1 of 2 Photos: The flood A roof. Hide Caption 2 of 2",
        "Enlarge this image toggle caption Pool Pool",
        "toggle caption",
        "Image copyright Pool Image caption A boat drifts",
        'Media caption "We lost it all"',
        "Media playback is unsupported on your device Media caption A boat drifts",
        "Facebook Twitter Pinterest A boat drifts. Photograph: Pool",
        "FILE PHOTO: A boat drifts. REUTERS/Pool",
        "FILE - In this file photo, a boat drifts. (AP Photo/Pool)",
        "JUST WATCHED A boat (adrift?) Replay More Videos ... MUST WATCH A boat (adrift?) 02:18",
        "Play Video 1:00 A boat drifts - video",
        "The Flood The Flood Listen · 4:04 4:04",
        "Story highlights The water is rising",
        "SEE ALSO: Last year's flood",
        "( Also on POLITICO: Last year's flood)",
        "( PHOTOS: 10 floods)",
        "Will the dam hold? Read more",
        "Read or Share this story: https://example.com/flood",
    ],
)
def test_page_furniture_goes_even_where_it_outweighs_the_story(furniture):
    body = f"{furniture}\n\nThe river rose.\n\n{furniture}\n\nIt fell again."
    corpus = clean_corpus([entry(0, body), entry(1)], 5)
    assert by_id(corpus, "body") == {"0": "The river rose.\n\nIt fell again.", "1": made_up_body(1)}
    assert corpus.report()["articles_with_furniture"] == 1
    assert Anonymiser([])(body) == "The river rose. It fell again."


def test_only_the_caption_goes_from_text_without_line_breaks():
    body = "The river rose. Image caption A boat drifts. It fell again."
    assert by_id(clean_corpus([entry(0, body)], 5), "body") == {"0": "The river rose. It fell again."}


@pytest.mark.parametrize(
    "inside",
    [
        " Bartholomew (Bart) J. O'NeillDam vote is delayed Senators tour the river MORE",
        " Bart O'Neill'Not again': the river rises MORE",
        " Bart O'Neill5 things about the dam MORE",
    ],
)
def test_a_card_or_player_inside_a_paragraph_leaves_its_sentences_whole(inside):
    player = "JUST WATCHED The dam Replay More Videos ... MUST WATCH The dam 01:05 "
    body = (
        f"Sen. Bart O'Neill{inside} (Ohio) met Bart O'Neill{inside}, his son. {player}It rained.\n\nIt fell."
    )
    expected = "Sen. Bart O'Neill (Ohio) met Bart O'Neill, his son. It rained.\n\nIt fell."
    assert by_id(clean_corpus([entry(0, body)], 5), "body") == {"0": expected}


@pytest.mark.parametrize(
    "prose",
    [
        "Image copyright law is old.\n\nImage caption models are new.\n\nThe caption was on Pinterest.",
        "Story highlights are short.\n\nThey should read more",
        "THE DAM AND THEN THE TOWN FELL. IT RAINED MORE.\n\nIt fell again.",
        "WATCH: The river rises\n\n(UPDATE: It fell again.)",
        "Smith Senior Smith's sign said NO MORE.\n\nI JUST WATCHED it fall.",
        f"Related: {made_up_body(0, sentences=9)}\n\nIt fell again.",
    ],
)
def test_prose_that_resembles_furniture_stays(prose):
    assert by_id(clean_corpus([entry(0, prose)], 5), "body") == {"0": prose}


def test_copies_of_a_wire_story_share_a_cluster_and_keep_their_text():
    story = made_up_body(0, sentences=30)
    entries = [entry(n, f"{story}\n\n{made_up_body(n + 50, sentences=4)}") for n in range(7)]
    corpus = clean_corpus([*entries, entry(7, story[: len(story) * 3 // 4]), entry(8)], 5)
    assert sorted(Counter(by_id(corpus, "cluster").values()).values()) == [1, 8]
    assert by_id(corpus, "body")["3"].startswith(story)


@pytest.mark.parametrize(
    ("headline", "fields", "expected"),
    [
        ("Vote fails - Breitbart", {"domain": "breitbart.com"}, "Vote fails"),
        ("Vote fails - The New York Times", {"publication": "New York Times"}, "Vote fails"),
        ("Tax - and spend | Fox News", {"domain": "foxnews.com"}, "Tax - and spend"),
        ("Vote fails - Again", {"domain": "breitbart.com"}, "Vote fails - Again"),
    ],
)
def test_only_outlet_suffixes_leave_a_headline(headline, fields, expected):
    assert next(clean_corpus([entry(0, headline=headline, **fields)], 5).rows())["headline"] == expected


def test_a_recurring_suffix_goes_even_without_an_outlet():
    corpus = clean_corpus([entry(n, headline=f"Vote {n} - Daily Bugle") for n in range(5)], 5)
    assert by_id(corpus, "headline") == {str(n): f"Vote {n}" for n in range(5)}


def test_every_dropped_row_has_a_reason_and_the_labelled_copy_is_kept():
    entries = [entry(0), entry(1, made_up_body(0), bias=3.0), entry(2, "Subscribe now"), entry(3)]
    entries[3].article["body"] = ""
    corpus = clean_corpus(entries, 5)
    assert by_id(corpus, "bias") == {"1": 3.0}
    reasons = {row["row"]: row["reason"] for row in corpus.dropped()}
    assert reasons == {0: "exact duplicates", 2: "under 5 words", 3: "without text"}


def test_ids_that_collide_are_told_apart():
    assert len(by_id(clean_corpus([entry(0, id="1"), entry(1, id="1")], 5), "body")) == 2


@settings(max_examples=12)
@given(st.integers(0, 999), st.sampled_from(["cluster", "outlet", "date"]), st.booleans())
def test_splits_never_leak_and_ignore_row_order(seed, by, divided):
    rng, entries = random.Random(seed), []
    for number in range(80):
        story = rng.randrange(50)
        body = f"{made_up_body(story, sentences=20)} {made_up_body(number + 100, sentences=4)}"
        entries.append(
            entry(number, body, domain=f"o{rng.randrange(12)}", date=f"2019-01-{rng.randint(10, 30)}")
        )
        entries[-1].article["headline"] = str(story)
    division = Division({"news.csv"}, 0.4, seed) if divided else None
    corpus = split(entries, by, seed, division)

    homes = defaultdict(set)
    for row in corpus.rows():
        homes[row["headline"]].add((row["split"], row["reserved"]))
        if by != "cluster":
            homes[row["domain" if by == "outlet" else "date"], row["reserved"]].add(row["split"])
    assert all(len(places) == 1 for places in homes.values())
    assert len([*corpus.rows(), *corpus.dropped()]) == len(entries)
    shuffled = split(rng.sample(entries, len(entries)), by, seed, division)
    assert list(by_id(shuffled, "split").items()) == list(by_id(corpus, "split").items())


def test_a_growing_corpus_keeps_its_splits_and_their_shares():
    small, large = (by_id(split([entry(n) for n in range(size)]), "split") for size in (300, 900))
    assert small.items() <= large.items()
    assert Counter(large.values())["test"] == pytest.approx(180, abs=36)


def test_the_newest_articles_are_the_test_split():
    corpus = split([entry(n, date=f"2019-01-{n + 10}") for n in range(10)] + [entry(10)], "date")
    assert [by_id(corpus, "split")[str(n)] for n in range(10)] == ["train"] * 7 + [
        "validation",
        "test",
        "test",
    ]
    assert corpus.report()["dropped"] == {"without the date to split by": 1}


def test_speeches_are_split_whole_and_each_job_trains_and_tests_on_both_parties():
    entries = [Entry(passage, "speeches", n, "speeches") for n, passage in enumerate(speech_passages())]
    rows = list(split(entries, division=Division({"speeches"}, 0.4, 0)).rows())
    assert len({(r["group"], r["reserved"], r["split"]) for r in rows}) == len({r["group"] for r in rows})
    assert (
        len({(r["reserved"], r["split"], r["leaning"]) for r in rows if r["split"] != "validation"})
        == 2 * 2 * 2
    )


def test_a_known_text_is_recognised_through_restyling():
    body = made_up_body(1, sentences=20)
    restyled = "(AP) " + body.upper().replace("\n\n", " ").replace(".", "!")
    assert list(resembles(fingerprints([restyled, made_up_body(2)]), fingerprints([body]))) == [True, False]


def test_the_fingerprint_recipe_is_the_one_that_stored_scorers_hold():
    assert fingerprints(["The quick brown fox jumps over the lazy dog."])[0, :3].tolist() == [
        23575567,
        1431478780,
        763287004,
    ]
