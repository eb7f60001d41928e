"""bench_texts: matched pairs of human and machine text, in `pairs.jsonl`.

Each article seeds one generator only, so pairs are independent. The corpus's splits keep their meaning:
detectors learn on train, fusions and thresholds are fitted on validation, and test is only scored.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import pandas as pd

from biasnews.articles import leaning_of
from biasnews.config import Config, Decoding, Generate, Model
from biasnews.data.formats import PlainFormat
from biasnews.data.matching import excerpts, matched_pair
from biasnews.data.prompts import Cue, cue_from
from biasnews.data.tables import Row
from biasnews.errors import UserError
from biasnews.files import write_jsonl
from biasnews.models.language import LanguageModel
from biasnews.models.loading import count_parameters, load_tokenizer
from biasnews.models.writing import Draft, Writer
from biasnews.progress import note
from biasnews.runtime.shards import Shards
from biasnews.stages.bench.plan import BenchPlan
from biasnews.stages.finetune import learnt_ids
from biasnews.stages.job import Job
from biasnews.stages.label import labelled
from biasnews.stages.prepare import Prepared, own_ratings
from biasnews.stages.sampling import write_drafts
from biasnews.stages.seeds import check_room

_FEWEST_PAIRS = 4


@dataclass(frozen=True)
class _Source:
    folder: str
    model: Model
    side: str
    decoding: Decoding


@dataclass(frozen=True)
class _Order:
    """One sample to write."""

    source: int
    settings: Generate
    cue: Cue
    about: Row


def bench_texts(job: Job, plan: BenchPlan, folder: Path) -> None:
    config = plan.config
    sources = [
        _Source(str(p.finetune.folder / "model"), p.config.model, p.config.side.value, p.config.decoding)
        for p in plan.generators
    ]
    tuned = range(len(sources))
    for name in config.bench.unseen:
        untuned = Model(name=name, context=config.model.context, format="plain")
        sources.append(_Source(name, untuned, "untuned", config.decoding))
    orders = _orders(job, plan, sources, tuned)

    rows = []
    for number, source in enumerate(sources):
        model = LanguageModel(source.folder, source.model.context, job.compute).frozen()
        about = {
            "generator": source.model.label,
            "side": source.side,
            "decoding": source.decoding.label,
            "parameters": count_parameters(source.model.name),
        }
        for kind, settings in enumerate(dict.fromkeys(o.settings for o in orders if o.source == number)):
            check_room(source.model.name, model, settings, source.model.fielded)
            own = [order for order in orders if (order.source, order.settings) == (number, settings)]
            label = f"texts of generator {number + 1} of {len(sources)}, part {kind + 1}"
            writer = Writer(model, settings, source.decoding, config.bench.seed)
            drafts, _ = write_drafts(label, writer, [order.cue for order in own], Shards(job.world, folder))
            for order, draft in zip(own, drafts, strict=True):
                rows += [
                    {**order.about, **about, "view": view, "human": human, "machine": machine}
                    for view, (human, machine) in _views(config, order, draft, model.format)
                    if human and machine  # A small model can write nothing but line breaks.
                ]
    if job.world.leads:
        write_jsonl(folder / "pairs.jsonl", rows)


def _orders(job: Job, plan: BenchPlan, sources: Sequence[_Source], tuned: range) -> list[_Order]:
    bench, prepared = plan.config.bench, job.corpus
    formats = [PlainFormat(load_tokenizer(source.folder)) for source in sources]
    continued = plan.config.generate.model_copy(
        update={"mode": "continue", "tokens": max(bench.lengths), "max_tokens": None}
    )

    def dealt(split: str, group: str, numbers: Sequence[int], settings: Sequence[Generate]) -> list[_Order]:
        """The sources take turns at the split's articles that are long enough."""
        articles, orders = _articles(job, plan, prepared, split).itertuples(), []
        for number, own in zip(cycle(numbers), settings, strict=False):
            for article in articles:
                row = prepared.rows([article.Index])[0]
                if cue := cue_from(row, formats[number], own, sources[number].model.fielded):
                    about = {"id": cue.id, "split": split, "group": group, "article_side": article.side}
                    orders.append(_Order(number, own, cue, about))
                    break
        return orders

    full = [continued.model_copy(update={"max_tokens": bench.full_tokens})] * bench.full_pairs
    orders = []
    for split, count in bench.pairs.plain().items():
        settings = [*(full if split == "test" else []), *[continued] * count][:count]
        orders += (own := dealt(split, "tuned", tuned, settings))
        if len(own) < _FEWEST_PAIRS:
            raise UserError(
                f"{len(own)} {split} articles are long enough for the bench's {continued.tokens} tokens, and "
                f"{_FEWEST_PAIRS} are needed; lower bench.lengths or give that split a larger share"
            )
        if len(own) < count:
            note(f"only {len(own)} of {count} {split} pairs: too few long articles")
    for number in range(len(tuned), len(sources)):
        orders += dealt("test", "unseen", [number], [continued] * bench.unseen_pairs)
    plain = [number for number in tuned if not sources[number].model.fielded]
    reworking = continued.model_copy(update={"mode": "rework"})
    return orders + dealt("test", "reworked", plain, [reworking] * bench.reworked_pairs)


def _articles(job: Job, plan: BenchPlan, prepared: Prepared, split: str) -> pd.DataFrame:
    """One per story, and last those that a generator learnt from. A corpus's sides outrank the scorer's."""
    articles = prepared.index("study")
    articles = articles[articles.split == split].drop_duplicates("cluster")
    sides = own_ratings(articles).dropna().map(leaning_of)
    learnt = {name for generator in plan.generators for name in learnt_ids(generator.finetune)}
    articles = articles.assign(
        side=sides.combine_first(labelled(job, split).side), learnt=articles.id.isin(learnt)
    )
    return articles.fillna({"side": "unknown"}).sort_values("learnt", kind="stable")


def _views(
    config: Config, order: _Order, draft: Draft, text_format: PlainFormat
) -> Iterator[tuple[str, Any]]:
    """The ways in which one pair is shown to the detectors."""
    human, decode = order.cue.human, text_format.decode
    if order.settings.mode == "rework":
        yield "full", matched_pair(decode(human), draft.text)
        return
    longest = max(config.bench.lengths)
    texts = decode(human[:longest]), decode(draft.tokens[:longest])
    yield "excerpt", (excerpt := matched_pair(*excerpts(*texts)))
    if order.about["split"] == "train":
        # What follows the excerpt is a second lesson, in which no word repeats the first.
        rests = (
            " ".join(islice(text.split(), len(excerpt[0].split()), None)) for text in matched_pair(*texts)
        )
        yield "rest", matched_pair(*rests)
        return
    every_length = (order.about["split"], order.about["group"]) == ("test", "tuned")
    for length in sorted(config.bench.lengths) if every_length else [longest]:
        yield f"{length} tokens", matched_pair(decode(human[:length]), decode(draft.tokens[:length]))
    if order.settings.max_tokens:
        yield "full", matched_pair(decode(human), draft.text)
