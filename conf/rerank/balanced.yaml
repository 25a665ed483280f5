defaults:
  - /model@model: joint
  - _self_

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
