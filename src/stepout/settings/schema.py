"""The type and range of every setting. Their default values are in conf/."""

import io
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    ValidationError,
    model_validator,
)
from pydantic_core import to_jsonable_python

from stepout.errors import SettingsError
from stepout.paths import expanded
from stepout.settings.extensions import (
    IMPORT_PATH,
    built_in,
    built_in_goals,
    is_import_path,
)
from stepout.settings.points import short_name

Count = Annotated[int, Field(ge=1)]
Length = Annotated[int, Field(ge=1, le=1000)]
Natural = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
NotNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
ImportPath = Annotated[str, Field(pattern=IMPORT_PATH)]
Name = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
# YAML reads a name such as 2024 as a number.
Text = Annotated[str, BeforeValidator(str)]
Location = Annotated[Path, BeforeValidator(lambda path: expanded(str(path)))]


def _known_encoding(name: object) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), str(name))
    except LookupError as error:
        raise ValueError("Python knows no such text encoding. Try utf-8 or cp1252") from error
    return str(name)


Encoding = Annotated[str, BeforeValidator(_known_encoding)]

WITHOUT_EFFECT = ("threads", "runner", "tracking")
"""No result depends on these settings."""


class Section(BaseModel):
    model_config = ConfigDict(
        strict=True, extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True
    )

    def restricted_to(self, *keys: str) -> Self:
        """Return a copy that has only the settings with these dotted keys."""
        copy, paths = self.model_copy(), [key.partition(".") for key in keys]
        for name, value in self:
            inner = [rest for first, _, rest in paths if first == name]
            if not inner:
                vars(copy).pop(name, None)
            elif all(inner):
                vars(copy)[name] = value.restricted_to(*inner)
        return copy


class SyntheticSettings(Section):
    users: Annotated[int, Field(ge=2)]
    items: Annotated[int, Field(ge=2)]
    reviews: Count
    links: Natural
    communities: Count
    tail: Positive
    words: Count
    strangers: NotNegative
    seed: Natural


class Download(Section):
    file: str
    sha256: str


Column = str | int | None


class ColumnSettings(Section):
    user: Column = None
    item: Column = None
    rating: Column = None
    count: Column = None
    time: Column = None
    text: Column = None
    event: Column = None
    source: Column = None
    target: Column = None
    trust: Column = None
    item_id: Column = None
    item_name: Column = None
    item_text: Column = None
    rank: Column = None
    score: Column = None
    day_first: bool | None = None


class EventSettings(Section):
    """The meaning of each kind of event in a log."""

    interactions: list[Text] = []
    dislikes: list[Text] = []
    neither: list[Text] = []
    weights: list[Positive] = []
    """Each kind in `interactions` counts for so much."""

    @model_validator(mode="after")
    def _weighs_each_interaction(self) -> Self:
        if self.weights and len(self.weights) != len(self.interactions):
            raise ValueError("Give one weight for each kind in dataset.events.interactions")
        return self


class DatasetSettings(Section):
    name: Name
    reader: Name
    path: Location | None
    files: list[str]
    url: str | None
    downloads: list[Download]
    min_rating: float | None
    k_core: Natural
    exclude: Location | None
    columns: ColumnSettings
    encoding: Encoding | None = None
    events: EventSettings = EventSettings()
    synthetic: SyntheticSettings | None = None
    city: str | None = None
    interactions: Location | None = None
    links: Location | None = None
    items: Location | None = None
    valid: Location | None = None
    test: Location | None = None
    candidates: Location | None = None
    """`stepout rerank` and `stepout audit` set this."""

    @property
    def is_synthetic(self) -> bool:
        return self.synthetic is not None and self.path is None


class SplitSettings(Section):
    by: Literal["auto", "random", "time"]
    valid: Annotated[float, Field(gt=0, lt=0.5)]
    test: Annotated[float, Field(gt=0, lt=0.5)]
    ignore_given: bool
    seed: Natural


class FeatureSettings(Section):
    word2vec: bool
    dim: Count
    min_count: Count
    epochs: Count
    max_words: Count
    seed: Natural
    users: Location | None
    items: Location | None


class ModelSettings(Section):
    """The training loop needs these settings of every model."""

    name: str
    dim: Annotated[int, Field(ge=1, le=4096)]
    components: Count
    rate: Positive
    decay: NotNegative
    popularity: NotNegative | Literal["auto"]
    negatives: Count
    batches: Count
    min_epochs: Natural
    patience: Count
    check_every: Count
    averaging: Annotated[float, Field(ge=0, lt=1)]


Loss = Literal["squared_error", "cross_entropy"]
Dropout = Annotated[float, Field(ge=0, lt=1)]


class DiffNetSettings(ModelSettings):
    name: Literal["diffnet"]
    fusion: Literal["add", "concatenate"]
    layers: Count
    layer_weights: bool
    pool: Literal["mean", "max"]
    dropout: Dropout
    loss: Loss


class SvdppSettings(ModelSettings):
    name: Literal["svdpp"]
    mean: float
    loss: Loss


class PinSageSettings(ModelSettings):
    name: Literal["pinsage"]
    walks: Count
    walk_length: Count
    neighbours: Count
    layers: Count
    margin: Positive
    dropout: Dropout


class JointSettings(ModelSettings):
    name: Literal["joint"]
    layers: Count
    link_weight: Positive
    link_loss: NotNegative
    link_negatives: Count
    temperature: Positive | Literal["auto"]


class OwnModelSettings(ModelSettings):
    """The settings of a user's model, which has further ones in its `defaults`."""

    model_config = ConfigDict(extra="allow")
    name: ImportPath


def _model_kind(model: Any) -> str | None:
    name = model.get("name") if isinstance(model, dict) else getattr(model, "name", None)
    return "an import path" if is_import_path(name) else name


def _model_defaults(model: Any) -> Any:
    """Replace a model's bare name by the values of its file in conf/."""
    return (built_in("model", model) or {"name": model}) if isinstance(model, str) else model


AnyModel = Annotated[
    Annotated[DiffNetSettings, Tag("diffnet")]
    | Annotated[SvdppSettings, Tag("svdpp")]
    | Annotated[PinSageSettings, Tag("pinsage")]
    | Annotated[JointSettings, Tag("joint")]
    | Annotated[OwnModelSettings, Tag("an import path")],
    Discriminator(_model_kind),
    BeforeValidator(_model_defaults),
]


class RerankSettings(Section):
    name: Literal["balanced", "lambda1", "reach", "bridge", "none"] | ImportPath
    model: AnyModel
    # The settings in a folder of format 1 lack these two.
    goals: dict[str, NotNegative] = {"lambda1": 1.0}
    keep: Natural | None = None
    points: Annotated[int, Field(ge=1, le=50)]
    candidates: Count
    hubs: Natural
    max_cost: Annotated[float, Field(gt=0, lt=1)]
    cap: Annotated[float, Field(gt=0, le=1)] | None

    @model_validator(mode="after")
    def _has_goals(self) -> Self:
        own = [short_name(self.name)] * is_import_path(self.name)
        if unknown := self.goals.keys() - {*built_in_goals(), *own}:
            raise ValueError(f"There is no goal {min(unknown)}")
        if not self.weights:
            raise ValueError("Give one of rerank.goals a weight above 0, or set rerank=none")
        return self

    @property
    def weights(self) -> dict[str, float]:
        """Return the weight of each goal in use, by the name of its metric."""
        return {name: weight for name, weight in self.goals.items() if weight > 0}


class ObjectiveSettings(Section):
    name: Literal["dissemination", "as_printed"] | ImportPath


class TrainSettings(Section):
    max_epochs: Count
    early_stopping: bool


class EvaluationSettings(Section):
    n: Length
    cutoffs: list[Length] = []
    sampled_items: Count


class ChoiceSettings(Section):
    by: Literal["auto", "lambda1", "reach", "cross_community"]
    keep_ndcg: Share
    keep_coverage: Share
    point: str | None


class TrackingSettings(Section):
    enabled: bool
    experiment: Text | None = None


class RunnerSettings(Section):
    name: Literal["local", "dask"]
    address: str | None
    workers: Count | None
    timeout: Positive

    @model_validator(mode="after")
    def _uses_what_it_is_given(self) -> Self:
        if self.name == "local" and (self.address or self.workers):
            raise ValueError("runner.address and runner.workers need runner=dask")
        if self.address and self.workers:
            raise ValueError("runner.workers are started here, so they go without runner.address")
        return self


class Settings(Section):
    alpha: float | None
    sweep: list[float]
    only: str | None
    seed: Natural
    repeats: Annotated[int, Field(ge=1, le=100)]
    # The settings in a folder of format 1 lack these three.
    blend: bool = False
    half_life: Annotated[float, Field(ge=0.001)] | Literal["auto"] | None = None
    confidence: Annotated[float, Field(ge=0, le=10)] | Literal["auto"] = 0.0
    threads: Count | None
    device: Literal["auto", "cpu", "cuda"]
    runner: RunnerSettings
    dataset: DatasetSettings
    split: SplitSettings
    features: FeatureSettings
    model: AnyModel
    rerank: RerankSettings
    objective: ObjectiveSettings
    train: TrainSettings
    evaluation: EvaluationSettings
    choose: ChoiceSettings
    tracking: TrackingSettings

    @model_validator(mode="after")
    def _has_data(self) -> Self:
        if self.dataset.reader == "files" and self.dataset.interactions is None:
            raise ValueError("dataset=files needs dataset.interactions=FILE")
        if self.dataset.name == "yelp_open" and self.dataset.path is None:
            raise ValueError(
                "Yelp's dump has to be fetched by hand, from "
                "https://business.yelp.com/data/resources/open-dataset/. "
                "Pass its folder or its archive as dataset.path=DIR"
            )
        return self

    @model_validator(mode="after")
    def _has_one_model_of_each_name(self) -> Self:
        other = self.rerank.model
        if (
            other.name == self.model.name
            and other != self.model
            and not is_import_path(other.name)
            and (other.model_dump() != _model_defaults(other.name))
        ):
            raise ValueError(
                f"model={other.name} is re-ranked itself, so set model.* and not rerank.model.*"
            )
        return self

    @model_validator(mode="after")
    def _has_a_reranker_for_its_cap(self) -> Self:
        if self.rerank.name == "none" and self.rerank.cap not in (None, 1):
            raise ValueError("rerank.cap needs a re-ranker, and rerank=none has none")
        return self

    @model_validator(mode="after")
    def _keeps_no_more_than_a_list(self) -> Self:
        if (self.rerank.keep or 0) > self.evaluation.n:
            raise ValueError(f"rerank.keep can be at most evaluation.n={self.evaluation.n}")
        return self

    @property
    def trains(self) -> bool:
        """Tell whether the run trains models, and does not re-rank another system's candidates."""
        return self.dataset.candidates is None

    @property
    def plotted_metric(self) -> str:
        """Return the metric against which accuracy is drawn."""
        only, *others = self.choice_weights
        return only if not others and only in ("reach", "cross_community") else "lambda1"

    @property
    def choice_weights(self) -> dict[str, float]:
        """Return the weight of each metric by which a point is chosen."""
        return self.rerank.weights if self.choose.by == "auto" else {self.choose.by: 1.0}

    def paths(self) -> dict[str, Path]:
        """Return the files and folders that the user gave, by setting."""
        sections = {"dataset": self.dataset, "features": self.features}
        return {
            f"{name}.{key}": value
            for name, section in sections.items()
            for key, value in section
            if isinstance(value, Path)
        }

    def values(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def some_values(self, *keys: str) -> dict[str, Any]:
        """Return the values of these settings, by dotted key."""
        return {key: to_jsonable_python(attrgetter(key)(self)) for key in keys}


def checked(values: dict[str, Any]) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        problems: dict[str, list[str]] = {}
        for found in error.errors():
            problems.setdefault(_setting(values, found["loc"]), []).append(found["msg"])
        message = " ".join(
            f"{name}{' or '.join(reasons).replace('Value error, ', '')}."
            for name, reasons in problems.items()
        )
        message = message.replace("Extra inputs are not permitted", "No such setting")
        raise SettingsError(message) from error


def _setting(values: Any, location: tuple[str | int, ...]) -> str:
    """Name the setting at an error's location, less the steps that name a member of a union."""
    keys = []
    for step in location:
        if isinstance(values, dict) and step in values:
            keys.append(str(step))
            values = values[step]
    if isinstance(values, dict):
        return ".".join([*keys, *map(str, location[len(keys) :])]) + ": " if location else ""
    return f"Bad setting {'.'.join(keys)}={values!r}: "
