"""Synthetic files of the kinds that a reader is tempted to guess at, from file to clean data."""

import csv
import io
import json
import re
import shutil
import zipfile
from datetime import date, time, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.io import savemat

import stepout
from samples import BRIEF, ONE_MODEL, pairs, settings_with
from stepout.data import sources
from stepout.data.clean import clean
from stepout.data.tables.readers import read_exclusions, read_interactions, read_links, read_lists
from stepout.errors import InputError

PAIRS = [(k % 12, k * 7 % 41) for k in range(120)]
DAYS = [date(2023, 1, 1) + timedelta(k) for k in range(len(PAIRS))]
STARS = [1 if k % 4 == 0 else 3 + k % 3 for k in range(len(PAIRS))]
FILES = settings_with().dataset


def write(name, content, encoding="utf-8"):
    Path(name).write_bytes(content.encode(encoding))
    return Path(name)


def table(header, row, separator=",", name="a.csv", encoding="utf-8"):
    """`row` makes the cells of the k-th pair from k, the user and the item."""
    rows = [row(k, f"u{user}", f"i{item}") for k, (user, item) in enumerate(PAIRS)]
    lines = [header] * bool(header) + [separator.join(map(str, cells)) for cells in rows]
    return write(name, "\n".join(lines) + "\n", encoding)


def raw(path, *overrides):
    given = settings_with("dataset=files", f"dataset.interactions={path}", *overrides)
    return sources.read(None, given.dataset)


def rows_of(path, *overrides):
    return raw(path, *overrides).interactions.collect()


def ids(*values):
    return pl.Series(values)


@pytest.mark.parametrize("header", ["user,item,stars", ""])
@pytest.mark.parametrize("stray", [44, 7])
def test_a_stray_rating_stops_at_its_line(header, stray):
    path = table(header, lambda k, u, i: (u, i, stray if k == 30 else STARS[k]))
    with pytest.raises(InputError, match=rf"line {31 + bool(header)}: .*'{stray}'"):
        raw(path)
    assert len(rows_of(path, "dataset.min_rating=3")) == len(PAIRS)


def test_a_code_for_no_rating_stops_even_where_it_is_frequent():
    with pytest.raises(InputError, match="'99'"):
        raw(table("user,item,stars", lambda k, u, i: (u, i, 99 if k % 10 == 3 else STARS[k])))


@pytest.mark.parametrize("header", ["user,item,event_type", "user,item,what", ""])
def test_an_event_log_stops_until_each_kind_has_a_meaning(header):
    kinds = ["view", "Purchase", "dislike", "remove_from_cart"]
    path = table(header, lambda k, u, i: (u, i, kinds[k % 4]))
    with pytest.raises(InputError, match=r"'dislike', 'remove_from_cart'.*dataset\.events"):
        raw(path)
    meanings = "dataset.events.dislikes=[dislike]", "dataset.events.neither=[remove_from_cart]"
    data = clean(raw(path, *meanings), None, 0)
    assert (len(data.interactions), data.dropped) == (60, {"other_events": 30, "dislikes": 30})


def test_kinds_of_events_count_at_their_weights():
    path = table("user,item,event", lambda k, u, i: (u, i, ["view", "Purchase", "like"][k % 3]))
    given = "dataset.events.interactions=[view,purchase]", "dataset.events.weights=[0.5,5]"
    amounts = clean(raw(path, *given), None, 0).events.collect()["amount"]
    assert dict(amounts.value_counts().rows()) == dict.fromkeys([0.5, 5, 1], len(PAIRS) // 3)
    with pytest.raises(InputError, match="no column of events"):
        raw(table("user,item", lambda k, u, i: (u, i)), *given)


def test_a_log_of_plainly_positive_events_just_runs():
    path = table("user,item,event", lambda k, u, i: (u, i, ["view", "add_to_cart"][k % 2]))
    assert len(clean(raw(path), None, 0).interactions) == len(PAIRS)


def test_ratings_and_times_are_the_same_without_a_header():
    def row(k, user, item):
        return user[1:], item[1:], STARS[k], 1_672_531_200 + 86_400 * k

    expected = rows_of(table("user\titem\trating\ttimestamp", row, "\t"))
    assert rows_of(table("", row, "\t")).equals(expected)
    assert {"rating", "time"} <= set(expected.columns)


@pytest.mark.parametrize(
    ("row", "setting"),
    [
        (lambda k, u, i: (u, i, STARS[k], k % 6), "rating"),
        (lambda k, u, i: (u, f"{DAYS[k]}T09:00:00Z", 48.1 + k / 1000, 11.5 + k / 1000, i), "item"),
        (lambda k, u, i: (u, 1_672_531_200 + k, i), "item"),
        (lambda k, u, i: (k, u, i), "user"),
        (lambda k, u, i: (u, i, 20 * k), "count"),
        (lambda k, u, i: (u, i, 100 + k, 500 + k), "count"),
    ],
)
def test_a_doubt_without_a_header_names_the_setting(row, setting):
    with pytest.raises(InputError, match=rf"dataset\.columns\.{setting}="):
        raw(table("", row, "\t"))


def test_check_ins_are_read_once_the_item_is_named():
    path = table("", lambda k, u, i: (u, f"{DAYS[k]}T09:00:00Z", 48.114, -11.514, i), "\t")
    assert rows_of(path, "dataset.columns.item=5").columns == ["user", "item", "time", "part"]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("sold_on,customer,article", lambda k, u, i: (DAYS[k], u, i)),
        ("user,item,day,time", lambda k, u, i: (u, i, DAYS[k // 2], ["9:30", "23:30"][k % 2])),
        ("user,item,date,time", lambda k, u, i: (u, i, DAYS[k // 2], f"1{k % 2}:00:00")),
        ("", lambda k, u, i: (u, i, DAYS[k // 2], f"1{k % 2}:00")),
        ("user,item,Tag,Uhr", lambda k, u, i: (u, i, DAYS[k // 2], f"1{k % 2}:00")),
        ("user,item,time,on", lambda k, u, i: (u, i, k * 7 % 50, DAYS[k].strftime("%d %b %Y"))),
    ],
)
def test_the_time_is_found_whatever_its_name(header, row):
    assert (rows_of(table(header, row))["time"].diff()[1:] > 0).all()


@pytest.mark.parametrize("form", ["{:%Y}-{:%m}-{:%d}", "{:%Y}-{:%m}-{:%d}T10:00:00+01:00"])
def test_placeholder_dates_are_no_times_and_are_counted(form):
    odd = {5: "9999-12-31", 9: "0001-01-01", 11: "0000-00-00", 12: "1970-01-01"}
    found = raw(
        table("user,item,date", lambda k, u, i: (u, i, odd.get(k, form.format(*[DAYS[k]] * 3))))
    )
    assert found.interactions.collect()["time"].is_null().arg_true().to_list() == list(odd)
    assert "4 row(s) have no time" in found.notes[0]


@pytest.mark.parametrize("header", ["item,user", ""])
def test_ids_that_look_like_comments_are_data(header):
    path = table(header, lambda k, u, i: ("# 1 Noodles" if k % 10 == 0 else i, u))
    assert len(rows_of(path)) == len(PAIRS)


@pytest.mark.parametrize(("word", "encoding"), [("Книга", "cp1251"), ("東京", "shift_jis")])
def test_another_script_stops_until_its_encoding_is_named(word, encoding):
    path = table("user,item", lambda k, u, i: (u, f"{word} {i}"), encoding=encoding)
    with pytest.raises(InputError, match=r"dataset\.encoding"):
        raw(path)
    assert rows_of(path, f"dataset.encoding={encoding}")["item"][0] == f"{word} i0"


def test_a_frame_that_pandas_saved_without_names_loses_its_index():
    found = rows_of(table(",0,1", lambda k, u, i: (k, u[1:], i[1:])))
    assert pairs(found) == {(str(user), str(item)) for user, item in PAIRS}


@pytest.mark.parametrize("header", ["0,1,2", "V1,V2,V3", "column_0,column_1,column_2"])
def test_numbered_columns_are_read_as_if_they_had_no_header(header):
    def row(k, user, item):
        return user, item, STARS[k]

    assert rows_of(table(header, row)).equals(rows_of(table("", row)))


def test_a_workbooks_time_of_day_is_added_to_its_day():
    cells = [("u", "i", DAYS[k // 2], time(9 + k % 2)) for k in range(20)]
    pl.DataFrame(cells, ["user", "item", "day", "time"], orient="row").write_excel("a.xlsx")
    assert (rows_of("a.xlsx")["time"].diff()[1:] > 0).all()


@pytest.mark.parametrize("first", ["zed,Tent", "zed,Tent,3,new"])
def test_a_damaged_first_row_is_not_taken_for_a_title(first):
    with pytest.raises(InputError, match="line 1: "):
        raw(table(first, lambda k, u, i: (u, i, STARS[k])))


def test_row_names_without_a_name_in_the_header_are_not_taken_for_users():
    with pytest.raises(InputError, match="line 2: 3 field"):
        raw(table("user item", lambda k, u, i: (k + 1, u, i), " "))


def test_a_list_is_no_id():
    frame = pl.DataFrame({"user": ["u1"], "item": [["i1", "i2"]]})
    frame.write_parquet("a.parquet")
    frame.write_ndjson("a.jsonl")
    for name in ("a.parquet", "a.jsonl"):
        with pytest.raises(InputError, match="That is a list"):
            raw(name)


@pytest.mark.parametrize("header", ["user,item,stars", ""])
def test_a_held_out_file_without_a_header_has_the_training_files_columns(header):
    path = table(header, lambda k, u, i: (u, i, STARS[k]))
    rows = rows_of(path, f"dataset.test={write('test.csv', 'u1,i50,1')}")
    assert rows.row(-1) == ("u1", "i50", 1.0, "test")


def test_an_adjacency_list_is_read_and_a_user_without_items_is_counted():
    found = raw(write("train.txt", "0 31 4 29\n1 36 14 \n2\n3 4 5 6 7\n"))
    assert found.interactions.collect()["user"].to_list() == list("000113333")
    assert "1 line(s) without an item" in found.notes[0]


def test_a_key_that_first_comes_late_in_json_lines_is_read():
    lines = ['{"user": "u1", "item": "i1"}'] * 10_001 + ['{"user": "u", "item": "i", "rating": 1}']
    assert rows_of(write("a.jsonl", "\n".join(lines)))["rating"][-1] == 1


def test_a_zip_of_one_table_and_a_matlab_matrix_are_read():
    path = table("user,item,stars", lambda k, u, i: (u[1:], i[1:], STARS[k]))
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.write(path, "export/a.csv")
        archive.writestr("__MACOSX/export/._a.csv", "\0")
        archive.writestr("export/README.txt", "About")
    savemat("a.mat", {"rating": np.c_[PAIRS, STARS]})
    assert rows_of("a.zip").equals(rows_of(path))
    assert rows_of("a.mat").equals(rows_of(path))


def test_yelps_own_zip_is_read_zipped_or_not(demo_run):
    Path("Yelp-JSON/__MACOSX/Yelp JSON").mkdir(parents=True)
    write("Yelp-JSON/__MACOSX/Yelp JSON/._yelp_dataset.tar", "\0")
    tar = shutil.make_archive("Yelp-JSON/Yelp JSON/yelp_dataset", "gztar", demo_run.path / "raw")
    Path(tar).rename(tar.removesuffix(".gz"))
    write("Yelp-JSON/Yelp JSON/Terms.pdf", "%PDF")
    shutil.make_archive("Yelp-JSON", "zip", "Yelp-JSON")
    quick = [*BRIEF, *ONE_MODEL, "features.word2vec=false", "split.by=random"]
    for source in ("Yelp-JSON.zip", "Yelp-JSON"):
        run = stepout.run(source, out="run", overrides=quick)
        assert run.summary["interactions"] == demo_run.summary["interactions"]


@pytest.mark.parametrize(
    ("first", "known"),
    [
        ("a@example.org,b@example.org", ["u2"]),
        ("ann,bob", ["ann", "u2"]),
        ("oak,elm\nash,reader", ["oak", "reader"]),
        ("oak,elm\nash,reader", ["u2"]),
        ("reader,friend", ["reader", "friend"]),
    ],
)
def test_a_first_link_is_not_taken_for_a_header(first, known):
    rows, note = read_links(write("l.csv", f"{first}\nu2,u3\nu3,oak\n"), FILES, ids(*known))
    assert len(rows) == 3 + first.count("\n")
    assert first[:3] not in note


def test_only_a_real_header_is_quoted_and_unused_columns_are_listed():
    assert "Wer" not in read_links(write("l.csv", "Wer,Wen\na1,b1\na2,b2\n"), FILES).note
    note = raw(table("Our sales\n\nuser,item,price", lambda k, u, i: (u, i, k))).notes[0]
    assert note.endswith(
        "2 line(s) above the table; user = 'user', item = 'item'; not used: 'price'"
    )


def test_friends_names_keep_their_spaces():
    content = 'user,friends\nRed Fox,"Grey Owl, O\'Hare"\nGrey Owl,Red Fox\n'
    assert pairs(read_links(write("l.csv", content), FILES).rows) == {
        ("Red Fox", "Grey Owl"),
        ("Red Fox", "O'Hare"),
        ("Grey Owl", "Red Fox"),
    }
    assert len(read_links(write("l.csv", "user,friends\nu1,u2 u3\n"), FILES).rows) == 2


def exclusions(content):
    known = ids("u1", "u2"), ids("i2", "i3", "VOUCHER", "Blue Lamp", "title")
    return pairs(read_exclusions(write("x.csv", content), FILES, *known).rows)


@pytest.mark.parametrize("items", [["VOUCHER", "i2", "i3"], ["Blue Lamp"], ["title", "i2"]])
def test_every_excluded_item_counts(items):
    assert exclusions("\n".join(items)) == {(None, item) for item in items}


def test_spaces_split_exclusions_only_into_known_ids():
    assert exclusions("u1 i2\nu2 i3\n") == {("u1", "i2"), ("u2", "i3")}
    assert exclusions("Red Kettle\n") == {(None, "Red Kettle")}


def test_excluded_pairs_find_their_columns_as_interactions_do():
    assert exclusions("username,item\nu1,i2\nu2,i3\n") == {("u1", "i2"), ("u2", "i3")}


@pytest.mark.parametrize(
    "content",
    [
        "i2\ni3\nu1,i4\nu2,i5\nu2,i6\n",
        "u1,i2\ni3\ni4\ni5\n",
        "i2,u1\ni3,u2\n",
        "who,item\nu1,i2\n",
        "i2,i3\n",
        "Tent\nu1,i2\nu2,i3\n",
    ],
)
def test_unclear_exclusions_stop(content):
    with pytest.raises(InputError, match=r"line \d|unclear"):
        exclusions(content)


def test_a_point_beside_decimal_commas_is_no_decimal_point():
    content = "user;item;score\nu1;i1;1.200,5\nu1;i2;2.500\nu1;i3;900,25\n"
    with pytest.raises(InputError, match=r"line 3.*'2\.500'"):
        read_lists(write("s.csv", content), FILES)


def test_a_stray_cell_far_from_the_table_is_refused():
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["user", "item"])
        sheet.write("XFD1048576", "x")
    with pytest.raises(InputError, match="XFD and row 1048576"):
        raw("a.xlsx")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "x" * 2**25, "line past the limit"),
        ("a.jsonl", '{"user": ' + "[" * 600 + "]" * 600 + "}", "line 1: it is nested"),
        ("a.jsonl", "\n".join(json.dumps({k: 1}) for k in range(5000)), "more keys"),
        ("~$reviews.xlsx", "\0", "lock file.*Give reviews.xlsx"),
    ],
    ids=["long line", "deep", "many keys", "lock file"],
)
def test_what_is_no_table_is_refused(name, content, message):
    with pytest.raises(InputError, match=message):
        raw(write(name, content))


AWKWARD = [
    "007",
    "7",
    "1e5",
    "NA",
    "# 1",
    "%",
    "a b",
    "a,b",
    "a;b",
    'say "hi"',
    "x^",
    "é",
    "reader",
]
AWKWARD += ["title", "a|b", "-x_1", "=1+1", "a@example.org", "O'Hare", "1" * 20]
IDS = st.sampled_from(AWKWARD) | st.integers(0, 30).map("id{}".format)


@settings(max_examples=400)
@given(
    st.lists(st.tuples(IDS, IDS, st.integers(2, 5)), min_size=8, max_size=30),
    st.sampled_from(",;\t| "),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["", "Ratings\n\n", "# made by a script\n"]),
    st.booleans(),
)
def test_one_table_in_any_form_gives_its_rows_or_a_refusal(
    rows, separator, quoting, encoding, line_end, title, has_header
):
    assume(has_header or (rows[0][0], separator) != ("%", " "))  # that line is a comment
    text = io.StringIO(title)
    text.seek(len(title))
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator="\n")
    writer.writerows([("user", "item", "rating")] * has_header + rows)
    path = write("a.csv", text.getvalue().replace("\n", line_end), encoding)
    try:
        found, note = read_interactions(path, FILES)
    except InputError as refusal:
        assert not has_header, "a header leaves no doubt"
        assert re.search(r"line \d|dataset\.|header", str(refusal))
    else:
        assert found.rows() == rows
        counts = re.findall(r"(\d+) (?:rows|line\(s\))", note)
        assert sum(map(int, counts)) + has_header == text.getvalue().count("\n")


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", "user,item\nu1,Łodz\n"), ("a.jsonl", '{"user": "u1", "item": "Łodz"}\n')],
)
def test_a_guessed_code_page_is_named(name, content):
    assert "dataset.encoding" in read_interactions(write(name, content, "cp1250"), FILES).note
    assert "dataset.encoding" not in read_interactions(write(name, content), FILES).note
