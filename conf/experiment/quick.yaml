# @package _global_
# The plain model alone.
alpha: null
sweep: []
