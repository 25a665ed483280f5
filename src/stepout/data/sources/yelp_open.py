"""A raw dump of the Yelp Open Dataset, of 2014 or 2022. It streams, for it is 9 GiB."""

from pathlib import Path

import polars as pl

from stepout.config import DatasetSettings
from stepout.data.limits import check_size
from stepout.data.raw import Raw
from stepout.data.tables.json_lines import read_json_lines, records
from stepout.data.tables.readers import FRIEND
from stepout.data.tables.table import malformed
from stepout.data.tables.values import texts
from stepout.errors import InputError

_FILE = "yelp_academic_dataset_{}.json"


def read(folder: Path, settings: DatasetSettings) -> Raw:
    stars = pl.col("stars").cast(pl.Float64, strict=False)
    time = pl.coalesce(pl.col("date").str.to_datetime(f, strict=False) for f in ("%F %T", "%F"))
    reviews = _scan(
        folder / _FILE.format("review"),
        needed={"user_id": None, "business_id": None, "stars": stars, "date": time},
        optional=["text"],
    ).select("text", user="user_id", item="business_id", rating=stars, time=time.dt.epoch("s"))
    people = _scan(folder / _FILE.format("user"), needed={"user_id": None}, optional=["friends"])
    # Read as text, 2014's list and 2022's string differ only in their punctuation.
    links = people.filter(pl.col("friends") != "None").select(
        source="user_id", target=pl.col("friends").str.extract_all(FRIEND)
    )
    businesses = _businesses(folder / _FILE.format("business"), settings.city)
    elsewhere = 0
    if settings.city is not None:
        here = pl.col("item").is_in(businesses["item"].implode())
        elsewhere = reviews.select((~here).sum()).collect(engine="streaming").item()
        reviews = reviews.filter(here)
    return Raw(
        interactions=reviews.drop("text"),
        links=links.explode("target").drop_nulls(),
        texts=reviews.drop("time"),
        items=businesses.lazy(),
        links_make_users=False,
        dropped={"other_cities": elsewhere} if elsewhere else {},
    )


def _scan(path: Path, needed: dict[str, pl.Expr | None], optional: list[str]) -> pl.LazyFrame:
    """The fields as text. Every record has the `needed` ones, in a form that their parser takes."""
    if not path.is_file():
        raise InputError(f"{path.parent} is not a Yelp dump: it has no {path.name}.")
    check_size(str(path), path.stat().st_size, path.stat().st_size)
    fields = [*needed, *optional]
    # polars expands * ? [ in the path of a JSON file, but reads an open file as it is.
    with path.open("rb") as file:
        scan = pl.scan_ndjson(file, schema=dict.fromkeys(fields, pl.String))
    try:
        first_bad = _first_bad(scan, needed)
    except pl.exceptions.ComputeError:
        # The general reader is slower, but knows more encodings, and names a broken line.
        table = read_json_lines(path)
        found = {name: texts(table, k) for k, name in enumerate(table.header or [])}
        absent = [pl.lit(None, pl.String).alias(name) for name in fields if name not in found]
        scan = pl.LazyFrame(found).with_columns(absent).select(fields)
        first_bad = _first_bad(scan, needed)
    for field, row in first_bad.items():
        if row is not None:
            line = next(line for k, (line, _) in enumerate(records(path)) if k == row)
            malformed(f"{path}, line {line}", f"{field!r} is missing, or is not as Yelp writes it.")
    return scan


def _first_bad(scan: pl.LazyFrame, needed: dict[str, pl.Expr | None]) -> dict[str, int | None]:
    rows = (
        pl.when((pl.col(field) if parsed is None else parsed).is_null())
        .then("index")
        .min()
        .alias(field)
        for field, parsed in needed.items()
    )
    return scan.with_row_index().select(rows).collect(engine="streaming").row(0, named=True)


def _businesses(path: Path, city: str | None) -> pl.DataFrame:
    """item, name, text. The file may be absent, unless a city is asked for."""
    if city is None and not path.exists():
        return pl.DataFrame(schema=dict.fromkeys(["item", "name", "text"], pl.String))
    found = _scan(path, {"business_id": None}, ["name", "city", "categories"]).collect()
    if city is not None:
        largest = found["city"].drop_nulls().value_counts(sort=True)["city"].head(5).to_list()
        spelt = pl.col("city").str.strip_chars().str.to_lowercase()
        found = found.filter(spelt == city.strip().lower())
        if found.is_empty():
            raise InputError(f"No business in {path} is in {city!r}. Its top cities are {largest}.")
    return found.select(item="business_id", name="name", text="categories")
