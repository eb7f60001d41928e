"""Commands that work on the articles in files: ingest, score, perplexity and complete."""

import json
from argparse import Namespace
from collections.abc import Iterable
from typing import Any

lazy import pyarrow as pa

from biasnews.cli.rows import (
    chosen_compute,
    cleaned_corpus,
    for_each_text,
    load_scorer,
    model_name,
    read_bodies,
    read_entries,
    read_tables,
    reasons,
    with_columns,
    write_output,
)
from biasnews.config import Decoding, Model, validated
from biasnews.data.tables import write_rows
from biasnews.errors import UserError
from biasnews.models.scorer_card import ScorerCard
from biasnews.progress import counted, note, progress_bar
lazy from biasnews.data.corpus import SCHEMA
lazy from biasnews.data.formats import FieldFormat, field_texts
lazy from biasnews.metrics.accumulators import Perplexity
lazy from biasnews.models.decoding import Prompt, continue_prompts
lazy from biasnews.models.language import LanguageModel
lazy from biasnews.models.sampling import sample_random
lazy from biasnews.report.terminal import print_figures

_INGESTED = ("id", "headline", "body", "domain", "date", "authors", "bias", "leaning")


def ingest(options: Namespace) -> None:
    entries = read_entries(options, options.out, options.dropped)
    if options.dropped and options.dropped.absolute() == options.out.absolute():
        raise UserError(f"{options.out}: cannot hold both the articles and the dropped rows")

    def write(articles: Iterable[Any]) -> None:
        rows = ({name: article[name] for name in _INGESTED} for article in articles)
        write_rows(options.out, rows, pa.schema(map(SCHEMA.field, _INGESTED)))
        note(f"wrote {options.out}")

    if options.raw:
        write(entry.article for entry in counted("read", entries))
        return
    with cleaned_corpus(entries, options.min_words) as corpus:
        write(counted("write", corpus.rows(as_read=True), len(corpus.index)))
        if options.dropped:
            write_rows(options.dropped, corpus.dropped())


def score(options: Namespace) -> None:
    tables, card = read_tables(options.files, options), ScorerCard.read(options.scorer)
    if not card.calibrated:
        note("this scorer learnt from classes only, so the scale of its scores is not calibrated")
    texts = [text for table in tables for text in table.texts()]
    for table in tables:
        table.say_columns("headline", "body")
    scores = for_each_text("score", load_scorer(options), texts)
    write_output(
        options.out,
        with_columns(
            [row for table in tables for row in table.rows], **card.columns(scores), reason=reasons(scores)
        ),
    )


def perplexity(options: Namespace) -> None:
    bodies = [body for body in read_bodies(options.files, options)[1] if body]
    if not bodies:
        raise UserError(f"{', '.join(options.files)}: no text to measure")
    compute = chosen_compute(options)
    settings = validated(
        Model, {"name": model_name(options.model), "context": options.context, "format": "plain"}
    )
    model = LanguageModel(settings.name, settings.context, compute).frozen()
    losses, tokens, sizes = zip(*for_each_text("perplexity", model.likelihoods, bodies), strict=True)
    metric = Perplexity()
    metric.update(losses, tokens, sizes)
    result = {key: float(value) for key, value in metric.compute().items()}
    result.update(tokens=round(sum(tokens)), articles=len(bodies))
    if options.json:
        print(json.dumps(result, indent=2))
    else:
        print_figures({options.model: result})


def complete(options: Namespace) -> None:
    articles = [entry.article for entry in read_entries(options, options.out)]
    decoding = validated(Decoding, {"top_p": options.top_p, "top_k": None, "temperature": 1})
    compute = chosen_compute(options)
    model, field = LanguageModel(model_name(options.model), 1024, compute).frozen(), options.field
    if not isinstance(text_format := model.format, FieldFormat):
        raise UserError(f"{options.model}: not a GROVER-style model; train one with model=grover-base")
    rows = []
    with progress_bar("complete", len(articles), "text") as bar:
        for start in range(0, len(articles), compute.sample_batch):
            given = [(a["id"], field_texts(a, field)) for a in articles[start : start + compute.sample_batch]]
            prompts = [
                Prompt(text_format.lead(fields, model.context // 2, field), sample_random(options.seed, name))
                for name, fields in given
            ]
            limit, end = (
                options.max_tokens or (model.context if field == "body" else 48),
                text_format.marker("end", field),
            )
            outputs = continue_prompts(model, prompts, decoding, 1, limit, end)
            origin = {"synthetic": True, "model": options.model, "seed": options.seed, "field": field}
            rows += [
                {"id": name, **origin, "text": text_format.decode(tokens), "prompt_fields": fields}
                for (name, fields), tokens in zip(given, outputs, strict=True)
            ]
            bar.update(len(given))
    write_output(options.out, rows)
