# `make params` writes this file from paper/stages.py. Do not edit it.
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
      - paper/__init__.py
      - paper/experiment.py
      - paper/protocol.py
      - paper/stages.py
      - paper/work.py
      - src/stepout/__init__.py
      - src/stepout/arrays.py
      - src/stepout/atomic.py
      - src/stepout/blending
      - src/stepout/data/__init__.py
      - src/stepout/data/archives.py
      - src/stepout/data/clean.py
      - src/stepout/data/decoding.py
      - src/stepout/data/demo.py
      - src/stepout/data/download.py
      - src/stepout/data/evidence.py
      - src/stepout/data/feature_files.py
      - src/stepout/data/feedback.py
      - src/stepout/data/known.py
      - src/stepout/data/likes.py
      - src/stepout/data/limits.py
      - src/stepout/data/matching.py
      - src/stepout/data/network.py
      - src/stepout/data/raw.py
      - src/stepout/data/sources
      - src/stepout/data/split.py
      - src/stepout/data/tables
      - src/stepout/data/texts.py
      - src/stepout/data/vocabulary.py
      - src/stepout/data/word2vec.py
      - src/stepout/digests.py
      - src/stepout/engine/__init__.py
      - src/stepout/engine/check.py
      - src/stepout/engine/cluster.py
      - src/stepout/engine/compiling.py
      - src/stepout/engine/execution.py
      - src/stepout/engine/finish.py
      - src/stepout/engine/following.py
      - src/stepout/engine/ledger.py
      - src/stepout/engine/ownership.py
      - src/stepout/engine/plan.py
      - src/stepout/engine/runner.py
      - src/stepout/errors.py
      - src/stepout/graph/__init__.py
      - src/stepout/graph/analysis.py
      - src/stepout/graph/base.py
      - src/stepout/graph/communities.py
      - src/stepout/graph/reach.py
      - src/stepout/graph/spectrum.py
      - src/stepout/graph/uptake.py
      - src/stepout/kernels
      - src/stepout/machine.py
      - src/stepout/metrics
      - src/stepout/models
      - src/stepout/paths.py
      - src/stepout/progress.py
      - src/stepout/ranking/__init__.py
      - src/stepout/ranking/blended.py
      - src/stepout/ranking/candidates.py
      - src/stepout/ranking/cap.py
      - src/stepout/ranking/crossing.py
      - src/stepout/ranking/curve.py
      - src/stepout/ranking/goals.py
      - src/stepout/ranking/lists.py
      - src/stepout/ranking/newcomers.py
      - src/stepout/ranking/on_torch.py
      - src/stepout/ranking/rerank.py
      - src/stepout/ranking/rescored.py
      - src/stepout/ranking/rule.py
      - src/stepout/ranking/scores.py
      - src/stepout/ranking/setup.py
      - src/stepout/ranking/stored_rule.py
      - src/stepout/ranking/top_n.py
      - src/stepout/report/__init__.py
      - src/stepout/report/choice.py
      - src/stepout/report/closing.py
      - src/stepout/report/figure.py
      - src/stepout/report/finding.py
      - src/stepout/report/front.py
      - src/stepout/report/glossary.py
      - src/stepout/report/goals.py
      - src/stepout/report/intervals.py
      - src/stepout/report/labels.py
      - src/stepout/report/text.py
      - src/stepout/report/warnings.py
      - src/stepout/runs/__init__.py
      - src/stepout/runs/blends.py
      - src/stepout/runs/catalogue.py
      - src/stepout/runs/changes.py
      - src/stepout/runs/evidence.py
      - src/stepout/runs/features.py
      - src/stepout/runs/folder.py
      - src/stepout/runs/inherited.py
      - src/stepout/runs/interactions.py
      - src/stepout/runs/known.py
      - src/stepout/runs/live.py
      - src/stepout/runs/manifest.py
      - src/stepout/runs/scoring.py
      - src/stepout/runs/staging.py
      - src/stepout/runs/store.py
      - src/stepout/runs/training.py
      - src/stepout/seeds.py
      - src/stepout/settings
      - src/stepout/source_code.py
      - src/stepout/steps/__init__.py
      - src/stepout/steps/baselines.py
      - src/stepout/steps/blend.py
      - src/stepout/steps/clean.py
      - src/stepout/steps/download.py
      - src/stepout/steps/eigenvector.py
      - src/stepout/steps/expand.py
      - src/stepout/steps/pareto.py
      - src/stepout/steps/rerank.py
      - src/stepout/steps/split.py
      - src/stepout/steps/train.py
      - src/stepout/steps/word2vec.py
      - src/stepout/training/__init__.py
      - src/stepout/training/baselines.py
      - src/stepout/training/batches.py
      - src/stepout/training/blend.py
      - src/stepout/training/jobs.py
      - src/stepout/training/loop.py
      - src/stepout/training/objectives.py
      - src/stepout/training/optimiser.py
      - src/stepout/training/picking.py
      - src/stepout/training/popularity.py
      - src/stepout/training/steadying.py
      - src/stepout/training/validation.py
      - runs/paper/inputs.json
      - conf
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
      - paper/__init__.py
      - paper/graphs.py
      - paper/work.py
      - src/stepout/__init__.py
      - src/stepout/arrays.py
      - src/stepout/atomic.py
      - src/stepout/data/__init__.py
      - src/stepout/data/archives.py
      - src/stepout/data/decoding.py
      - src/stepout/data/download.py
      - src/stepout/data/feedback.py
      - src/stepout/data/limits.py
      - src/stepout/data/network.py
      - src/stepout/data/tables
      - src/stepout/data/vocabulary.py
      - src/stepout/digests.py
      - src/stepout/errors.py
      - src/stepout/graph/__init__.py
      - src/stepout/graph/gelling.py
      - src/stepout/graph/sis.py
      - src/stepout/graph/spectrum.py
      - src/stepout/graph/twins.py
      - src/stepout/machine.py
      - src/stepout/paths.py
      - src/stepout/progress.py
      - src/stepout/runs/__init__.py
      - src/stepout/runs/folder.py
      - src/stepout/seeds.py
      - src/stepout/settings
      - src/stepout/source_code.py
      - src/stepout/study/__init__.py
      - src/stepout/study/graphs.py
      - runs/paper/inputs.json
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
    - paper/__init__.py
    - paper/spread.py
    - paper/work.py
    - src/stepout/__init__.py
    - src/stepout/arrays.py
    - src/stepout/atomic.py
    - src/stepout/data/__init__.py
    - src/stepout/data/network.py
    - src/stepout/data/vocabulary.py
    - src/stepout/digests.py
    - src/stepout/errors.py
    - src/stepout/graph/__init__.py
    - src/stepout/graph/base.py
    - src/stepout/graph/sis.py
    - src/stepout/machine.py
    - src/stepout/models/__init__.py
    - src/stepout/models/vectors.py
    - src/stepout/paths.py
    - src/stepout/progress.py
    - src/stepout/ranking/__init__.py
    - src/stepout/ranking/lists.py
    - src/stepout/report/__init__.py
    - src/stepout/report/front.py
    - src/stepout/runs/__init__.py
    - src/stepout/runs/catalogue.py
    - src/stepout/runs/folder.py
    - src/stepout/runs/store.py
    - src/stepout/seeds.py
    - src/stepout/settings
    - src/stepout/source_code.py
    - runs/paper/experiments/front
    params:
    - paper/params.yaml:
      - paper.spread
    outs:
    - runs/paper/spread.csv:
        cache: false
  report:
    wdir: ..
    cmd: sh pipeline/run.sh paper report
    deps:
    - paper/__init__.py
    - paper/report.py
    - paper/work.py
    - src/stepout/__init__.py
    - src/stepout/arrays.py
    - src/stepout/atomic.py
    - src/stepout/data/__init__.py
    - src/stepout/data/network.py
    - src/stepout/digests.py
    - src/stepout/errors.py
    - src/stepout/metrics/__init__.py
    - src/stepout/metrics/exposure.py
    - src/stepout/metrics/registry.py
    - src/stepout/paths.py
    - src/stepout/progress.py
    - src/stepout/report/__init__.py
    - src/stepout/report/figure.py
    - src/stepout/report/finding.py
    - src/stepout/report/front.py
    - src/stepout/report/glossary.py
    - src/stepout/report/labels.py
    - src/stepout/report/text.py
    - src/stepout/runs/__init__.py
    - src/stepout/runs/folder.py
    - src/stepout/settings
    - src/stepout/source_code.py
    - src/stepout/study/__init__.py
    - src/stepout/study/figures.py
    - runs/paper/experiments
    - runs/paper/graphs
    - runs/paper/spread.csv
    - paper/printed.yaml
    - paper/replication.md.jinja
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
