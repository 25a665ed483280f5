alpha: 1.0
sweep:
- -3.0
- -2.0
- -1.0
- 0.0
- 1.0
- 2.0
- 3.0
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
  files:
  - yelp_academic_dataset_review.json
  - yelp_academic_dataset_user.json
  - yelp_academic_dataset_business.json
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
  name: demo
  reader: yelp_open
  city: null
  synthetic:
    users: 2000
    items: 3000
    reviews: 36000
    links: 10000
    communities: 8
    tail: 1.1
    words: 16
    strangers: 0.5
    seed: 0
split:
  by: random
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
  'n': 10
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
model:
  name: diffnet
  dim: 32
  components: 32
  rate: 0.015
  decay: 2.5
  popularity: auto
  negatives: 8
  batches: 8
  min_epochs: 120
  patience: 30
  check_every: 5
  averaging: 0.8
  fusion: add
  layers: 2
  layer_weights: false
  pool: mean
  dropout: 0.0
  loss: squared_error
objective:
  name: dissemination
rerank:
  model:
    name: joint
    dim: 128
    components: 32
    rate: 0.03
    decay: 1.6
    popularity: auto
    negatives: 32
    batches: 8
    min_epochs: 0
    patience: 8
    check_every: 2
    averaging: 0.75
    layers: 3
    link_weight: 1.0
    link_loss: 1.0
    link_negatives: 8
    temperature: auto
  name: balanced
  goals:
    lambda1: 0.6
    reach: 1.0
    cross_community: 0.75
    coverage: 0.9
  keep: null
  points: 8
  candidates: 150
  hubs: 30
  max_cost: 0.2
  cap: null
runner:
  name: local
  address: null
  workers: null
  timeout: 30.0
derived:
  train:
    diffnet_plain:
      reads1: inputs/model.json
      setting1: model
      setting2: model
    diffnet_alpha-3:
      reads1: inputs/model.json
      setting1: model
      setting2: objective
    diffnet_alpha-2:
      reads1: inputs/model.json
      setting1: model
      setting2: objective
    diffnet_alpha-1:
      reads1: inputs/model.json
      setting1: model
      setting2: objective
    diffnet_alpha0:
      reads1: inputs/model.json
      setting1: model
      setting2: objective
    diffnet_alpha1:
      reads1: inputs/model.json
      setting1: model
      setting2: objective
    diffnet_alpha2:
      reads1: inputs/model.json
      setting1: model
      setting2: objective
    diffnet_alpha3:
      reads1: inputs/model.json
      setting1: model
      setting2: objective
    joint_plain:
      reads1: inputs/rerank.model.json
      setting1: rerank.model
      setting2: rerank.model
  blend:
    blend_plain:
      reads1: models/joint_plain.npz
  rerank:
    blend_plain:
      reads1: rescored/blend_plain.npz
      reads2: training/blend_plain.json
      reads3: models/joint_plain.npz
  expand:
    diffnet_plain: {}
    diffnet_alpha-3: {}
    diffnet_alpha-2: {}
    diffnet_alpha-1: {}
    diffnet_alpha0: {}
    diffnet_alpha1: {}
    diffnet_alpha2: {}
    diffnet_alpha3: {}
    joint_plain: {}
    blend_plain: {}
    blend_balanced_1: {}
    blend_balanced_2: {}
    blend_balanced_3: {}
    blend_balanced_4: {}
    blend_balanced_5: {}
    blend_balanced_6: {}
    blend_balanced_7: {}
    blend_balanced_8: {}
    popular: {}
    recent: {}
    knn: {}
    random: {}
  conf_digest: conf-8d59fbd1012a5c30
  values_digest: values-15e43d065db938c7
