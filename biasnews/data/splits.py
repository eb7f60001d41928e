"""Split a corpus: give each article a place between 0 and 1, and cut the places."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from biasnews.config import Source
from biasnews.data.corpus import Corpus
from biasnews.files import digest

FEW_UNITS = 200
_SPLITS = ("train", "validation", "test")
_JOBS = ("", "scorer", "study")


def hashed_place(name: str, salt: object) -> float:
    return int(digest([salt, name])[:13], 16) / 16**13


def hashed_places(units: Sequence[str], strata: Sequence[str], salt: object) -> list[float]:
    """One place per article, shared by the articles of a unit (a cluster, a speech or an outlet).

    The place is the unit's hash, so it survives the growth of the corpus. A few hashes fall unevenly and
    could leave a split without a side, so a few units are instead spread evenly, in hash order, within each
    stratum.
    """
    places = {unit: hashed_place(unit, salt) for unit in set(units)}
    if len(places) < FEW_UNITS:
        members = defaultdict(list)
        for unit, stratum in dict(sorted(zip(units, strata, strict=True))).items():
            members[stratum].append(unit)
        for names in members.values():
            names.sort(key=places.__getitem__)
            places.update({name: (rank + 0.5) / len(names) for rank, name in enumerate(names)})
    return [places[unit] for unit in units]


def dated_places(dates: Sequence[str]) -> list[float]:
    """The share of articles that are older, so that the test split holds the newest days."""
    places, older = {}, 0
    for date, count in sorted(Counter(dates).items()):
        places[date] = (older + count / 2) / len(dates)
        older += count
    return [places[date] for date in dates]


@dataclass(frozen=True)
class Division:
    """Inputs that both teach the scorer and are studied. Each of their articles does one job only."""

    inputs: Collection[str] = ()
    scorer_share: float = 0.0
    seed: int = 0


def split_corpus(corpus: Corpus, source: Source, division: Division) -> None:
    """Add `split` to the index, and `reserved`: "scorer", "study", or "" for an input with one job."""
    if needed := {"outlet": "domain", "date": "date"}.get(source.split_by):
        corpus.drop(f"without the {needed} to split by", corpus.column(needed).isna())
    index = corpus.index
    strata, stories = index.leaning.fillna(""), corpus.column("group").fillna(index.cluster)
    units = corpus.column(needed) if needed else stories

    shared = corpus.column("input").isin(division.inputs).to_numpy()
    jobs = np.array(hashed_places(stories[shared].tolist(), strata[shared].tolist(), [division.seed, "jobs"]))
    reserved = np.zeros(len(index), np.int8)
    reserved[shared] = np.where(jobs < division.scorer_share, 1, 2)

    places = np.zeros(len(index))
    for own in (reserved == job for job in range(len(_JOBS))):
        names = units[own].tolist()
        places[own] = (
            dated_places(names)
            if needed == "date"
            else hashed_places(names, strata[own].tolist(), source.split_seed)
        )
    splits = np.digitize(places, [1 - source.test_share - source.validation_share, 1 - source.test_share])
    if source.split_by == "auto":
        given = corpus.column("given_split").map({name: number for number, name in enumerate(_SPLITS)})
        # A data set without a validation split gives one up from its training articles.
        given = given.mask((given == 0) & (splits == 1) & ~(given == 1).any(), 1)
        splits = given.fillna(pd.Series(splits, index.index)).to_numpy(int)

    corpus.index = index.assign(
        split=pd.Series(_SPLITS).array[splits], reserved=pd.Series(_JOBS).array[reserved]
    )
    # A wire story can span outlets, dates or groups. Its first copy decides where it belongs.
    homes = pd.Series(splits * len(_JOBS) + reserved, index.index)
    corpus.drop(
        "near-duplicates of an article in another split",
        homes != homes.groupby(index.cluster).transform("first"),
    )
