# @package _global_
# One training, of the most accurate model, which is then blended and re-ranked.
defaults:
  - override /model: joint

alpha: null
sweep: []
rerank:
  model: ${model.name}
