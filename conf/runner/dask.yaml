defaults:
  - local
  - _self_

name: dask
