defaults:
  - balanced
  - _self_

name: bridge
goals: {lambda1: 0.0, reach: 0.0, cross_community: 1.0, coverage: 0.0}
