"""How the installed command starts and ends."""

import pytest
from support import cli, write_lines


@pytest.mark.parametrize(
    ("arguments", "unused"),
    [
        (["--help"], {"numpy", "hydra", "torch"}),
        (["run", "--cfg", "job"], {"torch", "datasets"}),
        (["eer", "scores.jsonl"], {"torch", "hydra", "matplotlib", "scipy"}),
        (["compare", "{outputs}"], {"torch", "matplotlib"}),
        (["score", "news.jsonl", "--scorer", "{scorer}"], {"pytorch_lightning", "datasets", "hydra"}),
    ],
)
def test_a_command_imports_only_what_it_uses(reference, tmp_path, arguments, unused):
    """One use of a lazily imported name at the top of a module would cost every command seconds."""
    write_lines(
        tmp_path / "scores.jsonl", [{"label": ("human", "machine")[n % 2], "score": n} for n in range(9)]
    )
    write_lines(tmp_path / "news.jsonl", [{"text": "The council said that a plan would pass."}])
    places = {"outputs": reference.store.root, "scorer": reference.scorer.folder}
    log = cli(
        *(a.format(**places) for a in arguments), cwd=tmp_path, env={"PYTHONPROFILEIMPORTTIME": "1"}
    ).stderr
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}
    assert "biasnews" in imported
    assert not imported & unused


def test_no_library_has_the_last_word(tiny, reference, tmp_path):
    result = cli("prepare", *tiny, f"output_dir={tmp_path}")
    assert "done in" in result.stderr.splitlines()[-1]
    news = write_lines(tmp_path / "news.jsonl", [{"text": "The council said that a plan would pass."}])
    result = cli("score", news, "--scorer", reference.scorer.folder, "-o", tmp_path / "out.csv")
    assert result.stderr.splitlines()[-1].startswith("wrote 1 row")


def test_a_stop_signal_that_comes_after_the_job_changes_nothing(tiny, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import atexit, signal, sys\n"
        "if 'biasnews.cli.worker' in sys.orig_argv:\n"
        "    atexit.register(print, 'signalled', file=sys.stderr)\n"
        "    atexit.register(signal.raise_signal, signal.SIGTERM)\n"
    )
    result = cli("prepare", *tiny, f"output_dir={tmp_path}", env={"PYTHONPATH": str(tmp_path)})
    assert result.stderr.splitlines()[-1] == "signalled"
    assert "Interrupted" not in result.stderr
