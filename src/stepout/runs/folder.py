"""Where each file of a run lies. docs/run-folder.md says what they hold."""

from pathlib import Path


class Folder:
    """This names the path of each file in a run folder. It reads none."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.manifest = root / "run.json"
        self.ledger = root / "steps.json"
        self.inputs = root / "inputs/dataset.json"
        self.feature_inputs = root / "inputs/features.json"
        self.code_digests = [self.code(key) for key in ("model", "rerank.model", "rerank")]
        self.inherited = root / "inputs/inherited.json"
        self.inherited_arrays = root / "inputs/inherited.npz"
        self.input_digests = [self.inputs, self.feature_inputs, *self.code_digests]
        self.input_digests += [self.inherited, self.inherited_arrays]
        self.raw = root / "raw"

        self.users = root / "clean/users.parquet"
        self.items = root / "clean/items.parquet"
        self.interactions = root / "clean/interactions.parquet"
        self.history = root / "clean/history.parquet"
        self.events = root / "clean/events.parquet"
        self.texts = root / "clean/texts.parquet"
        self.links = root / "clean/links.npz"
        self.followed = root / "clean/followed.npz"
        self.dislikes = root / "clean/dislikes.npz"
        self.excluded = root / "clean/excluded.parquet"
        self.strangers = root / "clean/strangers.parquet"
        self.candidates = root / "clean/candidates.npz"
        self.clean_facts = root / "clean/facts.json"

        self.train = root / "split/train.npz"
        self.valid = root / "split/valid.npz"
        self.test = root / "split/test.npz"
        self.train_dislikes = root / "split/train_dislikes.npz"
        self.valid_dislikes = root / "split/valid_dislikes.npz"
        self.known = root / "split/known.npz"
        self.split_facts = root / "split/facts.json"

        self.evidence = root / "baselines/evidence.npz"
        self.weighting = root / "baselines/weighting.json"
        self.baselines = root / "baselines/picked.json"
        self.recent = root / "baselines/recent.npz"
        self.knn = root / "baselines/knn.npz"
        self.features = root / "features.npz"
        self.words = root / "words.parquet"
        self.eigenvector = root / "graph/eigenvector.npz"
        self.communities = root / "graph/communities.npz"

        self.front = root / "front.csv"
        self.summary = root / "summary.json"
        self.figure = root / "pareto.png"
        self.choice = root / "served/choice.json"
        self.serving = root / "served/serving.json"
        self.report = root / "report.html"

        self.served_model = root / "served/model.npz"
        self.served_blend = root / "served/blend.npz"
        self.served_rescored = root / "served/rescored.npz"
        self.served_rule = root / "served/rule.npz"
        self.newcomers = root / "served/newcomers.npz"
        self.served_exclusions = root / "served/barred.npz"
        self.recommendations = root / "recommendations.parquet"
        self.recommendations_csv = root / "recommendations.csv"
        self.timings = root / "timings.csv"

        self.ids = [self.users, self.items]
        self.parts = [self.train, self.valid, self.test]
        self.evaluation_exclusions = [
            self.train,
            self.valid,
            self.train_dislikes,
            self.valid_dislikes,
        ]
        self.base_graph = [self.links, self.train, self.eigenvector, self.communities]
        # Points that have left the sweep may stay in these folders, and are never read.
        self.all_models = root / "models"
        self.all_rescored = root / "rescored"
        self.all_reranked = root / "reranked"
        self.all_lists = root / "lists"
        self.all_trainings = root / "training"
        self.all_metrics = root / "metrics"
        self.all_timings = root / "timings"

    def code(self, setting: str) -> Path:
        """Return the file with a digest of what this setting names: a user's code, or conf/'s."""
        return self.root / f"inputs/{setting}.json"

    def model(self, point: str) -> Path:
        return self.all_models / f"{point}.npz"

    def training(self, point: str) -> Path:
        return self.all_trainings / f"{point}.json"

    def rescored(self, point: str) -> Path:
        return self.all_rescored / f"{point}.npz"

    def reranked(self, point: str) -> Path:
        return self.all_reranked / f"{point}.npz"

    def lists(self, point: str) -> Path:
        return self.all_lists / f"{point}.parquet"

    def metrics(self, point: str) -> Path:
        return self.all_metrics / f"{point}.json"

    def known_metrics(self, point: str) -> Path:
        return self.all_metrics / f"{point}.known.json"

    def details(self, point: str) -> Path:
        return self.all_metrics / f"{point}.npz"

    def timing(self, step: str, point: str | None = None) -> Path:
        return self.all_timings / (f"{step}/{point}.json" if point else f"{step}.json")

    def ledger_of(self, step: str) -> Path:
        """Return the ledger of a step whose points DVC runs in one stage."""
        return self.all_timings / step / self.ledger.name
