defaults:
  - /model@model: joint
  - _self_

name: lambda1
points: 8
candidates: 150
hubs: 30
max_cost: 0.2
cap: null
