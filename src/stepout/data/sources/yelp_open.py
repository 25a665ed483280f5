"""A raw dump of the Yelp Open Dataset, of 2014 or 2022.

It is 9 GiB, nearly all of it text and friends who wrote no review. Those are never held at once.
"""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import polars as pl
from polars.io.plugins import register_io_source

from stepout.data.raw import Raw
from stepout.data.tables.json_lines import stream_json_lines
from stepout.data.tables.table import malformed
from stepout.data.vocabulary import Vocabulary
from stepout.errors import InputError
from stepout.settings.schema import DatasetSettings

_FILE = "yelp_academic_dataset_{}.json"
_USER, _ITEM = pl.col("user_id").alias("user"), pl.col("business_id").alias("item")
_STARS = pl.col("stars").cast(pl.Float64, strict=False)
_RATING = pl.when(_STARS.is_finite()).then(_STARS).alias("rating")
_WRITTEN = pl.col("date").str.replace("T", " ", literal=True)
_DATE = pl.coalesce(_WRITTEN.str.to_datetime(form, strict=False) for form in ("%F %T", "%F"))
_TIME = _DATE.dt.epoch("s").alias("time")
# Read as text, 2014's list and 2022's string differ only in their punctuation.
_FRIENDS = pl.col("friends").str.extract_all(r"""[^\s,;"'\[\]]+""")
_TEXTS = pl.Schema(
    {
        "user": pl.String,
        "item": pl.String,
        "rating": pl.Float64,
        "time": pl.Int64,
        "text": pl.String,
    }
)


def read(folder: Path, settings: DatasetSettings) -> Raw:
    reviews, people = (folder / _FILE.format(kind) for kind in ("review", "user"))
    for path in (reviews, people):
        if not path.is_file():
            raise InputError(f"{folder} is not a Yelp dump: it has no {path.name}.")
    encoding, columns = settings.encoding, [_USER, _ITEM, _RATING, _TIME]
    businesses = _businesses(folder / _FILE.format("business"), encoding, settings.city)
    written = pl.concat(_blocks(reviews, encoding, columns))
    here = written
    if settings.city is not None:
        here = written.filter(pl.col("item").is_in(businesses["item"].implode()))
    links, strangers = _links(people, encoding, here["user"])
    dropped = {"other_cities": len(written) - len(here), "links_to_strangers": strangers}
    return Raw(
        interactions=here.lazy(),
        links=links,
        texts=_lazy(lambda: _blocks(reviews, encoding, columns, ["text"]), _TEXTS),
        items=businesses.lazy(),
        links_make_users=False,
        dropped={reason: rows for reason, rows in dropped.items() if rows},
    )


def _blocks(
    path: Path, encoding: str | None, needed: list[pl.Expr], optional: Sequence[str] = ()
) -> Iterator[pl.DataFrame]:
    """Read the records in blocks. Each must have a fit field for every `needed` column."""
    fields, rows = [column.meta.root_names()[0] for column in needed], 0
    for block, lines in stream_json_lines(path, encoding, [*fields, *optional]):
        rows += len(block)
        found = block.with_columns(pl.all().replace("", None)).select(*needed, *optional)
        for field, values in zip(fields, found, strict=False):
            if values.has_nulls():
                place = f"{path}, line {lines.filter(values.is_null())[0]}"
                malformed(place, f"{field!r} is missing, or is not as Yelp writes it.")
        yield found
    if not rows:
        raise InputError(f"{path} is empty.")


def _lazy(blocks: Callable[[], Iterator[pl.DataFrame]], schema: pl.Schema) -> pl.LazyFrame:
    def source(
        columns: list[str] | None, wanted: pl.Expr | None, *_: int | None
    ) -> Iterator[pl.DataFrame]:
        for block in blocks():
            yield (block if wanted is None else block.filter(wanted)).select(columns or pl.all())

    return register_io_source(source, schema=schema)


def _links(path: Path, encoding: str | None, reviewers: pl.Series) -> tuple[pl.LazyFrame, int]:
    """Return the listed friendships between reviewers, and the number of the others."""
    known, sizes = Vocabulary.of(reviewers), []

    def listed() -> Iterator[pl.DataFrame]:
        for block in _blocks(path, encoding, [_USER], ["friends"]):
            lists = block.filter(pl.col("friends") != "None").select(source="user", target=_FRIENDS)
            pairs = lists.explode("target").drop_nulls()
            sizes.append(len(pairs))
            yield pairs

    ends = _lazy(listed, pl.Schema({"source": pl.String, "target": pl.String}))
    # As numbers, for a string that is kept would keep its whole block in memory.
    links = known.encode(known.encode(ends, "target"), "source").collect(engine="streaming")
    ids = {end: known.decode(links[end].to_numpy()) for end in ("source", "target")}
    return pl.LazyFrame(ids), sum(sizes) - len(links)


def _businesses(path: Path, encoding: str | None, city: str | None) -> pl.DataFrame:
    """Return `item`, `name` and `text`. The file may be absent, unless a city is asked for."""
    if not path.is_file():
        if city is not None:
            raise InputError(f"dataset.city needs {path}, which does not exist.")
        return pl.DataFrame(schema=dict.fromkeys(["item", "name", "text"], pl.String))
    found = pl.concat(_blocks(path, encoding, [_ITEM], ["name", "city", "categories"]))
    if city is not None:
        largest = found["city"].drop_nulls().value_counts(sort=True)["city"].head(5).to_list()
        spelt = pl.col("city").str.strip_chars().str.to_lowercase()
        found = found.filter(spelt == city.strip().lower())
        if found.is_empty():
            raise InputError(f"No business in {path} is in {city!r}. Its top cities are {largest}.")
    return found.select("item", "name", text="categories")
