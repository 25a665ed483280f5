"""Write the small synthetic tables that the manual's examples use into the current folder."""

from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from stepout.data.demo import write_dump
from stepout.settings.schema import SyntheticSettings

SHAPE = SyntheticSettings(
    users=600,
    items=800,
    reviews=14_000,
    links=2400,
    communities=4,
    tail=2,
    words=1,
    strangers=0,
    seed=0,
)


def short(column: str, letter: str) -> pl.Expr:
    """Cut an id of Yelp's length down to one such as u7."""
    return pl.col(column).str.replace(r"^\D*0*(\d+)$", letter + "${1}")


for name in ("reviews.csv", "reviews_later.csv", "friends.csv"):
    if Path(name).exists():
        raise SystemExit(f"{name} is here already, and may be yours. Run this in another folder.")

with TemporaryDirectory() as dump:
    write_dump(Path(dump), SHAPE)
    reviews = pl.read_ndjson(Path(dump, "yelp_academic_dataset_review.json"))
    users = pl.read_ndjson(Path(dump, "yelp_academic_dataset_user.json"))

reviews = reviews.sort("date", "review_id").select(
    short("user_id", "u"),
    short("business_id", "i").alias("item_id"),
    pl.col("stars").cast(int),
    pl.col("date").str.head(10),
)
reviews.head(-20).write_csv("reviews.csv")
reviews.write_csv("reviews_later.csv")

friends = users.filter(pl.col("friends") != "None").with_columns(pl.col("friends").str.split(", "))
friends = friends.explode("friends").filter(pl.col("user_id") < pl.col("friends"))
friends.select(short("user_id", "u").alias("from"), short("friends", "u").alias("to")).write_csv(
    "friends.csv"
)
