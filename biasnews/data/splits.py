"""Give each article a place between 0 and 1, and cut the places into splits."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from biasnews.files import digest

FEW_UNITS = 200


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


def split_at(place: float, validation_share: float, test_share: float) -> str:
    if place >= 1 - test_share:
        return "test"
    return "validation" if place >= 1 - test_share - validation_share else "train"
