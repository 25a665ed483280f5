import polars as pl
import pytest

import stepout
from samples import QUICK, pairs, town_frames

RERANKED = [*QUICK, "experiment=quick", "model=joint", "model.temperature=0.2", "sweep=[]"]
CLOSED = pl.DataFrame({"user": [None, None, "u1", "u2"], "item": ["i3", "i8", "i5", "i6"]})


def reviews():
    """Return the town's interactions with stars. Every twentieth is a dislike."""
    stars = pl.when(pl.int_range(pl.len()) % 20 == 7).then(1).otherwise(5)
    return town_frames()[0].with_columns(stars=stars)


@pytest.fixture(scope="session")
def forbidden():
    """These are the pairs that no list of `reranked` or `given` may hold."""
    for_all = CLOSED.filter(pl.col("user").is_null())["item"]
    users = [f"u{user}" for user in range(120)]
    return pairs(reviews()) | pairs(CLOSED) | {(u, i) for u in users for i in for_all}


@pytest.fixture(scope="session")
def reranked(tmp_path_factory):
    """This run serves its last re-ranked point. Tests must not change it."""
    out = tmp_path_factory.mktemp("reranked") / "run"
    tables = {"interactions": reviews(), "links": town_frames()[1], "exclude": CLOSED}
    overrides = [
        *RERANKED,
        "rerank.candidates=25",
        "rerank.hubs=9",
        "choose.point=blend_balanced_2",
    ]
    return stepout.run(**tables, out=out, overrides=overrides)


@pytest.fixture(scope="session")
def candidates(reranked):
    return reranked.recommend(n=30, point="joint_plain").select("user", "item", "score")


@pytest.fixture(scope="session")
def given(tmp_path_factory, candidates):
    """This run re-ranks another system's 30 candidates for each user."""
    return stepout.rerank(
        reviews(),
        town_frames()[1],
        candidates=candidates,
        exclude=CLOSED,
        out=tmp_path_factory.mktemp("given") / "run",
        overrides=["rerank.points=2", "tracking.enabled=false", "choose.point=given_balanced_2"],
    )


@pytest.fixture(scope="session")
def rerun(tmp_path_factory):
    """This is the next night's run, with fewer users, who are numbered otherwise."""
    rows = town_frames(seed=1)[0].filter(~pl.col("user_id").str.ends_with("3"))
    out = tmp_path_factory.mktemp("rerun") / "run"
    return stepout.run(
        rows, out=out, overrides=[*RERANKED, "train.max_epochs=4", "choose.point=blend_balanced_1"]
    )
