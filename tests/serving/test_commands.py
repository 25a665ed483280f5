"""`stepout recommend` and `stepout similar`."""

import io
from pathlib import Path

import polars as pl
import pytest

from stepout.cli.main import main


@pytest.fixture
def printed(reranked, capsys):
    def printed(command, words):
        main([command, str(reranked.path), *words.split()])
        return pl.read_csv(io.StringIO(capsys.readouterr().out))

    return printed


def same(table, expected):
    return table[:, :3].rows() == expected[:, :3].rows()


def test_the_commands_print_what_python_returns(reranked, printed):
    Path("allow.csv").write_text("item_id\n" + "".join(f"i{k}\n" for k in range(40)), "utf-8")
    Path("deny.txt").write_text("i1\ni5\nsold out\n", "utf-8")
    filters = {"allow": [f"i{k}" for k in range(40)], "deny": ["i1", "i5"]}
    words = "--allow allow.csv --deny deny.txt -n 12"
    assert same(
        printed("recommend", f"--user u1 --user -who --unknown popular {words}"),
        reranked.recommend(["u1", "-who"], 12, unknown="popular", **filters),
    )
    assert same(
        printed("recommend", f"--has i9 --has -x --friend u5 {words}"),
        reranked.recommend_for("i9", "u5", n=12, **filters),
    )
    assert same(printed("similar", "--item i1 --item i2 -n 3"), reranked.similar(["i1", "i2"], 3))


def test_the_reasons_are_printed_as_text(reranked, printed):
    for words, expected in (
        ("--user u1", reranked.explain("u1")),
        ("--user u1 --has i2", reranked.recommend_for("i2", user="u1", explain=True)),
    ):
        table = printed("recommend", f"{words} --why")
        assert table.columns == expected.columns
        assert table["goes_with"].fill_null("").equals(expected["goes_with"].list.join("; "))


def test_a_header_alone_allows_nothing_and_denies_nothing(reranked, printed):
    Path("none.csv").write_text("item\n", "utf-8")
    assert printed("recommend", "--user u1 --allow none.csv").is_empty()
    assert same(printed("recommend", "--user u1 --deny none.csv"), reranked.recommend("u1"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("recommend --has i1 --user u1 --user u2", "one person"),
        ("recommend --why --point knn", "leave out --point"),
        ("recommend --deny missing.csv", "missing.csv"),
        ("recommend --deny pairs.csv", "names users"),
        ("recommend --user who", "Unknown user: 'who'"),
        ("similar --item -x", "Unknown item: '-x'"),
        ("similar --item i1 -n 0", "at least 1"),
    ],
)
def test_a_bad_request_exits_with_status_2_and_one_line(reranked, capsys, words, message):
    Path("pairs.csv").write_text("user,item\nu1,i2\n", "utf-8")
    command, *rest = words.split()
    with pytest.raises(SystemExit) as stop:
        main([command, str(reranked.path), *rest])
    out, err = capsys.readouterr()
    assert (stop.value.code, out, err.count("\n")) == (2, "", 1)
    assert message in err
