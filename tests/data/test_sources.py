import csv
import datetime
import gzip
import io
import json
import resource
import zipfile

import datasets
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import cli, made_up_rows, run_here, start_cli, write_lines

from biasnews.config import Layout
from biasnews.data.reader import read_articles
from biasnews.errors import UserError
from biasnews.stages.prepare import Prepared

HEADER = ["title", "text", "date", "bias"]
ROWS = [
    ["Café “plan”", 'One; two, "three".\nFour.', "2019-03-04", "-3.5"],
    ["NA", "Five.", "2019-03-25", "12"],
]
EXPECTED = [
    ("Café “plan”", 'One; two, "three".\n\nFour.', "2019-03-04", -3.5),
    ("NA", "Five.", "2019-03-25", 12),
]


def read(path, **layout):
    return [entry.article for entry in read_articles([str(path)], Layout(**layout))]


def fields(path, **layout):
    return [(a["headline"], a["body"], a["date"], a["bias"]) for a in read(path, **layout)]


def as_csv(rows=(HEADER, *ROWS), **dialect):
    csv.writer(text := io.StringIO(), **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def zipped(**members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def workbook():
    book = openpyxl.Workbook()
    book.active.append(["Notes on the export"])
    sheet = book.create_sheet("Articles")
    for row in (
        ["Exported articles"],
        [],
        HEADER,
        *([*r[:2], datetime.date.fromisoformat(r[2]), float(r[3])] for r in ROWS),
    ):
        sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
LINES = "\r\n".join(map(json.dumps, OBJECTS))
SAVED = {
    "bom.csv": as_csv().encode("utf-8-sig"),
    "crlf.csv": as_csv().replace("\n", "\r\n").encode(),
    "mac.csv": as_csv().replace("\n", "\r").encode(),
    "semicolons.csv": ("sep=;\n" + as_csv(delimiter=";").replace("-3.5", "-3,5")).encode(),
    "utf16.tsv": as_csv(delimiter="\t").encode("utf-16"),
    "utf16be.csv": ("\ufeff" + as_csv()).encode("utf-16-be"),
    "headers.CSV": as_csv([[" TITLE", "Text ", " Date ", "BIAS"], *ROWS]).encode(),
    "empty_rows.csv": as_csv([[], HEADER, [""] * 4, ROWS[0], [], [" ", "", "", ""], ROWS[1], []]).encode(),
    "title.csv": as_csv(
        [["Articles, as exported", "", "", ""], ["Date", "today"], [], HEADER, *ROWS]
    ).encode(),
    "joined.csv": as_csv([HEADER, ROWS[0], HEADER, ROWS[1]]).encode(),
    "packed.csv.gz": gzip.compress(as_csv().encode()),
    "packed.zip": zipped(**{"README.txt": "Hello", "__MACOSX/._a.csv": "junk", "in/a.csv": as_csv()}),
    "book.xlsx": workbook(),
    "lines.jsonl": LINES.encode("utf-16"),
    "lines.json": LINES.encode(),
    "list.json.gz": gzip.compress(json.dumps(OBJECTS, indent=1).encode("utf-8-sig")),
    "wrapped.json": json.dumps({"status": "ok", "articles": OBJECTS}).encode(),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_gives_the_same_articles_however_it_was_saved(tmp_path, name):
    (tmp_path / name).write_bytes(SAVED[name])
    assert fields(tmp_path / name) == EXPECTED


@pytest.mark.parametrize(
    "spelling",
    [
        "%m/%d/%Y",
        "%d.%m.%Y %H:%M",
        "%a %d/%m/%y",
        "%B %d, %Y",
        "%d-%b-%Y",
        "%Y/%m/%d",
        "%Y%m%d",
        "%Y-%m-%dT23:30:00-05:00",
        "unix",
    ],
)
def test_the_usual_date_spellings(tmp_path, spelling):
    days = [datetime.datetime.fromisoformat(row[2]).replace(tzinfo=datetime.UTC) for row in ROWS]
    dates = [int(day.timestamp() * 1000) if spelling == "unix" else day.strftime(spelling) for day in days]
    (tmp_path / "a.csv").write_text(
        as_csv([HEADER, *([*row[:2], d, row[3]] for row, d in zip(ROWS, dates, strict=True))])
    )
    assert fields(tmp_path / "a.csv") == EXPECTED


def test_what_only_a_late_row_shows_holds_for_the_early_ones(tmp_path):
    rows = [["text", "date", "bias"], *[["a", "04/07/2019", "2"]] * 1500, ["b", "20/07/2019", "17.5"]]
    (tmp_path / "a.csv").write_text(as_csv(rows))
    assert fields(tmp_path / "a.csv")[0] == ("", "a", "2019-07-04", 2)
    (tmp_path / "a.csv").write_text(as_csv([*rows, *rows[1:600], ["c", "07/20/2019", "1"]]))
    with pytest.raises(UserError, match=r"row 1: .* day first or month first"):
        read(tmp_path / "a.csv")


def test_options_settle_what_a_file_cannot_show(tmp_path):
    (tmp_path / "a.csv").write_bytes(as_csv().encode("cp1252"))
    assert fields(tmp_path / "a.csv", encoding="cp1252") == EXPECTED
    (tmp_path / "a.tsv").write_text('text\tarticle\n"No," he said.\tother\n')
    assert read(tmp_path / "a.tsv", quotes=False, columns={"body": "text"})[0]["body"] == '"No," he said.'


def test_label_names(tmp_path):
    names = {
        "Liberal": "left",
        "center-left": "left",
        "Lean Right": "right",
        "conservative": "right",
        "Centre": "center",
        "NA": None,
    }
    articles = read(write_lines(tmp_path / "a.jsonl", [{"text": "a", "bias": name} for name in names]))
    assert [article["leaning"] for article in articles] == list(names.values())


def test_layouts_that_users_bring(tmp_path):
    (tmp_path / "news.csv").write_text(
        "date,year,month,day,author,title,article,url,section,publication\n"
        "2016-12-09 18:31:00,2016,12.0,9,A. Desk,Plan,It passed.,https://www.example.org/a,,Example\n"
    )
    (article,) = read(tmp_path / "news.csv")
    assert [article[k] for k in ("headline", "body", "domain", "date", "authors")] == [
        "Plan",
        "It passed.",
        "example.org",
        "2016-12-09",
        ["A. Desk"],
    ]
    semeval = [{"text": "a", "title": "", "url": "", "published_at": "", "bias": index} for index in range(5)]
    labels = [(a["bias"], a["leaning"]) for a in read(write_lines(tmp_path / "semeval.jsonl", semeval))]
    assert labels == [(None, side) for side in ("right", "right", "center", "left", "left")]


def test_text_files_are_articles_unless_they_stand_beside_tables(tmp_path, capsys):
    (tmp_path / "in").mkdir()
    for name in ("in/b.txt", "a.txt", ".hidden.txt"):
        (tmp_path / name).write_text(f"From {name}.")
    assert [(a["id"], a["body"]) for a in read(tmp_path)] == [("a", "From a.txt."), ("b", "From in/b.txt.")]
    (tmp_path / "c.csv").write_text(as_csv())
    assert fields(tmp_path) == EXPECTED
    assert "passed over 2 other files" in capsys.readouterr().err


def test_text_can_be_piped_and_a_row_without_a_score_has_a_reason(reference):
    def scored(text, *options):
        process = start_cli("score", "-", "--scorer", reference.scorer.folder, *options, piped=True)
        out, err = process.communicate(text)
        return [json.loads(line) for line in out.splitlines()], err

    (plain,), _ = scored("The union said no.")
    (first, second), err = scored(
        "Story;n\nThe union said no.;1\n;2\n", "--piped", "csv", "--column", "body=story"
    )
    assert (first["predicted_bias"], first["reason"]) == (plain["predicted_bias"], None)
    assert (second["n"], second["predicted_bias"], second["reason"]) == ("2", None, "no text")
    assert "columns: body=Story" in err


def test_a_data_set_keeps_its_own_splits_and_its_script_is_never_run(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    rows = [{"id": r["id"], "content": r["text"], "bias": n % 2} for n, r in enumerate(made_up_rows(30))]
    for split, own in {"train": rows[:20], "valid": rows[20:24], "test": rows[24:]}.items():
        data = datasets.Dataset.from_list(own).cast_column(
            "bias", datasets.ClassLabel(names=["left", "right"])
        )
        data.to_parquet(tmp_path / "set" / f"{split}.parquet")
    plan = run_here("prepare", *tiny, f"data.path=hf:{tmp_path / 'set'}", f"output_dir={tmp_path}")
    index = Prepared(plan.corpus).index("study").set_index("id").loc[[row["id"] for row in rows]]
    assert list(index.split) == ["train"] * 20 + ["validation"] * 4 + ["test"] * 6
    assert list(index.leaning) == ["left", "right"] * 15

    (tmp_path / "scripted").mkdir()
    (tmp_path / "scripted" / "scripted.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(UserError):
        read(f"hf:{tmp_path / 'scripted'}")
    assert not (tmp_path / "ran").exists()


@settings(max_examples=5)
@given(st.permutations(made_up_rows(40) + made_up_rows(5)), st.integers(1, 39))
def test_prepare_gives_the_same_corpus_in_any_file_or_row_order(tiny, tmp_path_factory, rows, cut):
    def prepared(*files):
        folder = tmp_path_factory.mktemp("order")
        for number, own in enumerate(files):
            pd.DataFrame(own).to_csv(folder / f"{number}.csv", index=False)
        corpus = Prepared(
            run_here("prepare", *tiny, f"data.path={folder}/*.csv", f"output_dir={folder}").corpus
        )
        index = corpus.index("study")
        return index.to_dict("records"), corpus.texts(index.index), corpus.fingerprints.tolist()

    assert prepared(rows[:cut], rows[cut:]) == prepared(made_up_rows(40))


@pytest.mark.parametrize(
    ("name", "start", "filler", "message"),
    [
        ("line.csv.gz", b"text\n", b"a", "line 2: longer than the limit of 5,000,000"),
        ("cell.csv.gz", b'text\n"', b"a" * 99 + b"\n", "field larger than field limit"),
        ("text.txt.gz", b"", b"a", "longer than the limit of 5,000,000"),
        ("list.json.gz", b"[", b" ", "longer than the limit of 200,000,000"),
        ("deep.jsonl.gz", b'{"a":' * 10**5 + b"\n", b"\n", "nested deeper than the limit of 50"),
        (
            "nested.jsonl.gz",
            b'{"text":"a","b":' + b"[" * 60 + b"]" * 60 + b"}\n",
            b"\n",
            "nested deeper than",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_input_beyond_the_limits_is_refused_under_a_cap_on_memory_and_time(
    tmp_path, name, start, filler, message
):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
        resource.setrlimit(resource.RLIMIT_CPU, (15, 15))

    # Eight gigabytes, as a run of gzip members.
    (tmp_path / name).write_bytes(
        gzip.compress(start) + gzip.compress(filler * (10**6 // len(filler))) * 8000
    )
    assert message in cli("ingest", name, "-o", "out.jsonl", fails=True, cwd=tmp_path, preexec_fn=cap).stderr
