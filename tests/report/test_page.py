import shlex
import shutil
from dataclasses import replace

import pandas as pd
import pytest
from support import cli, leet, make_plan, printed_folder, run_here, write_lines

from biasnews.files import read_jsonl
from biasnews.report.findings import findings
from biasnews.report.runs import Run

HOSTILE = "<script>document.title = 'ran'</script><img src=x onerror=\"document.title = 'ran'\"> =1+1"


@pytest.fixture(scope="module")
def report(bench, bench_settings):
    for side in ("left", "right"):
        folder = run_here("run", *bench_settings, f"side={side}", "model.format=fields").run.folder
    first, *rest = read_jsonl(folder / "samples.jsonl")
    hostile = {
        "text": HOSTILE,
        "generated_spans": [[0, 30]],
        "prompt": HOSTILE,
        "prompt_fields": {"headline": HOSTILE},
    }
    write_lines(folder / "samples.jsonl", [{**first, **hostile}, *rest])
    return printed_folder(cli("report", bench.store.root, "--tracking", "offline"))


@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_works_offline_fits_the_screen_and_keeps_text_as_text(report, browser, width, tmp_path):
    page, requests = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address := shutil.copy(report, tmp_path / "alone.html").as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth > 0).length") >= 11
    assert page.locator("h2").first.inner_text() == "Findings"
    assert page.locator("#browsed article").count() == 6

    page.get_by_label("Containing").fill("<script>")
    assert page.locator("#browsed article p").inner_text().count(HOSTILE) == 2
    assert page.locator("#browsed mark").inner_text() == HOSTILE[:30]
    assert page.title() == "biasnews report"


def test_tables_and_figures_are_saved_and_logged(report, bench):
    files = report.parent / "report_files"
    for name in ("figure_3_grover-tiny", "figure_4", "errors_excerpt", "train_loss", "shift_by_size"):
        assert (files / f"{name}.pdf").read_bytes().startswith(b"%PDF")
    assert {f"table_{n}.tex" for n in ("1", "2_words", "4", "6_excerpt")} <= {
        path.name for path in files.iterdir()
    }
    shown = pd.read_csv(files / "table_6_excerpt.csv", index_col="detector")
    (row,) = [
        r
        for r in read_jsonl(bench.bench.folder / "table.jsonl")
        if (r["detector"], r["view"], r["breakdown"]) == ("lrr", "excerpt", "overall")
    ]
    assert list(shown.loc["lrr"])[-3:] == pytest.approx(
        [row["eer"], row["eer_low"], row["eer_high"]], abs=6e-4
    )
    assert "figures/figure_4" in str(leet("summary", bench.store.root))


def test_the_findings_say_when_nothing_can_be_claimed(reference):
    run = Run.read(reference.run.folder)

    def said(**changes):
        return " ".join(findings([replace(run, metrics=run.metrics | changes)], []))

    clear = {
        "bias_shift/net": -2,
        "bias_shift/net_low": -3,
        "bias_shift/net_high": -1,
        "scorer/correlation_low": 0.6,
    }
    assert "by -2.0 [-3.0, -1.0] points, to the left" in said(**clear)
    assert not any(warning in said(**clear) for warning in ("spans zero", "too weak", "copies"))
    assert "spans zero" in said(**clear | {"bias_shift/net_high": 0.1})
    assert "too weak" in said(**clear | {"scorer/correlation_low": 0.2})
    assert "house style" in said(
        **clear | {f"scorer/unseen_auroc{end}": 0.45 for end in ("", "_low", "_high")}
    )
    assert "copies its training text" in said(**clear | {"copied/tuned": 0.4})
    assert "second judge disagrees" in said(
        **clear | {f"judge_shift/net{end}": 1 for end in ("", "_low", "_high")}
    )


def test_the_recorded_command_makes_the_same_run(tiny, reference, tmp_path):
    shutil.copytree(reference.store.cache, output := tmp_path / "my" / "cache")
    folder = printed_folder(cli("run", "-m", *tiny, f"output_dir={output.parent}", "detectors=[gltr,openai]"))
    program, verb, *overrides = shlex.split((folder / "command.txt").read_text())
    assert (program, verb, make_plan(*overrides).run.folder) == ("biasnews", "run", folder)
