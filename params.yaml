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
threads: null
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
  columns:
    user: null
    item: null
    rating: null
    count: null
    time: null
    text: null
    source: null
    target: null
    trust: null
    item_id: null
    item_name: null
    item_text: null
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
  negatives: 8
  batches: 8
  max_epochs: 200
  patience: 30
  check_every: 5
  averaging: 0.8
evaluation:
  'n': 10
  sampled_items: 1000
choose:
  by: lambda1
  keep_ndcg: 0.95
  keep_coverage: 0.8
  point: null
tracking:
  enabled: true
model:
  name: diffnet
  dim: 32
  components: 32
  rate: 0.015
  decay: auto
  popularity: auto
  layers: 2
  dropout: 0.0
objective:
  name: dissemination
derived:
  trained:
  - diffnet_plain
  - diffnet_alpha-3
  - diffnet_alpha-2
  - diffnet_alpha-1
  - diffnet_alpha0
  - diffnet_alpha1
  - diffnet_alpha2
  - diffnet_alpha3
  untrained:
  - popular
  - random
  conf_digest: conf-e58fb7cdde11c030
  values_digest: values-facd7e2186ceb2af
