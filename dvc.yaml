# `make params` writes this file from src/stepout/steps/. Do not edit it.
stages:
  check:
    cmd: exec sh pipeline/run.sh stage check
    always_changed: true
    outs:
    - runs/${dataset.name}/inputs/dataset.json
    - runs/${dataset.name}/inputs/features.json
    - runs/${dataset.name}/inputs/model.json
    - runs/${dataset.name}/inputs/rerank.model.json
    - runs/${dataset.name}/inputs/rerank.json
    - runs/${dataset.name}/inputs/inherited.json
    - runs/${dataset.name}/inputs/inherited.npz
  code:
    cmd: exec sh pipeline/run.sh stage code
    deps:
    - pipeline/dvc_metrics.py
    - pipeline/publishing.py
    - src/stepout/__init__.py
    - src/stepout/arrays.py
    - src/stepout/atomic.py
    - src/stepout/blending
    - src/stepout/data
    - src/stepout/digests.py
    - src/stepout/engine
    - src/stepout/errors.py
    - src/stepout/graph
    - src/stepout/kernels
    - src/stepout/machine.py
    - src/stepout/metrics
    - src/stepout/models
    - src/stepout/paths.py
    - src/stepout/progress.py
    - src/stepout/ranking
    - src/stepout/report
    - src/stepout/runs
    - src/stepout/seeds.py
    - src/stepout/settings
    - src/stepout/source_code.py
    - src/stepout/steps
    - src/stepout/training
    outs:
    - runs/.code/download.json
    - runs/.code/clean.json
    - runs/.code/split.json
    - runs/.code/eigenvector.json
    - runs/.code/word2vec.json
    - runs/.code/baselines.json
    - runs/.code/train.json
    - runs/.code/blend.json
    - runs/.code/rerank.json
    - runs/.code/expand.json
    - runs/.code/pareto.json
    - runs/.code/report.json
    - runs/.code/refit.json
    - runs/.code/reblend.json
    - runs/.code/serve.json
    - runs/.code/finish.json
  download:
    cmd: exec sh pipeline/run.sh stage download
    deps:
    - runs/.code/download.json
    - runs/${dataset.name}/inputs/dataset.json
    params:
    - dataset
    outs:
    - runs/${dataset.name}/raw:
        persist: true
    - runs/${dataset.name}/timings/download.json
  clean:
    cmd: exec sh pipeline/run.sh stage clean
    deps:
    - runs/.code/clean.json
    - runs/${dataset.name}/inputs/dataset.json
    - runs/${dataset.name}/raw
    params:
    - dataset
    outs:
    - runs/${dataset.name}/clean/users.parquet
    - runs/${dataset.name}/clean/items.parquet
    - runs/${dataset.name}/clean/interactions.parquet
    - runs/${dataset.name}/clean/history.parquet
    - runs/${dataset.name}/clean/events.parquet
    - runs/${dataset.name}/clean/texts.parquet
    - runs/${dataset.name}/clean/links.npz
    - runs/${dataset.name}/clean/followed.npz
    - runs/${dataset.name}/clean/dislikes.npz
    - runs/${dataset.name}/clean/excluded.parquet
    - runs/${dataset.name}/clean/strangers.parquet
    - runs/${dataset.name}/clean/candidates.npz
    - runs/${dataset.name}/clean/facts.json
    - runs/${dataset.name}/timings/clean.json
  split:
    cmd: exec sh pipeline/run.sh stage split
    deps:
    - runs/.code/split.json
    - runs/${dataset.name}/clean/history.parquet
    - runs/${dataset.name}/clean/links.npz
    - runs/${dataset.name}/clean/candidates.npz
    - runs/${dataset.name}/clean/facts.json
    params:
    - split
    outs:
    - runs/${dataset.name}/split/train.npz
    - runs/${dataset.name}/split/valid.npz
    - runs/${dataset.name}/split/test.npz
    - runs/${dataset.name}/split/train_dislikes.npz
    - runs/${dataset.name}/split/valid_dislikes.npz
    - runs/${dataset.name}/split/known.npz
    - runs/${dataset.name}/split/facts.json
    - runs/${dataset.name}/timings/split.json
  eigenvector:
    cmd: exec sh pipeline/run.sh stage eigenvector
    deps:
    - runs/.code/eigenvector.json
    - runs/${dataset.name}/clean/links.npz
    - runs/${dataset.name}/split/train.npz
    - runs/${dataset.name}/split/known.npz
    outs:
    - runs/${dataset.name}/graph/eigenvector.npz
    - runs/${dataset.name}/graph/communities.npz
    - runs/${dataset.name}/timings/eigenvector.json
  word2vec:
    cmd: exec sh pipeline/run.sh stage word2vec
    deps:
    - runs/.code/word2vec.json
    - runs/${dataset.name}/inputs/features.json
    - runs/${dataset.name}/clean/users.parquet
    - runs/${dataset.name}/clean/items.parquet
    - runs/${dataset.name}/clean/texts.parquet
    - runs/${dataset.name}/split/train.npz
    - runs/${dataset.name}/split/known.npz
    params:
    - features
    outs:
    - runs/${dataset.name}/features.npz
    - runs/${dataset.name}/words.parquet
    - runs/${dataset.name}/timings/word2vec.json
  baselines:
    cmd: exec sh pipeline/run.sh stage baselines
    deps:
    - runs/.code/baselines.json
    - runs/${dataset.name}/split/facts.json
    - runs/${dataset.name}/clean/events.parquet
    - runs/${dataset.name}/split/known.npz
    - runs/${dataset.name}/split/train.npz
    - runs/${dataset.name}/split/valid.npz
    - runs/${dataset.name}/split/train_dislikes.npz
    - runs/${dataset.name}/split/valid_dislikes.npz
    params:
    - half_life
    - confidence
    - evaluation.n
    - evaluation.cutoffs
    outs:
    - runs/${dataset.name}/baselines/evidence.npz
    - runs/${dataset.name}/baselines/weighting.json
    - runs/${dataset.name}/baselines/recent.npz
    - runs/${dataset.name}/baselines/knn.npz
    - runs/${dataset.name}/baselines/picked.json
    - runs/${dataset.name}/timings/baselines.json
  train:
    foreach: ${derived.train}
    do:
      cmd: exec sh pipeline/run.sh stage train ${key}
      deps:
      - runs/.code/train.json
      - runs/${dataset.name}/clean/links.npz
      - runs/${dataset.name}/split/train.npz
      - runs/${dataset.name}/split/valid.npz
      - runs/${dataset.name}/split/known.npz
      - runs/${dataset.name}/features.npz
      - runs/${dataset.name}/graph/eigenvector.npz
      - runs/${dataset.name}/baselines/evidence.npz
      - runs/${dataset.name}/baselines/weighting.json
      - runs/${dataset.name}/${item.reads1}
      params:
      - train
      - seed
      - device
      - evaluation.n
      - evaluation.sampled_items
      - ${item.setting1}
      - ${item.setting2}
      outs:
      - runs/${dataset.name}/models/${key}.npz
      - runs/${dataset.name}/training/${key}.json
      - runs/${dataset.name}/timings/train/${key}.json
  blend:
    foreach: ${derived.blend}
    do:
      cmd: exec sh pipeline/run.sh stage blend ${key}
      deps:
      - runs/.code/blend.json
      - runs/${dataset.name}/clean/links.npz
      - runs/${dataset.name}/clean/followed.npz
      - runs/${dataset.name}/split/known.npz
      - runs/${dataset.name}/baselines/evidence.npz
      - runs/${dataset.name}/baselines/weighting.json
      - runs/${dataset.name}/split/train.npz
      - runs/${dataset.name}/split/valid.npz
      - runs/${dataset.name}/split/train_dislikes.npz
      - runs/${dataset.name}/split/valid_dislikes.npz
      - runs/${dataset.name}/${item.reads1}
      params:
      - evaluation.n
      - device
      outs:
      - runs/${dataset.name}/rescored/${key}.npz
      - runs/${dataset.name}/training/${key}.json
      - runs/${dataset.name}/timings/blend/${key}.json
  rerank:
    foreach: ${derived.rerank}
    do:
      cmd: exec sh pipeline/run.sh stage rerank ${key}
      deps:
      - runs/.code/rerank.json
      - runs/${dataset.name}/clean/links.npz
      - runs/${dataset.name}/split/train.npz
      - runs/${dataset.name}/graph/eigenvector.npz
      - runs/${dataset.name}/graph/communities.npz
      - runs/${dataset.name}/split/valid.npz
      - runs/${dataset.name}/split/train_dislikes.npz
      - runs/${dataset.name}/split/valid_dislikes.npz
      - runs/${dataset.name}/split/known.npz
      - runs/${dataset.name}/inputs/rerank.json
      - runs/${dataset.name}/${item.reads1}
      - runs/${dataset.name}/${item.reads2}
      - runs/${dataset.name}/${item.reads3}
      params:
      - rerank
      - choose.keep_ndcg
      - evaluation.n
      - device
      outs:
      - runs/${dataset.name}/reranked/${key}.npz
      - runs/${dataset.name}/timings/rerank/${key}.json
  expand:
    cmd: exec sh pipeline/run.sh stage expand
    deps:
    - runs/.code/expand.json
    - runs/${dataset.name}/clean/links.npz
    - runs/${dataset.name}/split/train.npz
    - runs/${dataset.name}/graph/eigenvector.npz
    - runs/${dataset.name}/graph/communities.npz
    - runs/${dataset.name}/split/valid.npz
    - runs/${dataset.name}/split/train_dislikes.npz
    - runs/${dataset.name}/split/valid_dislikes.npz
    - runs/${dataset.name}/clean/users.parquet
    - runs/${dataset.name}/clean/items.parquet
    - runs/${dataset.name}/split/test.npz
    - runs/${dataset.name}/split/known.npz
    - runs/${dataset.name}/inputs/rerank.json
    - runs/${dataset.name}/models
    - runs/${dataset.name}/training
    - runs/${dataset.name}/rescored
    - runs/${dataset.name}/reranked
    - runs/${dataset.name}/clean/candidates.npz
    - runs/${dataset.name}/baselines/knn.npz
    - runs/${dataset.name}/baselines/recent.npz
    - runs/${dataset.name}/split/facts.json
    params:
    - evaluation
    - rerank.name
    - split.seed
    - seed
    - device
    - derived.expand
    outs:
    - runs/${dataset.name}/lists:
        persist: true
    - runs/${dataset.name}/metrics:
        persist: true
    - runs/${dataset.name}/timings/expand:
        persist: true
  pareto:
    cmd: exec sh pipeline/run.sh stage pareto
    deps:
    - runs/.code/pareto.json
    - runs/${dataset.name}/clean/facts.json
    - runs/${dataset.name}/split/facts.json
    - runs/${dataset.name}/clean/links.npz
    - runs/${dataset.name}/split/train.npz
    - runs/${dataset.name}/graph/eigenvector.npz
    - runs/${dataset.name}/graph/communities.npz
    - runs/${dataset.name}/split/known.npz
    - runs/${dataset.name}/baselines/picked.json
    - runs/${dataset.name}/baselines/weighting.json
    - runs/${dataset.name}/split/test.npz
    - runs/${dataset.name}/training
    - runs/${dataset.name}/metrics
    - runs/${dataset.name}/inputs/inherited.json
    params:
    - alpha
    - sweep
    - only
    - seed
    - repeats
    - dataset
    - model.name
    - objective
    - blend
    - rerank
    - choose
    - evaluation
    outs:
    - runs/${dataset.name}/front.csv
    - runs/${dataset.name}/summary.json
    - runs/${dataset.name}/pareto.png
    - runs/${dataset.name}/served/choice.json
    - runs/${dataset.name}/served/serving.json
    - runs/${dataset.name}/timings/pareto.json
    - reports/${dataset.name}/front.csv:
        cache: false
    - reports/${dataset.name}/summary.json:
        cache: false
    metrics:
    - reports/metrics.json:
        cache: false
    plots:
    - reports/${dataset.name}/pareto.png:
        cache: false
    - reports/plots/front.csv:
        cache: false
        template: scatter
        x: lambda1
        y: ndcg
    - reports/plots/training.csv:
        cache: false
        x: epoch
        y: valid_ndcg_sampled
  report:
    cmd: exec sh pipeline/run.sh stage report
    deps:
    - runs/.code/report.json
    - runs/${dataset.name}/front.csv
    - runs/${dataset.name}/summary.json
    - runs/${dataset.name}/clean/users.parquet
    - runs/${dataset.name}/clean/items.parquet
    - runs/${dataset.name}/clean/links.npz
    - runs/${dataset.name}/split/train.npz
    - runs/${dataset.name}/graph/eigenvector.npz
    - runs/${dataset.name}/graph/communities.npz
    - runs/${dataset.name}/metrics
    - runs/${dataset.name}/lists
    params:
    - alpha
    - sweep
    - only
    - seed
    - repeats
    - blend
    - half_life
    - confidence
    - device
    - dataset
    - split
    - features
    - model
    - rerank
    - objective
    - train
    - evaluation
    - choose
    outs:
    - runs/${dataset.name}/report.html
    - runs/${dataset.name}/timings/report.json
    - reports/${dataset.name}/report.html:
        cache: false
  refit:
    cmd: exec sh pipeline/run.sh stage refit
    deps:
    - runs/.code/refit.json
    - runs/${dataset.name}/served/choice.json
    - runs/${dataset.name}/inputs/model.json
    - runs/${dataset.name}/inputs/rerank.model.json
    - runs/${dataset.name}/inputs/features.json
    - runs/${dataset.name}/words.parquet
    - runs/${dataset.name}/clean/events.parquet
    - runs/${dataset.name}/baselines/weighting.json
    - runs/${dataset.name}/inputs/inherited.npz
    - runs/${dataset.name}/clean/users.parquet
    - runs/${dataset.name}/clean/items.parquet
    - runs/${dataset.name}/clean/texts.parquet
    - runs/${dataset.name}/clean/links.npz
    - runs/${dataset.name}/clean/dislikes.npz
    - runs/${dataset.name}/split/train.npz
    - runs/${dataset.name}/split/valid.npz
    - runs/${dataset.name}/split/test.npz
    params:
    - model
    - rerank.model
    - objective
    - train
    - features
    - device
    outs:
    - runs/${dataset.name}/served/model.npz
    - runs/${dataset.name}/timings/refit.json
  reblend:
    cmd: exec sh pipeline/run.sh stage reblend
    deps:
    - runs/.code/reblend.json
    - runs/${dataset.name}/served/serving.json
    - runs/${dataset.name}/served/model.npz
    - runs/${dataset.name}/clean/candidates.npz
    - runs/${dataset.name}/clean/events.parquet
    - runs/${dataset.name}/baselines/weighting.json
    - runs/${dataset.name}/clean/links.npz
    - runs/${dataset.name}/clean/followed.npz
    - runs/${dataset.name}/clean/dislikes.npz
    - runs/${dataset.name}/split/train.npz
    - runs/${dataset.name}/split/valid.npz
    - runs/${dataset.name}/split/test.npz
    params:
    - device
    outs:
    - runs/${dataset.name}/served/blend.npz
    - runs/${dataset.name}/served/rescored.npz
    - runs/${dataset.name}/timings/reblend.json
  serve:
    cmd: exec sh pipeline/run.sh stage serve
    deps:
    - runs/.code/serve.json
    - runs/${dataset.name}/served/serving.json
    - runs/${dataset.name}/served/model.npz
    - runs/${dataset.name}/served/rescored.npz
    - runs/${dataset.name}/clean/candidates.npz
    - runs/${dataset.name}/inputs/rerank.json
    - runs/${dataset.name}/clean/users.parquet
    - runs/${dataset.name}/clean/items.parquet
    - runs/${dataset.name}/clean/links.npz
    - runs/${dataset.name}/clean/dislikes.npz
    - runs/${dataset.name}/clean/excluded.parquet
    - runs/${dataset.name}/graph/communities.npz
    - runs/${dataset.name}/inputs/inherited.npz
    - runs/${dataset.name}/split/train.npz
    - runs/${dataset.name}/split/valid.npz
    - runs/${dataset.name}/split/test.npz
    params:
    - rerank
    - evaluation.n
    - device
    outs:
    - runs/${dataset.name}/served/barred.npz
    - runs/${dataset.name}/served/rule.npz
    - runs/${dataset.name}/served/newcomers.npz
    - runs/${dataset.name}/recommendations.parquet
    - runs/${dataset.name}/recommendations.csv
    - runs/${dataset.name}/timings/serve.json
  finish:
    cmd: exec sh pipeline/run.sh stage finish
    deps:
    - runs/.code/finish.json
    - runs/${dataset.name}/timings
    params:
    - derived.values_digest
    outs:
    - runs/${dataset.name}/run.json
    - runs/${dataset.name}/timings.csv
    - reports/${dataset.name}/timings.csv:
        cache: false
  track:
    cmd: exec sh pipeline/run.sh stage track
    always_changed: true
    deps:
    - runs/${dataset.name}/run.json
