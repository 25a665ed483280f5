"""A seeded generator of synthetic data, written as a raw Yelp dump.

Each user has a home community and a second one, and a taste: a spot on a ring on which the items
lie too. Friends are mostly near in both. Some reviews follow a friend, and some go to whatever is
popular anywhere. A review's words tell its item's community and spot, and its rating.
"""

from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

from stepout.arrays import Floats, Ints
from stepout.atomic import replacing
from stepout.progress import progress
from stepout.seeds import stream
from stepout.settings.schema import SyntheticSettings

_SPOTS = 12
_TOPIC_WORDS = 12
_COMMON_WORDS = 300
_STAR_SHARES = [0.04, 0.06, 0.15, 0.35, 0.4]
_ROWS_AT_ONCE = 50_000
_FIRST_DAY, _DAYS = np.datetime64("2015-01-01T00:00:00", "ms"), 2500


@dataclass(frozen=True)
class _Population:
    """These are users or items, each in one cell: a community and a spot on its ring."""

    cells: Ints
    weights: Floats

    def draw(self, rng: np.random.Generator, low: Ints, high: Ints) -> Ints:
        """Draw by weight one member of each range [low, high) of cells. `cells` is sorted."""
        cumulative = np.concatenate([[0], self.weights.cumsum()])
        start, stop = (cumulative[np.searchsorted(self.cells, edge)] for edge in (low, high))
        members = np.searchsorted(cumulative, rng.uniform(start, stop), side="right") - 1
        return np.minimum(members, len(self.cells) - 1)

    def sample(self, rng: np.random.Generator, size: int) -> Ints:
        """Draw members by weight, from any cell."""
        return rng.choice(len(self.cells), size, p=self.weights / self.weights.sum())


def write_dump(folder: Path, settings: SyntheticSettings) -> None:
    """Write synthetic reviews, users and businesses as the files of the Yelp Open Dataset."""
    rng = stream(settings.seed, "demo")
    users, items = (_population(rng, size, settings) for size in (settings.users, settings.items))
    second = rng.integers(settings.communities, size=settings.users)

    def near(members: Ints, population: _Population, anywhere: float) -> Ints:
        """Draw for each user a user or item near their taste, in one of their communities."""
        home, spot = np.divmod(users.cells[members], _SPOTS)
        community = np.where(rng.random(len(members)) < 0.8, home, second[members])
        drift = rng.normal(0, 0.9, len(members)).round().astype(int)
        cell = community * _SPOTS + (spot + drift) % _SPOTS
        far = rng.random(len(members)) < anywhere
        return np.where(
            far, population.sample(rng, len(members)), population.draw(rng, cell, cell + 1)
        )

    senders = users.sample(rng, settings.links)
    friends = near(senders, users, anywhere=0.1)
    extra = users.sample(rng, max(0, settings.reviews - settings.users))
    authors = np.concatenate([np.arange(settings.users), extra])[: settings.reviews]
    a_friend = np.arange(settings.users)
    a_friend[senders] = friends
    taste_of = np.where(rng.random(len(authors)) < 0.15, a_friend[authors], authors)
    reviewed = near(taste_of, items, anywhere=0.15)

    words = _made_up_words(_COMMON_WORDS + (settings.communities * (_SPOTS + 1) + 5) * _TOPIC_WORDS)
    _write_reviews(folder, rng, authors, reviewed, items.cells, words, settings)
    _write_users(folder, rng, senders, friends, settings)
    with replacing(folder / "yelp_academic_dataset_business.json") as scratch:
        numbers = np.arange(settings.items)
        pl.DataFrame({"business_id": _ids("b", numbers), "town": items.cells // _SPOTS}).select(
            "business_id",
            name=pl.format("Synthetic place {}", pl.int_range(pl.len())),
            city=pl.format("Synthetic town {}", "town"),
        ).write_ndjson(scratch)


def _population(rng: np.random.Generator, size: int, settings: SyntheticSettings) -> _Population:
    shares = np.repeat(np.arange(1, settings.communities + 1) ** -0.6, _SPOTS)
    cells = np.sort(rng.choice(len(shares), size, p=shares / shares.sum()))
    # Pareto weights, cut off so that no single node is the whole graph.
    return _Population(cells, np.minimum(1 + rng.pareto(settings.tail, size), size**0.5))


def _ids(prefix: str, numbers: Ints) -> pl.Series:
    """Return ids that are as long as Yelp's."""
    return f"synthetic-{prefix}" + pl.Series(numbers).cast(pl.String).str.zfill(11)


def _made_up_words(count: int) -> pl.Series:
    syllables = ["".join(pair) for pair in product("bdfgklmnprstvz", "aeiou")]
    digits = np.arange(count)[:, None] // len(syllables) ** np.arange(4) % len(syllables)
    return pl.Series(
        ["".join(syllables[d] for d in np.trim_zeros(row, "b")) + "x" for row in digits]
    )


def _write_reviews(
    folder: Path,
    rng: np.random.Generator,
    authors: Ints,
    items: Ints,
    item_cells: Ints,
    words: pl.Series,
    settings: SyntheticSettings,
) -> None:
    n_cells = settings.communities * _SPOTS
    with (
        replacing(folder / "yelp_academic_dataset_review.json") as scratch,
        scratch.open("wb") as out,
        progress("synthetic reviews", len(authors), "review") as bar,
    ):
        for start in range(0, len(authors), _ROWS_AT_ONCE):
            rows = np.arange(start, min(start + _ROWS_AT_ONCE, len(authors)))
            cells, shape = item_cells[items[rows]], (len(rows), settings.words)
            stars = rng.choice(5, len(rows), p=_STAR_SHARES)
            topics = np.column_stack([stars, 5 + cells, 5 + n_cells + cells // _SPOTS])
            topic = np.take_along_axis(topics, rng.integers(3, size=shape), axis=1)
            tokens = np.where(
                rng.random(shape) < 0.5,
                _COMMON_WORDS + topic * _TOPIC_WORDS + rng.integers(_TOPIC_WORDS, size=shape),
                (_COMMON_WORDS ** rng.random(shape)).astype(int),
            )
            seconds = rng.integers(_DAYS * 86_400, size=len(rows)).astype("timedelta64[s]")
            reviews = {
                "review_id": _ids("r", rows),
                "user_id": _ids("u", authors[rows]),
                "business_id": _ids("b", items[rows]),
                "stars": stars + 1.0,
                "text": words.gather(tokens.ravel()).reshape(shape).arr.join(" "),
                "date": pl.Series(_FIRST_DAY + seconds).dt.to_string("%F %T"),
            }
            pl.DataFrame(reviews).write_ndjson(out)
            bar.update(len(rows))


def _write_users(
    folder: Path,
    rng: np.random.Generator,
    senders: Ints,
    friends: Ints,
    settings: SyntheticSettings,
) -> None:
    """Write the users. As in Yelp's dump, both ends list a friendship, among unknown ids."""
    ends = pl.DataFrame({"user": np.r_[senders, friends], "friend": np.r_[friends, senders]})
    ends = ends.filter(pl.col("user") != pl.col("friend")).unique().sort("user", "friend")
    with (
        replacing(folder / "yelp_academic_dataset_user.json") as scratch,
        scratch.open("wb") as out,
        progress("synthetic users", settings.users, "user") as bar,
    ):
        for start in range(0, settings.users, _ROWS_AT_ONCE):
            users = np.arange(start, min(start + _ROWS_AT_ONCE, settings.users))
            known = ends.filter(pl.col("user").is_between(users[0], users[-1]))
            listers = known["user"].to_numpy().repeat(rng.poisson(settings.strangers, len(known)))
            strangers = settings.users + rng.integers(10 * settings.users, size=len(listers))
            listed = pl.DataFrame(
                {
                    "user": np.r_[known["user"], listers],
                    "friends": _ids("u", np.r_[known["friend"], strangers]),
                }
            )
            lists = listed.group_by("user").agg(pl.col("friends").str.join(", "))
            pl.DataFrame({"user": users, "user_id": _ids("u", users)}).join(
                lists, on="user", how="left", maintain_order="left"
            ).select("user_id", pl.col("friends").fill_null("None")).write_ndjson(out)
            bar.update(len(users))
