import pytest

from stepout.report import front
from stepout.report.finding import certainty, finding
from stepout.settings.points import Point

PLAIN = Point("joint", "plain")
RERANKED = Point("joint", "plain", rerank="balanced", position=1)
BEFORE = {"lambda1": 50, "reach": 0.1, "cross_community": 0.04, "coverage": 0.2, "mine": 2}
AFTER = {"lambda1": 60, "reach": 0.13, "cross_community": 0.12, "coverage": 0.18, "mine": 3}
SUMMARY = {
    "chosen": RERANKED.name,
    "against": {"point": PLAIN.name},
    "goals": dict.fromkeys(["lambda1", "reach", "cross_community", "coverage"], 1),
    "estimated_cost": None,
}


def outcome(ndcg=(0.2, 0.19), valid=(0.2, 0.18), before=BEFORE, **facts):
    results = {
        PLAIN: before | {"ndcg": ndcg[0], "valid_ndcg": valid[0]},
        RERANKED: AFTER | {"ndcg": ndcg[1], "valid_ndcg": valid[1]},
    }
    return finding(front.table(results).drop("group"), SUMMARY | facts).outcome


def test_it_names_every_goal_be_it_a_gain_or_a_loss():
    assert outcome() == (
        "Against the plain lists, which aim at accuracy alone, 12.0% of recommendations come from "
        "outside the user's community instead of 4.0%, news could reach 30% more users, news could "
        "spread 20% more easily and 10% fewer distinct items are shown, at a cost of 5.0% in "
        "accuracy."
    )


def test_a_goal_of_ones_own_and_one_that_starts_at_nothing_are_given_as_figures():
    found = outcome(before=BEFORE | {"reach": 0}, goals={"mine": 1, "reach": 1})
    assert "reach goes from 0.0% to 13.0% and mine goes from 2 to 3," in found


def test_a_goal_that_hardly_moves_is_no_gain():
    assert "coverage stays at about 18.0%," in outcome(before=BEFORE | {"coverage": 0.1799})


def test_the_summary_of_an_older_run_names_one_goal():
    assert "alone, news could spread 20% more easily, at" in outcome(goals=None, pursued="lambda1")


@pytest.mark.parametrize(
    ("facts", "ending"),
    [
        ({"ndcg": (0.2, 0.21)}, "with a gain of 5.0% in accuracy."),
        ({"ndcg": (None, None)}, "a cost of 10.0% in accuracy (on validation)."),
        (
            {"ndcg": (None, None), "estimated_cost": {"share": 0.04, "error": 0.01}},
            "a cost of 4.0% in accuracy (an estimate).",
        ),
        ({"ndcg": (None, None), "valid": (None, None)}, "that was not measured."),
        ({"chosen": PLAIN.name}, "so nothing is traded."),
        ({"against": {"point": RERANKED.name}}, "no plain lists to compare."),
        ({"chosen": None, "against": None, "reason": "of this"}, "because of this."),
    ],
)
def test_it_claims_no_more_than_is_known(facts, ending):
    assert outcome(**facts).endswith(ending)


def test_an_interval_that_holds_zero_could_be_chance_and_an_estimate_is_called_one():
    against = {"ndcg_change": -0.04, "ndcg_change_low": -0.06, "ndcg_change_high": -0.02}
    against |= {"cross_hr_change": 0.2, "cross_hr_change_low": -0.1, "cross_hr_change_high": 0.5}
    cost, outside, estimate = certainty(
        {"against": against, "estimated_cost": {"share": 0.047, "error": 0.008}}
    )
    assert "-4.0%, with a 95% interval of -6.0% to -2.0%. That is unlikely to be" in cost
    assert outside.endswith("-10.0% to +50.0%. That could be chance.")
    assert "an estimate from the validation part: a cost of 4.7%" in estimate
    assert all("no test part" in sentence for sentence in certainty({"against": {}}))
