defaults:
  - balanced
  - _self_

name: lambda1
goals: {lambda1: 1.0, reach: 0.0, cross_community: 0.0, coverage: 0.0}
