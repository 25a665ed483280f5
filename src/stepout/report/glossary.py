"""The plain meanings of the names that a report shows."""

from stepout.report.finding import Row
from stepout.settings.points import BLEND, GIVEN

_MODELS = {
    "joint": "a model that learns from friendships and histories as one network",
    "diffnet": "DiffNet, a model in which tastes pass from friend to friend",
    "svdpp": "SVD++, a model that learns from users' histories alone",
    "pinsage": "PinSage, a model that learns from what lies near each user and item in the network",
    BLEND: "the best items of {source}, scored again by who has them: friends, like-minded users, "
    "and people lately",
    GIVEN: "your own recommender, whose scored candidates this run was given",
    "popular": "a baseline that shows everyone the most popular items",
    "recent": "a baseline that shows everyone the items that are popular lately",
    "knn": "item-kNN, a baseline that shows items which often go with the user's own",
    "random": "a baseline that shows everyone random items",
}
DROP_REASONS = {
    "dislikes": "A low rating, a negative count or an event that is a dislike. The item is never "
    "served to that user.",
    "disliked_later": "A like that the same user later undid by a dislike.",
    "other_events": "An event that the settings count as neither a like nor a dislike.",
    "count_not_positive": "A count or label of 0.",
    "trust_not_positive": "A link with a trust of 0 or below.",
    "repeated_interactions": "The same user and item again. A pair counts once.",
    "repeated_links": "The same two users again, in either direction. A link counts once.",
    "repeated_list_entries": "The same candidate again for one user.",
    "self_links": "A link from a user to themselves.",
    "held_out_but_in_an_earlier_part": "A validation or test row that an earlier part has too.",
    "outside_k_core": "A row of a user or item with fewer interactions than dataset.k_core.",
    "links_to_strangers": "A link to someone who has no kept review.",
    "other_cities": "A review from outside dataset.city.",
}


def model_meanings(models: list[str]) -> dict[str, str]:
    """Explain the models of a front, in whose order a blend follows the model that it blends."""
    unique = list(dict.fromkeys(models))
    return {
        model: _MODELS.get(model, "a model of your own").format(source=f"“{before}”")
        for before, model in zip([None, *unique], unique, strict=False)
    }


def point_meaning(row: Row, models: dict[str, str], strongest: int) -> str:
    """Say how a point's lists are made. `strongest` is the last position on the re-ranked curve."""
    model = f"“{row['model']}” is {models[row['model']]}."
    if row["rerank"]:
        return (
            f"{model} Its lists are then re-ranked: some items give way to others that serve the "
            f"run's goals better. “{row['rerank']}” is the re-ranker, and {row['position']} is the "
            f"strength, from 1 to {strongest}."
        )
    if row["alpha"] is not None:
        return (
            f"{model} It is trained with α = {row['alpha']:g}: the higher α is, the more training "
            "favours the items that help news spread."
        )
    return f"{model} “plain” means that it aims at accuracy alone." if row["objective"] else model


def dot_label(row: Row) -> str:
    """Return the few characters that stand beside a point's dot."""
    if row["rerank"]:
        return str(row["position"])
    if row["alpha"] is not None:
        return f"α={row['alpha']:g}".replace("-", "−")
    return "plain" if row["objective"] else str(row["model"])
