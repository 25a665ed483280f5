import json

import polars as pl
import pytest

from samples import pairs, settings_with
from stepout.data import sources
from stepout.data.demo import write_dump
from stepout.errors import InputError


def review(user, item, date="2020-01-02 03:04:05"):
    return {"user_id": user, "business_id": item, "stars": 4.0, "date": date, "text": "fine"}


@pytest.fixture
def dump(tmp_path):
    folder = tmp_path / "dump [1]"
    folder.mkdir()

    def write(kind, records, encoding="utf-8"):
        lines = "".join((r if isinstance(r, str) else json.dumps(r)) + "\n" for r in records)
        (folder / f"yelp_academic_dataset_{kind}.json").write_text(lines, encoding)

    def read(*overrides):
        return sources.read(folder, settings_with(*overrides).dataset)

    write("review", [review("a", "x", "2020-01-02T03:04:05"), review("b", "y", "2014-05-06")])
    write("user", [{"user_id": "a", "friends": "b, -c"}, {"user_id": "b", "friends": "None"}])
    return write, read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("some", "none"), [("b, -c", "None"), (["b", "-c"], [])])
def test_both_years_give_the_same_links(dump, some, none, encoding):
    write, read = dump
    write("user", [{"user_id": "a", "friends": some}, {"user_id": "b", "friends": none}], encoding)
    raw = read()
    assert pairs(raw.links.collect()) == {("a", "b")}
    assert raw.dropped == {"links_to_strangers": 1}
    assert raw.interactions.collect()["time"].to_list() == [1577934245, 1399334400]


def test_the_dump_is_read_in_the_encoding_that_is_set(dump):
    write, read = dump
    write("business", ['{"business_id": "x", "name": "Самовар"}'], "cp1251")
    assert read("dataset.encoding=cp1251").items.collect()["name"].to_list() == ["Самовар"]


def test_a_city_filters_the_reviews(dump):
    write, read = dump
    write("business", [{"business_id": "x", "city": "Reno"}, {"business_id": "y", "city": "Elko"}])
    raw = read("dataset.city=reno")
    assert pairs(raw.interactions.collect()) == {("a", "x")}
    assert raw.dropped == {"other_cities": 1, "links_to_strangers": 2}
    with pytest.raises(InputError, match=r"'Paris'.*Reno"):
        read("dataset.city=Paris")


@pytest.mark.parametrize(
    "bad",
    [
        '{"user_id": "a", "busi',
        {"user_id": "a"},
        review("a", "x", "?"),
        review("a", "x") | {"stars": "inf"},
    ],
)
def test_a_malformed_record_is_reported_with_its_line(dump, bad):
    write, read = dump
    write("review", [review("a", "x"), "", bad, review("b", "x")])
    with pytest.raises(InputError, match=r"review\.json, line 3:"):
        read()


def test_a_malformed_user_is_reported_with_its_line(dump):
    write, read = dump
    write("user", [{"user_id": "a", "friends": "b"}, {"friends": "a"}])
    with pytest.raises(InputError, match=r"user\.json, line 2: 'user_id' is missing"):
        read()


def test_blocks_change_neither_the_rows_nor_the_line_numbers(dump, monkeypatch):
    write, read = dump
    rows = [review(user, f"x{k}") for k in range(20) for user in "ab"]
    write("review", [*rows[:9], "", *rows[9:]])
    whole = read()
    texts = whole.texts.collect()
    monkeypatch.setattr("stepout.data.tables.json_lines._CHARACTERS_AT_ONCE", 300)
    assert read().interactions.collect().equals(whole.interactions.collect())
    assert read().texts.collect().equals(texts)
    assert len(texts) == 40
    write("review", [*rows[:9], "", *rows[9:], {"user_id": "a"}])
    with pytest.raises(InputError, match="line 42:"):
        read()


def test_a_byte_that_is_no_text_far_into_the_file_is_a_plain_error(dump, tmp_path):
    write, read = dump
    accented = json.dumps(review("é", "x"), ensure_ascii=False)
    write("review", [accented] * 20_000)
    with (tmp_path / "dump [1]/yelp_academic_dataset_review.json").open("ab") as file:
        file.write(b"\xff\n")
    with pytest.raises(InputError, match="not all in utf-8"):
        read()


def test_the_demo_is_seeded_heavy_tailed_and_labelled(tmp_path):
    dataset = settings_with("dataset.synthetic.reviews=9000").dataset
    for name in "ab":
        write_dump(tmp_path / name, dataset.synthetic)
    for file in dataset.files:
        assert (tmp_path / "a" / file).read_bytes() == (tmp_path / "b" / file).read_bytes()
    rows = sources.read(tmp_path / "a", dataset).interactions.collect()
    degrees = rows["item"].value_counts()["count"]
    assert len(rows) == 9000
    assert degrees.max() > 10 * degrees.median()
    assert rows.select(pl.col("user", "item").str.starts_with("synthetic").all()).row(0) == (1, 1)
