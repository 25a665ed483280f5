# `make paper` runs these stages. A plain `dvc repro` does not.
# Their results stay out of DVC's cache, or `dvc pull` would fail wherever they were never run.
stages:
  inputs:
    wdir: ..
    cmd: sh pipeline/run.sh paper inputs
    always_changed: true
    outs:
      - runs/paper/inputs.json:
          cache: false

  experiment:
    foreach: ${paper.experiments}
    do:
      wdir: ..
      cmd: sh pipeline/run.sh paper experiment ${key}
      deps:
        - runs/paper/inputs.json
        - conf
        - src/stepout/data
        - src/stepout/graph/analysis.py
        - src/stepout/graph/base.py
        - src/stepout/graph/communities.py
        - src/stepout/graph/reach.py
        - src/stepout/graph/spectrum.py
        - src/stepout/kernels
        - src/stepout/metrics
        - src/stepout/models
        - src/stepout/points.py
        - src/stepout/ranking
        - src/stepout/seeds.py
        - src/stepout/steps
        - src/stepout/study/paper.py
        - src/stepout/study/protocol.py
        - src/stepout/training
      params:
        - paper/params.yaml:
            - paper.common
            - paper.experiments.${key}
      outs:
        - runs/paper/experiments/${key}:
            cache: false

  graphs:
    foreach: ${paper.graphs}
    do:
      wdir: ..
      cmd: sh pipeline/run.sh paper graphs ${key}
      deps:
        - runs/paper/inputs.json
        - src/stepout/data
        - src/stepout/graph
        - src/stepout/seeds.py
        - src/stepout/study/graphs.py
        - src/stepout/study/paper.py
      params:
        - paper/params.yaml:
            - paper.graphs.${key}
            - paper.gelling_edges
            - paper.sis
      outs:
        - runs/paper/graphs/${key}:
            cache: false

  spread:
    wdir: ..
    cmd: sh pipeline/run.sh paper spread
    deps:
      - runs/paper/experiments/front
      - src/stepout/graph/sis.py
      - src/stepout/study/paper.py
    params:
      - paper/params.yaml: [paper.spread]
    outs:
      - runs/paper/spread.csv:
          cache: false

  report:
    wdir: ..
    cmd: sh pipeline/run.sh paper report
    deps:
      - runs/paper/experiments
      - runs/paper/graphs
      - runs/paper/spread.csv
      - paper/printed.yaml
      - paper/replication.md.jinja
      - src/stepout/report/figure.py
      - src/stepout/report/labels.py
      - src/stepout/study/figures.py
      - src/stepout/study/replication.py
    outs:
      - reports/paper:
          cache: false
      - docs/replication.md:
          cache: false

  track:
    wdir: ..
    cmd: sh pipeline/run.sh paper track
    always_changed: true
    deps:
      - reports/paper
