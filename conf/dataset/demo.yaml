# @package _global_
# Synthetic data, written as a raw Yelp dump.
defaults:
  - yelp_open@dataset
  - _self_

dataset:
  name: demo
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

# Its dates mean nothing.
split:
  by: random
