# @package _global_
# One training: the plain model, which is also the one that is re-ranked.
alpha: null
sweep: []
rerank:
  model: ${model.name}
