"""`biasnews study`: create, serve and results."""

import socket
from argparse import Namespace
from pathlib import Path

lazy import uvicorn

from biasnews.config import validated
from biasnews.data.tables import write_rows
from biasnews.errors import UserError
from biasnews.files import digest, replacing_folder, write_json
from biasnews.progress import note
from biasnews.report.runs import Run, find_runs
from biasnews.runtime.store import output_root, read_manifest
from biasnews.study.design import DESIGN, Design, Rules
lazy from biasnews.cli.rows import load_scorer
lazy from biasnews.cli.runs import make_report, tracked, tracking_of
lazy from biasnews.report.export import export
lazy from biasnews.report.terminal import show
lazy from biasnews.study.app import study_app
lazy from biasnews.study.creation import choose_items
lazy from biasnews.study.results import Results


def create(options: Namespace) -> None:
    runs = list(
        {run.folder.resolve(): run for folder in options.folders for run in find_runs(folder)}.values()
    )
    consent = options.consent and options.consent.read_text(encoding="utf-8-sig")
    rules = validated(
        Rules, {name: getattr(options, name) for name in Rules.model_fields} | {"consent": consent}
    )
    if options.out_folder and options.out_folder.exists():
        raise UserError(f"{options.out_folder}: already exists, and may hold answers; choose a new folder")
    options.scorer = options.scorer or _scorer_of(runs)
    scorer = load_scorer(options)
    fluency, bias = choose_items(runs, scorer.anonymise, scorer, options.pool, rules.questions, options.seed)
    design = Design(
        seed=options.seed, rules=rules, tracking=tracking_of(runs[0].folder), fluency=fluency, bias=bias
    )

    folder = (
        options.out_folder or output_root(runs[0].folder) / "studies" / f"study-{digest(design.plain())[:8]}"
    )
    if not folder.exists():  # If it does, it is this very study, perhaps with answers.
        with replacing_folder(folder) as scratch:
            write_json(scratch / DESIGN, design.plain())
    note(
        f"{len(fluency)} pairs and {len(bias)} excerpts; read them in {DESIGN}, then run `biasnews "
        "study serve`"
    )
    print(folder.absolute())


def _scorer_of(runs: list[Run]) -> Path:
    folders = {
        Path(run.settings["scorer.path"] or output_root(run.folder) / "cache" / name).expanduser()
        for run in runs
        for name in read_manifest(run.folder)["rests_on"]
        if run.settings["scorer.path"] or name.startswith("scorer-")
    }
    if len(folders) != 1 or not next(iter(folders)).is_dir():
        raise UserError("these runs have no one scorer at hand to score the excerpts; give --scorer DIR")
    return folders.pop()


def serve(options: Namespace) -> None:
    app, is_v6 = study_app(options.study), ":" in options.host
    try:
        listener = socket.create_server(
            (options.host, options.port), family=socket.AF_INET6 if is_v6 else socket.AF_INET, backlog=1024
        )
    except (OSError, OverflowError) as error:
        raise UserError(f"cannot listen on {options.host}, port {options.port}: {error}") from error
    note("serving the study; Ctrl-C stops it. Add ?participant=ID to the address for a crowd platform.")
    print(f"http://{f'[{options.host}]' if is_v6 else options.host}:{listener.getsockname()[1]}/", flush=True)
    # An access log would hold participants' addresses.
    uvicorn.Server(uvicorn.Config(app, access_log=False, log_level="error", server_header=False)).run(
        [listener]
    )


def results(options: Namespace) -> None:
    folder = options.study.absolute()
    if (found := Results.read(folder, options.keep_inattentive)) is None:
        raise UserError(f"{options.study}: nobody has begun this study yet")
    section, metrics, out = found.section(), found.metrics, folder / "results"
    print(section.intro)
    for table in section.items:
        show(table)
    export(section.items, out)
    write_rows(out / "answers.csv", found.answers())
    write_rows(out / "participants.csv", found.participants())
    write_json(out / "metrics.json", metrics)
    root, logged = output_root(folder), found.design.rules.plain("consent", "completion_code")
    with tracked(found.design.tracking, options.tracking, root).run(folder.name, "study", logged) as tracker:
        tracker.summarise(metrics)
    if find_runs(root, required=False):
        make_report(root, options.keep_inattentive)
        note(f"added to {root / 'report.html'}")
    print(f"\n{out}")
