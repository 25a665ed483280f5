"""What `stepout show` prints: the large communities, and a few users' lists before and after."""

import textwrap

import numpy as np

from stepout.arrays import Ints
from stepout.data.network import column_sizes, indicator, row_sizes
from stepout.graph.base import BaseGraph
from stepout.metrics.flow import LETTERS, lettered_communities
from stepout.report.turnover import new_items, turnover_sentence
from stepout.runs.catalogue import Catalogue
from stepout.runs.store import load_base_graph
from stepout.serving.contents import Contents
from stepout.serving.requests import numbers_of
from stepout.serving.terminal import printable, side_by_side

_USERS = 3
_TYPICAL_ITEMS = 5
_COLUMN_WIDTH = 32
_LINE_WIDTH = 100
_KEY = (
    "Each item follows its community's letter, or - if that has none. * marks an item from outside "
    "the user's community, and + one that is new to the list. A history holds the training part, "
    "with the most widely held items first."
)


def examples(run: Contents, ids: list[str] | None, point: str | None) -> str:
    """Set the evaluated lists of `point`, by default the chosen one, beside its plain lists.

    The served lists come from another fit, so against them a change would not be the point's own.
    """
    names, introduction = _compared(run, point)
    lists = [_evaluated_lists(run, name) for name in names]
    communities = _Communities(run.read(lambda: load_base_graph(run.folder)), run.catalogue)
    listed, new = new_items(lists[0], lists[-1])
    paragraphs = [introduction]
    if len(lists) > 1:
        paragraphs.append(turnover_sentence(new))
    if ids is None:
        users = communities.typical_users(listed, new)
        among = " among those whose list changes" if new.any() else ""
        paragraphs.append(
            f"Each user below is a typical one of their community{among}. --user names others."
        )
    else:
        users = numbers_of(ids, run.catalogue.users, "user")
    blocks = [_wrapped(" ".join(paragraphs)), communities.described(), _wrapped(_KEY)]
    titles = ["Before", "After"] if len(lists) > 1 else ["List"]
    blocks += [communities.user(user, dict(zip(titles, lists, strict=True))) for user in users]
    return "\n\n".join(blocks)


def _evaluated_lists(run: Contents, point: str) -> Ints:
    """Return the items as users × N, with -1 in an empty place."""
    return run.read(lambda: run.catalogue.read_lists(run.folder.lists(point), run.list_length))[0]


def _compared(run: Contents, name: str | None) -> tuple[list[str], str]:
    """Return the points to show, the plain one first, and the sentences that introduce them."""
    points, summary = list(run.points), run.summary()
    if name is None and summary["chosen"] is None:
        point = plain = points[0]
    else:
        point = run.point(name)
        plain = point.plain
    role = ", the chosen point" if point.name == summary["chosen"] else ""
    if plain == point or plain not in points:
        names = [point.name]
        shown = f"the lists of {point.name}{role}. --point compares another with its plain lists."
    else:
        names = [plain.name, point.name]
        shown = (
            f"the plain lists ({plain.name}) before, and {point.name}{role and role + ','} after."
        )
    served = (
        "The served lists also know the held-out data, so they can differ: `stepout recommend` "
        "prints them."
        if summary["chosen"]
        else "No point is chosen, so nothing is served."
    )
    synthetic = "The data is synthetic. " if summary["synthetic"] else ""
    return (
        names,
        f"{synthetic}These are evaluated lists, as the report measures them: {shown} {served}",
    )


class _Communities:
    """The users and items of a run, by name and by community."""

    def __init__(self, base: BaseGraph, catalogue: Catalogue) -> None:
        self.base, self.catalogue = base, catalogue
        self.of_users, self.of_items = np.split(base.communities, [len(catalogue.users)])
        self.letters = dict(zip(lettered_communities(base).tolist(), LETTERS, strict=False))
        self.popularity = column_sizes(base.train)

    def described(self) -> str:
        """Describe each large community by those of its items that most of its users have."""
        if not self.letters:
            return "No community is large enough to describe."
        lines = ["The large communities, as the report letters them, and their typical items:"]
        for label, letter in self.letters.items():
            members = np.flatnonzero(self.of_users == label)
            holders = column_sizes(self.base.train[members]) * (self.of_items == label)
            typical = np.argsort(-holders, kind="stable")[:_TYPICAL_ITEMS]
            names = "; ".join(self._name(item) for item in typical if holders[item])
            lines.append(
                _wrapped(f"{letter}  {len(members):,} users: {names or 'no items'}", "   ")
            )
        return "\n".join(lines)

    def typical_users(self, users: Ints, new: Ints) -> Ints:
        """Return the user with the median change of list in each of the largest communities."""
        order = np.lexsort((row_sizes(self.base.train)[users], new))
        users = users[order[new[order] > 0] if new.any() else order]
        labels = self.of_users[users]
        by_size = np.argsort(-np.bincount(self.of_users + 1), kind="stable") - 1
        # Users without a community come last, for nothing is outside theirs.
        present = sorted(by_size[np.isin(by_size, labels)], key=lambda label: label < 0)
        groups = (users[labels == label] for label in present[:_USERS])
        return np.array([group[len(group) // 2] for group in groups], int)

    def user(self, user: int, lists: dict[str, Ints]) -> str:
        """Set one user's history beside their list in each of `lists`, under its title."""
        user_id, label = self.catalogue.users.ids[int(user)], self.of_users[user]
        listed = {title: items[user][items[user] >= 0] for title, items in lists.items()}
        before = next(iter(listed.values()))
        history = self.base.train[[user]].indices
        history = history[np.argsort(-self.popularity[history], kind="stable")]
        columns = [self._column("History", user, history, history)]
        columns += [self._column(title, user, items, before) for title, items in listed.items()]
        length = max(_TYPICAL_ITEMS, *map(len, listed.values()))
        if len(history) > length:
            columns[0][1 + length :] = [f"     and {len(history) - length:,} more"]
        home = "a small community" if label >= 0 else "no community"
        home = f"community {self.letters[label]}" if label in self.letters else home
        title = f"User {printable(user_id)}, in {home}"
        return "\n".join([title, *side_by_side(columns, _COLUMN_WIDTH)])

    def _column(self, title: str, user: int, items: Ints, before: Ints) -> list[str]:
        pairs = indicator(np.full(len(items), user), items, self.catalogue.shape)
        outside = pairs.indices[self.base.crossing(pairs) > 0]
        entries = [
            f"{' ' if item in before else '+'}{'*' if item in outside else ' '}"
            f"{self.letters.get(self.of_items[item], '-')}  {self._name(item)}"
            for item in items
        ]
        return [f"{title}: {len(outside):,} of {len(items):,} outside", *entries]

    def _name(self, item: int) -> str:
        return printable(self.catalogue.names[int(item)] or self.catalogue.items.ids[int(item)])


def _wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(text, _LINE_WIDTH, subsequent_indent=indent, break_on_hyphens=False)
