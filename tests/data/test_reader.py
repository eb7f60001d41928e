import csv
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SHARED, needs_shared, read_rows, write_lines

from biasnews.config import Layout
from biasnews.data.reader import read_articles
from biasnews.data.speeches import speech_passages
from biasnews.data.tables import write_rows
from biasnews.data.text import sentences
from biasnews.errors import UserError


def read(path, **layout):
    return [entry.article for entry in read_articles([str(path)], Layout(**layout))]


@pytest.fixture
def from_csv(tmp_path):
    def load(text, **layout):
        (tmp_path / "news [1].csv").write_text(text, encoding="utf-8")
        return read(tmp_path / "news [1].csv", **layout)

    return load


def test_fields_are_recognised_and_normalised(from_csv):
    (article,) = from_csv(
        "\ufeffID, Title,Url,Author,date,Bias,text\r\n"
        '007,NA,https://www.Example.org/a?b,"A. One, B. Two, Jr. and C. Three",'
        '"Tue, 19 Mar 2019 19:39:00 GMT",-3.5,"First  line.\r\n\r\n null "\r\n'
    )
    assert article == {
        "id": "007",
        "headline": "NA",
        "body": "First line.\n\nnull",
        "domain": "example.org",
        "date": "2019-03-19",
        "authors": ["A. One", "B. Two, Jr.", "C. Three"],
        "bias": -3.5,
        "leaning": None,
        "publication": None,
        "group": None,
    }


def test_label_names_win_over_class_indices(from_csv):
    articles = from_csv("text,bias,bias_text\na,0,right\nb,2,Lean Left\n")
    assert [(a["bias"], a["leaning"]) for a in articles] == [(None, "right"), (None, "left")]


def test_bare_indices_need_a_stated_meaning(from_csv):
    with pytest.raises(UserError, match="row 1: the label 0 looks like a class index"):
        from_csv("text,bias\na,0\nb,2\n")
    articles = from_csv("text,bias\na,0\nb,2\n", class_indices=["right", "center", "left"])
    assert [a["leaning"] for a in articles] == ["right", "left"]
    assert [a["bias"] for a in from_csv("text,bias\na,0\nb,2\n", columns={"bias": "bias"})] == [0, 2]


def test_a_small_rating_in_its_own_file_stays_a_rating(tmp_path):
    write_lines(tmp_path / "a.jsonl", [{"text": "a", "bias": 2}])
    write_lines(tmp_path / "b.jsonl", [{"text": "b", "bias": -17.5}])
    assert [a["bias"] for a in read(tmp_path)] == [2, -17.5]


@pytest.mark.parametrize(
    ("dates", "expected"),
    [
        ("04-07-2019 04-20-2019", ["2019-04-07", "2019-04-20"]),
        ("04/07/19 20/04/19 2019-03-04", ["2019-07-04", "2019-04-20", "2019-03-04"]),
        ("43528 43549.75", ["2019-03-04", "2019-03-25"]),
        ("0001-11-30 soon 2019 2019-02-30", [None] * 4),
    ],
)
def test_dates(from_csv, dates, expected):
    assert [
        a["date"] for a in from_csv("text,date\n" + "".join(f"a,{d}\n" for d in dates.split()))
    ] == expected


def test_an_ambiguous_date_is_settled_by_a_month_column_or_an_option(from_csv):
    assert from_csv("text,date,month\na,04-07-2019,7\n")[0]["date"] == "2019-07-04"
    assert from_csv("text,date\na,04-07-2019\n", date_order="month-first")[0]["date"] == "2019-04-07"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"title,story\nx,y\n", "no column named body or .* it has 'title', 'story'"),
        ("a.csv", b"text,bias\na,5.5\nb,43\n", "row 2: the rating 43 is outside"),
        ("a.csv", b"text,bias\na,left\nb,purple\n", "row 2: unknown label 'purple'"),
        ("a.csv", b"text,date\na,04-07-2019\n", "row 1: .* day first or month first"),
        ("a.csv", b"text,bias\na,left,extra\n", "line 2: has 3 cells, and the header has 2"),
        ("a.csv", b"text,text\na,b\n", "'text' twice"),
        ("a.csv", b"text\ncaf\xe9\n", "not UTF-8 .* --encoding"),
        ("a.csv", b"text,title\nOne line\nand another,x\n", "line 2: has 1 cells"),
        ("a.csv", b'title,text\nx,"Cut off', "line 2: unexpected end of data. Look for an unclosed quote"),
        (
            "a.csv",
            b"text,article\na,b\n",
            "'text' and 'article' could each be the text. .* --column body=NAME",
        ),
        ("a.csv", b"text,bias\na,left\n\n,\nb,purple\n", "row 4: unknown label"),
        ("a.csv", b"", "no rows to read"),
        ("a.csv", b"text,bias\n", "no rows to read"),
        ("a.csv.gz", b"text", "cannot be read"),
        ("a.zip", b"text", "cannot be read"),
        ("a.xlsx", b"text", "cannot be read"),
        ("a.jsonl", b'{"text": "a"}\n\n{"text": \n', "line 3: not valid JSON"),
        ("a.jsonl", b'{"text": ["a"]}\n', "row 1: the body is a list"),
        ("a.json", b"[1]", "item 1: expected a JSON object"),
        ("a.parquet", b"text", "cannot be read"),
        ("a.docx", b"", "cannot read this kind of file"),
    ],
)
def test_bad_input_names_the_file_the_place_and_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=re.escape(name) + ".*" + message):
        read(tmp_path / name)


@pytest.mark.parametrize("ending", ["csv", "jsonl", "json", "parquet"])
@given(texts=st.lists(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")), min_size=1))
def test_text_survives_a_round_trip(tmp_path_factory, ending, texts):
    path = tmp_path_factory.mktemp("trip") / f"rows.{ending}"
    rows = [{"id": "007", "when": "2019-01-01", "none": "NA", "text": f"x{text}"} for text in texts]
    write_rows(path, rows)
    assert read_rows(path) == rows


def test_half_an_emoji_does_not_cost_the_article(tmp_path):
    assert (
        read(write_lines(tmp_path / "a.jsonl", [{"text": "whole 😀 half \ud83d"}]))[0]["body"]
        == "whole 😀 half ?"
    )


def test_exported_text_is_no_spreadsheet_formula(tmp_path):
    write_rows(tmp_path / "out.csv", [{"a": "=1+1", "b": "-3.5", "c": -2, "d": "@x"}])
    assert list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))[1] == [
        "'=1+1",
        "-3.5",
        "-2",
        "'@x",
    ]


@given(st.text(st.characters(exclude_categories=["Cs"]) | st.sampled_from(". \n?Mr“”é")))
def test_sentences_join_back_into_the_text(text):
    assert "".join(sentences(text)) == text


def test_a_title_does_not_end_a_sentence():
    assert sentences("Mr. Smith left “home”. He slept.") == ["Mr. Smith left “home”. ", "He slept."]


def test_speeches_are_the_presidents_own_words_since_1981():
    passages = speech_passages()
    assert min(passage["date"] for passage in passages).startswith("1981")
    assert {p["leaning"] for p in passages if "Reagan" in p["group"]} == {"right"}
    assert {p["leaning"] for p in passages if "Obama" in p["group"]} == {"left"}
    assert not [p for p in passages if re.search(r"\[Laughter|Audience members?\. ", p["body"])]


@needs_shared
@pytest.mark.parametrize(
    ("name", "count", "dated", "rated", "classed"),
    [
        ("allsides.parquet", 12000, 12000 - 1401, 0, 12000),
        ("adfontes_train.csv", 1148, None, 1148, 0),
        ("xsum_gpt2xl.jsonl", 1000, 0, 0, 0),
        ("formats/all_the_news.csv", 1, 1, 0, 0),
        ("formats/allsides", 12, None, 0, 12),
        ("formats/webhose", 200, 200, 0, 0),
        ("formats/grover_realnews.jsonl", 8, 8, 0, 0),
    ],
)
def test_public_layouts_load_without_options(name, count, dated, rated, classed):
    articles = read(SHARED / name)
    filled = {field: sum(a[field] is not None for a in articles) for field in ("date", "bias", "leaning")}
    assert (len(articles), filled["bias"], filled["leaning"]) == (count, rated, classed)
    assert dated is None or filled["date"] == dated
