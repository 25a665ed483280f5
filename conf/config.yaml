# docs/settings.md explains every setting.
defaults:
  - _self_
  - dataset: demo
  - model: diffnet
  - objective: dissemination
  - rerank: balanced
  - runner: local
  - experiment: null

# With this, a model, an objective or a re-ranking goal can be named by its import path.
hydra:
  searchpath: ["import://"]

alpha: 1.0
sweep: [-3.0, -2.0, -1.0, 0.0, 1.0, 2.0, 3.0]
only: null
seed: 0
repeats: 1
blend: true
half_life: auto
confidence: auto
threads: null
device: auto

dataset:
  path: null
  files: []
  url: null
  downloads: []
  min_rating: null
  k_core: 0
  exclude: null
  encoding: null
  events:
    interactions: []
    dislikes: []
    neither: []
    weights: []
  columns:
    user: null
    item: null
    rating: null
    count: null
    time: null
    text: null
    event: null
    source: null
    target: null
    trust: null
    item_id: null
    item_name: null
    item_text: null
    rank: null
    score: null
    day_first: null

split:
  by: auto
  valid: 0.1
  test: 0.1
  ignore_given: false
  seed: 0

features:
  word2vec: true
  dim: 150
  min_count: 5
  epochs: 5
  max_words: 20000000
  seed: 0
  users: null
  items: null

train:
  max_epochs: 200
  early_stopping: true

evaluation:
  n: 10
  cutoffs: []
  sampled_items: 1000

choose:
  by: auto
  keep_ndcg: 0.95
  keep_coverage: 0.8
  point: null

tracking:
  enabled: true
  experiment: null

# Not a setting: the stages that DVC makes, and digests that reveal an edit which would be lost.
derived: ${stepout_derived:}
