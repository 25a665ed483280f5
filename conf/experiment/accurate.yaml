# @package _global_
# The most accurate lists, with no trade-off: the control arm of an A/B test.
defaults:
  - override /model: joint
  - override /rerank: none

alpha: null
sweep: []
rerank:
  model: ${model.name}
