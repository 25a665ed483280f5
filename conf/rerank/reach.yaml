defaults:
  - balanced
  - _self_

name: reach
goals: {lambda1: 0.0, reach: 1.0, cross_community: 0.0, coverage: 0.0}
