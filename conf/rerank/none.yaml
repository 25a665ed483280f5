defaults:
  - lambda1
  - _self_

name: none
