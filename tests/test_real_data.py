"""Known values of public data sets, which STEPOUT_DATA points to."""

import json
import re

import numpy as np
import polars as pl
import pytest

import stepout
from samples import ONE_MODEL, settings_with
from stepout.data import sources
from stepout.data.clean import clean

DIFFNET = [*ONE_MODEL, "tracking.enabled=false"]
BROUGHT = {
    "yelp-town": ("reviews.csv", "friendships.csv", (2949, 160, 4094, 1779)),
    "filmtrust": ("ratings.txt", "trust.txt", (1642, 2071, 35_494, 1309)),
    "lastfm-recbole": ("lastfm.inter", "lastfm.net", (1892, 17_632, 92_834, 12_717)),
    "lastfm-2k": ("user_artists.dat", "user_friends.dat", (1892, 17_632, 92_834, 12_717)),
    "yelp-checkins": (
        "Yelp_check_ins.txt",
        "Yelp_social_relations.txt",
        (1000, 5255, 33_859, 5666),
    ),
    "ciao-dated": ("rating_with_timestamp.mat", "trust.mat", (7375, 105_114, 282_650, 43_690)),
}


@pytest.mark.parametrize("name", BROUGHT)
def test_counts_of_files_that_users_bring(real_data, name):
    *files, counts = BROUGHT[name]
    given = [
        f"dataset.{k}={real_data / name / f}"
        for k, f in zip(("interactions", "links"), files, strict=True)
    ]
    given += ["dataset.columns.rating=4"] * (name == "ciao-dated")  # or it could be the helpfulness
    data = clean(sources.read(None, settings_with("dataset=files", *given).dataset), 0, 0)
    assert tuple(map(len, (data.users, data.items, data.interactions, data.links))) == counts


def test_counts_of_a_public_benchmark(real_data):
    files = {"interactions": "train", "test": "test", "links": "links"}
    given = [f"dataset.{key}={real_data}/epinions/{name}.csv.gz" for key, name in files.items()]
    raw = sources.read(None, settings_with("dataset=files", *given).dataset)
    sizes = dict(raw.interactions.collect()["part"].value_counts().rows())
    assert sizes == {"train": 273_946, "test": 64_454}
    assert len(clean(raw, 0, 0).links) == 297_552


@pytest.mark.parametrize(("year", "reviews"), [(2014, 2481), (2022, 20)])
def test_raw_dumps_are_read(real_data, year, reviews):
    raw = sources.read(real_data / f"yelp-json-{year}", settings_with().dataset)
    assert raw.interactions.collect().drop_nulls().height == reviews
    people = (real_data / f"yelp-json-{year}/yelp_academic_dataset_user.json").read_text("utf-8")
    listed = [
        (person["user_id"], friend)
        for person in map(json.loads, people.splitlines())
        for friend in re.findall(r"[\w-]{22}", str(person["friends"]))
    ]
    reviewers = set(raw.interactions.collect()["user"])
    inside = [pair for pair in listed if set(pair) <= reviewers]
    assert sorted(raw.links.collect().rows()) == sorted(inside)
    assert raw.dropped["links_to_strangers"] == len(listed) - len(inside)


def test_yelp(real_data):
    path = real_data / "yelp-diffnet"
    run = stepout.run(out="run", overrides=["dataset=yelp", f"dataset.path={path}", *DIFFNET])
    assert run.summary["lambda1_base"] == pytest.approx(83.1145, abs=5e-5)
    assert (run.summary["users"], run.summary["links"]) == (17_237, 129_507)
    plain = run.front.row(0, named=True)
    assert plain["hr_sampled"] >= 0.305
    assert plain["ndcg_sampled"] >= 0.183


def test_lastfm(real_data):
    path = real_data / "lastfm-2k"
    run = stepout.run(out="run", overrides=["dataset=lastfm", f"dataset.path={path}", *DIFFNET])
    assert run.front["ndcg"][0] >= 0.17
    assert np.load("run/features.npz")["item_features"].shape == (17_632, 150)
    assert run.recommend()["name"].null_count() == 0


@pytest.mark.parametrize("name", ["yelp-town", "filmtrust"])
def test_small_sets_keep_up_with_popularity(real_data, name):
    files = (real_data / name / file for file in BROUGHT[name][:2])
    front = stepout.run(*files, out="run", overrides=[*DIFFNET, "split.by=random"]).front
    assert front["ndcg"][0] >= 0.95 * front.filter(pl.col("point") == "popular")["ndcg"].item()
