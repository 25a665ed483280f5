import csv
import gzip
import io
import json
from datetime import datetime

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from samples import pairs, settings_with
from stepout.data.tables.readers import (
    read_exclusions,
    read_interactions,
    read_items,
    read_links,
    read_lists,
)
from stepout.errors import InputError
from stepout.settings.schema import ColumnSettings

FILES = settings_with().dataset
ROWS = [("007", "café", 4.5), ("7", "1e5", 1.0), ("NA", "12345678901234567890", 3.0)]
CLEAN = "user_id,item_id,rating\n" + "".join(f"{u},{i},{r}\n" for u, i, r in ROWS)


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", reader=read_interactions, **columns):
        if content is not None:
            (tmp_path / name).write_bytes(
                content if isinstance(content, bytes) else content.encode()
            )
        return reader(
            tmp_path / name, FILES.model_copy(update={"columns": ColumnSettings(**columns)})
        ).rows

    return read


FORMS = {
    "clean": CLEAN,
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")},
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace(",", "   ").replace("\n", " \n "),
    "double colons": CLEAN.replace(",", "::"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "stray spaces": CLEAN.replace(",", " , "),
    "padded quotes": '"' + CLEAN.strip().replace(",", '" , "').replace("\n", '"\n"') + '"',
    "title": "Reviews of 2024\n\n" + CLEAN,
    "padded title": "Reviews,,\n,,\n" + CLEAN,
    "export details": "User,admin\nDate,today\n\n" + CLEAN,
    "excel's sep": "sep=;\n" + CLEAN.replace(",", ";"),
    "comments": "# made by a script\n# twice\n" + CLEAN + "# the end\n",
    "empty rows": CLEAN.replace("\n", "\n,,\n  \n"),
    "empty column": CLEAN.replace("\n", ",\n"),
    "joined files": CLEAN.replace("NA,", "user_id,item_id,rating\nNA,"),
    "joined files with marks": "\ufeff" + CLEAN.replace("NA,", "\ufeffuser_id,item_id,rating\nNA,"),
    "padding beyond ascii": CLEAN.replace(",", "\xa0,"),
    "index column": "".join(f"{k or ''},{line}\n" for k, line in enumerate(CLEAN.splitlines())),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, form):
    assert read(FORMS[form]).rows() == ROWS


def test_every_format_reads_the_same(read, tmp_path):
    frame = pl.DataFrame(ROWS, ["user", "item", "stars"], orient="row")
    frame.write_parquet(tmp_path / "[a].parquet")
    with xlsxwriter.Workbook(tmp_path / "a.XLSX") as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([["A title"], [], frame.columns, *ROWS]):
            sheet.write_row(row, 1, cells)
    lines = "".join(json.dumps(row) + "\n" for row in frame.to_dicts())
    assert read(None, "[a].parquet").rows() == ROWS
    assert read(None, "a.XLSX").rows() == ROWS
    assert read(lines, "a.jsonl").rows() == ROWS
    assert read(gzip.compress(lines.encode()), "a.jsonl.gz").rows() == ROWS
    assert read(gzip.compress(CLEAN.encode("utf-16")), "a.csv.gz").rows() == ROWS


IDS = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=8)


@given(
    st.lists(st.tuples(IDS, IDS), min_size=1),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-16"]),
)
def test_any_id_that_csv_can_hold_comes_back_exactly(read, rows, separator, encoding):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("user", "item"), *rows])
    assert read(text.getvalue().encode(encoding)).rows() == rows


def test_latin_1_far_into_a_file_is_read(read):
    rows = read(("user,item\n" + "u1,plain\n" * 150_000 + "u2,Björk\n").encode("latin-1"))
    assert rows.row(-1) == ("u2", "Björk")


def test_numbers_that_are_ids_lose_no_digit_and_gain_no_point(read, tmp_path):
    assert read('{"user": 12345678901234567890, "item": 7}', "a.json").row(0) == (ROWS[2][1], "7")
    pl.DataFrame({"user": [7.0], "item": [8]}).write_parquet(tmp_path / "a.parquet")
    assert read(None, "a.parquet").row(0) == ("7", "8")


@pytest.mark.parametrize(
    "names", [['"Weird Al', 'Mix 12"'], ['"Heroes" live', "x"], ['"open', "x"]]
)
def test_a_stray_quote_in_a_tab_separated_file_is_text(read, names):
    content = f"id\tname\n1\t{names[0]}\n2\tplain\n3\t{names[1]}\n"
    assert read(content, reader=read_items)["name"].to_list() == [names[0], "plain", names[1]]


@pytest.mark.parametrize(
    "header",
    [
        "review_id,userID,business_id",
        "x,user_id:token,artist_id:token",
        "id,Customer ID,Product-ID",
        "user,USER_ID,asin",
        "author,id_user,movieId",
        "event_id,user,item",
    ],
)
def test_columns_are_found_by_their_usual_names(read, header):
    assert read(f"{header}\nr1,u1,i1\nr2,u2,i2\n").rows() == [("u1", "i1"), ("u2", "i2")]


@pytest.mark.parametrize(
    ("header", "setting", "value"),
    [
        ("review_id,who,business_id", "user", "who"),
        ("customer_id,user_id,item", "user", "user_id"),
        ("artist_id,user,track_id", "item", "track_id"),
    ],
)
def test_doubt_lists_the_columns_and_the_setting_that_decides(read, header, setting, value):
    content = f"{header}\nr1,u1,i1\nr2,u2,i2\n"
    with pytest.raises(InputError, match=rf"'{value}'.*dataset\.columns\.{setting}="):
        read(content)
    assert read(content, **{setting: value}).row(0) == ("u1", "i1")


def test_a_header_of_unknown_names_is_not_taken_for_data(read):
    with pytest.raises(InputError, match="'Kunde', 'Artikel'"):
        read("Kunde;Artikel\n1;a1\n2;a2\n")


def test_without_a_header_columns_are_found_by_what_they_hold(read):
    content = "1 10 4.5 1\n2 20 0.5 -1\n"
    assert read(content).rows() == [("1", "10", 4.5, 1), ("2", "20", 0.5, -1)]
    assert read(content, rating="none").rows() == [("1", "10", 1), ("2", "20", -1)]
    assert len(read("user1,item1\nuser2,item2\n")) == 2


@pytest.mark.parametrize(
    "content",
    [
        "from,to,type\na1,b1,friend\na2,b2,friend\n",
        "source_id:token\ttarget_id:token\r\na1\tb1\r\na2\tb2\r\n",
        "since,follower,followee\n3,a1,b1\n4,a2,b2\n",
        "user_id,user_id\na1,b1\na2,b2\n",
        "Wer,Wen\na1,b1\na2,b2\n",
        "# Directed graph\n# FromNodeId\tToNodeId\na1\tb1\na2\tb2\n",
        "# Source: somewhere\na1 b1 1x\na2 b2 1x\n",
        "a1,b1,friend\na2,b2,friend\n",
        "# from to\na1 b1\na2 b2\n",
        'user_id,friends\na1,b1\na2,"b2, "\na3,None\n',
    ],
)
def test_links_in_their_usual_forms(read, content):
    assert read(content, reader=read_links).rows() == [("a1", "b1"), ("a2", "b2")]


def test_interactions_are_not_taken_for_links(read):
    with pytest.raises(InputError, match="linked users"):
        read("user,item\n1,2\n", reader=read_links)


@pytest.mark.parametrize(
    "spell",
    [
        *(
            lambda time, form=form: time.strftime(form)
            for form in ("%F %T", "%FT%TZ", "%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p", "%d.%m.%Y %H:%M")
        ),
        lambda time: time.strftime("%b %d, %Y %H:%M"),
        lambda time: time.strftime("%Y/%m/%d %H:%M"),
        lambda time: time.strftime("%F" if time.day == 1 else "%d %B %Y %H:%M"),
        lambda time: str(time.timestamp()),
    ],
)
def test_times_keep_their_order_in_any_spelling(read, spell):
    times = [
        (2023, 12, 31, 9),
        (2024, 1, 2, 9),
        (2024, 1, 2, 14),
        (2024, 2, 1, 0),
        (2024, 2, 13, 8),
    ]
    lines = [f'u,i,"{spell(datetime(*time))}"\n' for time in times]
    assert (read("user,item,date\n" + "".join(lines))["time"].diff()[1:] > 0).all()


def test_an_ambiguous_date_is_refused_until_a_setting_decides(read):
    content = "user,item,date\nu,i,01/02/2024\nu,j,02/01/2024\n"
    with pytest.raises(InputError, match=r"line 2.*01/02/2024.*day_first"):
        read(content)
    assert read(content, day_first=True)["time"].arg_max() == 0
    assert read(content, day_first=False)["time"].arg_max() == 1


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("u9", "1 field"),
        ("u9,i9,4,2024-01-01,text,more", "6 field"),
        (",i9,4,2024-01-01,text", "'user' is empty"),
        ("u9,i9,great,2024-01-01,text", "'great'. That is not a number"),
        ("u9,i9,4,soon,text", "'soon'. That is not a time"),
        ('u9,i9,4,2024-01-01,"never closed', "quote"),
    ],
)
def test_a_malformed_row_is_reported_with_its_file_and_line(read, row, problem):
    good = "u1,i1,5,2024-01-01,text\n"
    with pytest.raises(InputError, match=rf"data\.csv, line 5: .*{problem}"):
        read(f'user,item,rating,date,text\nu1,i1,5,2024-01-01,"two\nlines"\n\n{row}\n{good * 3}')


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (b"", "a.csv", "is empty"),
        (b"user,item\n", "a.csv", "empty below its header"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "a.csv.gz", "damaged"),
        (b"text", "a.parquet", "damaged"),
        (b"text", "a.xlsx", "damaged"),
        (b"text", "a.xz", "does not read"),
        (b'[{"user": 1}]', "a.json", "one object"),
    ],
)
def test_an_unreadable_file_is_named(read, content, name, message):
    with pytest.raises(InputError, match=rf"{name}.*{message}"):
        read(content, name)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ROWS", "_ANY_EXPANSION_UP_TO"])
def test_input_past_a_limit_is_refused(read, monkeypatch, limit):
    monkeypatch.setattr(f"stepout.data.limits.{limit}", 5000)
    with pytest.raises(InputError, match="past the limit"):
        read(gzip.compress(b"1,2\n" * 100_000), "a.csv.gz")


def test_scores_order_a_list_and_a_doubtful_comma_is_refused(read):
    assert read("user;item;score\nu;a;0,5\nu;b;1,234\n", reader=read_lists)["item"].to_list() == [
        "b",
        "a",
    ]
    with pytest.raises(InputError, match=r"line 3.*decimal comma"):
        read("user;item;score\nu;a;987\nu;b;1,234\n", reader=read_lists)


def test_items_have_names_and_all_their_text(read):
    content = "id,title,artist,genres,description\n1,Song,Someone,pop,short\n2,,Other,,\n"
    assert read(content, reader=read_items).rows() == [
        ("1", "Song", "pop short"),
        ("2", None, None),
    ]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("i1\ni2\n", {(None, "i1"), (None, "i2")}),
        ("business_id\n7\n", {(None, "7")}),
        ("business_id\n", set()),
        ("Corner Cafe\nDeli\n", {(None, "Corner Cafe"), (None, "Deli")}),
        ("business_id,name\n7,Deli\n", {(None, "7")}),
        ("user item\nu1 i1\n", {("u1", "i1")}),
        ("item,user\ni1,u1\ni2,\n", {("u1", "i1"), (None, "i2")}),
    ],
)
def test_exclusions_are_items_or_pairs(read, content, expected):
    assert pairs(read(content, reader=read_exclusions)) == expected
