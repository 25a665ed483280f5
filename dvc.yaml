# Each stage lists the code that shapes its result, and a test checks the lists against the imports.
stages:
  check:
    cmd: sh pipeline/run.sh check
    always_changed: true
    outs:
      - runs/${dataset.name}/inputs/dataset.json
      - runs/${dataset.name}/inputs/features.json

  download:
    cmd: sh pipeline/run.sh download
    deps:
      - pipeline/download.py
      - src/stepout/steps/download.py
      - src/stepout/data/download.py
      - src/stepout/data/archives.py
      - src/stepout/data/demo.py
      - src/stepout/seeds.py
      - runs/${dataset.name}/inputs/dataset.json
    params: [dataset]
    outs:
      - runs/${dataset.name}/raw
      - runs/${dataset.name}/timings/download.json

  clean:
    cmd: sh pipeline/run.sh clean
    deps:
      - pipeline/clean.py
      - src/stepout/steps/clean.py
      - src/stepout/steps/store.py
      - src/stepout/data/network.py
      - src/stepout/data/sources
      - src/stepout/data/tables
      - src/stepout/data/raw.py
      - src/stepout/data/archives.py
      - src/stepout/data/feedback.py
      - src/stepout/data/clean.py
      - src/stepout/data/likes.py
      - src/stepout/data/known.py
      - src/stepout/data/matching.py
      - src/stepout/data/vocabulary.py
      - src/stepout/data/texts.py
      - src/stepout/ranking/lists.py
      - runs/${dataset.name}/inputs/dataset.json
      - runs/${dataset.name}/raw
    params: [dataset]
    outs:
      - runs/${dataset.name}/clean/users.parquet
      - runs/${dataset.name}/clean/items.parquet
      - runs/${dataset.name}/clean/interactions.parquet
      - runs/${dataset.name}/clean/history.parquet
      - runs/${dataset.name}/clean/texts.parquet
      - runs/${dataset.name}/clean/links.npz
      - runs/${dataset.name}/clean/dislikes.npz
      - runs/${dataset.name}/clean/excluded.parquet
      - runs/${dataset.name}/clean/candidates.npz
      - runs/${dataset.name}/clean/facts.json
      - runs/${dataset.name}/timings/clean.json

  split:
    cmd: sh pipeline/run.sh split
    deps:
      - pipeline/split.py
      - src/stepout/steps/split.py
      - src/stepout/steps/store.py
      - src/stepout/data/network.py
      - src/stepout/steps/catalogue.py
      - src/stepout/data/vocabulary.py
      - src/stepout/data/split.py
      - src/stepout/data/known.py
      - src/stepout/seeds.py
      - runs/${dataset.name}/clean/history.parquet
      - runs/${dataset.name}/clean/candidates.npz
      - runs/${dataset.name}/clean/links.npz
      - runs/${dataset.name}/clean/facts.json
    params: [split]
    outs:
      - runs/${dataset.name}/split/train.npz
      - runs/${dataset.name}/split/valid.npz
      - runs/${dataset.name}/split/test.npz
      - runs/${dataset.name}/split/train_dislikes.npz
      - runs/${dataset.name}/split/valid_dislikes.npz
      - runs/${dataset.name}/split/known.npz
      - runs/${dataset.name}/split/facts.json
      - runs/${dataset.name}/timings/split.json

  word2vec:
    cmd: sh pipeline/run.sh word2vec
    deps:
      - pipeline/word2vec.py
      - src/stepout/steps/word2vec.py
      - src/stepout/data/word2vec.py
      - src/stepout/data/texts.py
      - src/stepout/data/feature_files.py
      - src/stepout/steps/store.py
      - src/stepout/data/network.py
      - src/stepout/data/known.py
      - src/stepout/steps/known.py
      - src/stepout/steps/catalogue.py
      - src/stepout/data/vocabulary.py
      - src/stepout/seeds.py
      - runs/${dataset.name}/inputs/features.json
      - runs/${dataset.name}/clean/users.parquet
      - runs/${dataset.name}/clean/items.parquet
      - runs/${dataset.name}/clean/texts.parquet
      - runs/${dataset.name}/split/train.npz
      - runs/${dataset.name}/split/known.npz
    params: [features]
    outs:
      - runs/${dataset.name}/features.npz
      - runs/${dataset.name}/words.parquet
      - runs/${dataset.name}/timings/word2vec.json

  eigenvector:
    cmd: sh pipeline/run.sh eigenvector
    deps:
      - pipeline/eigenvector.py
      - src/stepout/steps/eigenvector.py
      - src/stepout/steps/store.py
      - src/stepout/data/network.py
      - src/stepout/data/known.py
      - src/stepout/steps/known.py
      - src/stepout/graph/analysis.py
      - src/stepout/graph/base.py
      - src/stepout/graph/spectrum.py
      - src/stepout/graph/communities.py
      - runs/${dataset.name}/clean/links.npz
      - runs/${dataset.name}/split/train.npz
      - runs/${dataset.name}/split/known.npz
    outs:
      - runs/${dataset.name}/graph/eigenvector.npz
      - runs/${dataset.name}/graph/communities.npz
      - runs/${dataset.name}/timings/eigenvector.json

  train:
    foreach: ${derived.train}
    do:
      cmd: sh pipeline/run.sh train ${item}
      deps:
        - pipeline/train.py
        - src/stepout/steps/train.py
        - src/stepout/steps/store.py
        - src/stepout/data/network.py
        - src/stepout/data/known.py
        - src/stepout/steps/known.py
        - src/stepout/points.py
        - src/stepout/seeds.py
        - src/stepout/kernels
        - src/stepout/models
        - src/stepout/training
        - src/stepout/metrics/accuracy.py
        - src/stepout/metrics/uncertainty.py
        - runs/${dataset.name}/clean/links.npz
        - runs/${dataset.name}/split/train.npz
        - runs/${dataset.name}/split/known.npz
        - runs/${dataset.name}/split/valid.npz
        - runs/${dataset.name}/features.npz
        - runs/${dataset.name}/graph/eigenvector.npz
      params: [model, objective, train, seed, evaluation, device]
      outs:
        - runs/${dataset.name}/models/${item}.npz
        - runs/${dataset.name}/training/${item}.json
        - runs/${dataset.name}/timings/train-${item}.json

  # The model that is re-ranked, where it is not the one that is trained per α.
  train_second:
    foreach: ${derived.train_second}
    do:
      cmd: sh pipeline/run.sh train ${item}
      deps:
        - pipeline/train.py
        - src/stepout/steps/train.py
        - src/stepout/steps/store.py
        - src/stepout/data/network.py
        - src/stepout/data/known.py
        - src/stepout/steps/known.py
        - src/stepout/points.py
        - src/stepout/seeds.py
        - src/stepout/kernels
        - src/stepout/models
        - src/stepout/training
        - src/stepout/metrics/accuracy.py
        - src/stepout/metrics/uncertainty.py
        - runs/${dataset.name}/clean/links.npz
        - runs/${dataset.name}/split/train.npz
        - runs/${dataset.name}/split/known.npz
        - runs/${dataset.name}/split/valid.npz
        - runs/${dataset.name}/features.npz
        - runs/${dataset.name}/graph/eigenvector.npz
      params: [rerank.model, derived.second_model, objective, train, seed, evaluation, device]
      outs:
        - runs/${dataset.name}/models/${item}.npz
        - runs/${dataset.name}/training/${item}.json
        - runs/${dataset.name}/timings/train-${item}.json

  rerank:
    foreach: ${derived.rerank}
    do:
      cmd: sh pipeline/run.sh rerank ${item}
      deps:
        - pipeline/rerank.py
        - src/stepout/steps/rerank.py
        - src/stepout/steps/store.py
        - src/stepout/data/network.py
        - src/stepout/data/known.py
        - src/stepout/steps/known.py
        - src/stepout/steps/scoring.py
        - src/stepout/points.py
        - src/stepout/seeds.py
        - src/stepout/kernels
        - src/stepout/models/baselines.py
        - src/stepout/models/vectors.py
        - src/stepout/ranking
        - src/stepout/graph/base.py
        - src/stepout/graph/spectrum.py
        - src/stepout/graph/reach.py
        - src/stepout/metrics/accuracy.py
        - runs/${dataset.name}/clean/links.npz
        - runs/${dataset.name}/split/train.npz
        - runs/${dataset.name}/split/known.npz
        - runs/${dataset.name}/split/valid.npz
        - runs/${dataset.name}/split/train_dislikes.npz
        - runs/${dataset.name}/split/valid_dislikes.npz
        - runs/${dataset.name}/graph/eigenvector.npz
        - runs/${dataset.name}/graph/communities.npz
        - runs/${dataset.name}/models/${item}.npz
      params: [rerank, evaluation]
      outs:
        - runs/${dataset.name}/reranked/${item}.npz
        - runs/${dataset.name}/timings/rerank-${item}.json

  expand:
    foreach: ${derived.expand}
    do:
      cmd: sh pipeline/run.sh expand ${item}
      deps:
        - pipeline/expand.py
        - src/stepout/steps/expand.py
        - src/stepout/steps/store.py
        - src/stepout/data/network.py
        - src/stepout/data/known.py
        - src/stepout/steps/known.py
        - src/stepout/steps/catalogue.py
        - src/stepout/data/vocabulary.py
        - src/stepout/steps/scoring.py
        - src/stepout/points.py
        - src/stepout/seeds.py
        - src/stepout/kernels
        - src/stepout/models/baselines.py
        - src/stepout/models/vectors.py
        - src/stepout/ranking
        - src/stepout/graph/base.py
        - src/stepout/graph/spectrum.py
        - src/stepout/graph/reach.py
        - src/stepout/metrics
        - runs/${dataset.name}/clean/users.parquet
        - runs/${dataset.name}/clean/items.parquet
        - runs/${dataset.name}/clean/links.npz
        - runs/${dataset.name}/split/train.npz
        - runs/${dataset.name}/split/known.npz
        - runs/${dataset.name}/split/valid.npz
        - runs/${dataset.name}/split/train_dislikes.npz
        - runs/${dataset.name}/split/valid_dislikes.npz
        - runs/${dataset.name}/split/test.npz
        - runs/${dataset.name}/graph/eigenvector.npz
        - runs/${dataset.name}/graph/communities.npz
        - runs/${dataset.name}/models/${item}.npz
      params: [evaluation, split, seed]
      outs:
        - runs/${dataset.name}/lists/${item}.parquet
        - runs/${dataset.name}/metrics/${item}.json
        - runs/${dataset.name}/metrics/${item}.known.json
        - runs/${dataset.name}/metrics/${item}.npz
        - runs/${dataset.name}/timings/expand-${item}.json

  expand_reranked:
    foreach: ${derived.expand_reranked}
    do:
      cmd: sh pipeline/run.sh expand ${item}
      deps:
        - pipeline/expand.py
        - src/stepout/steps/expand.py
        - src/stepout/steps/store.py
        - src/stepout/data/network.py
        - src/stepout/data/known.py
        - src/stepout/steps/known.py
        - src/stepout/steps/catalogue.py
        - src/stepout/data/vocabulary.py
        - src/stepout/steps/scoring.py
        - src/stepout/points.py
        - src/stepout/seeds.py
        - src/stepout/kernels
        - src/stepout/models/baselines.py
        - src/stepout/models/vectors.py
        - src/stepout/ranking
        - src/stepout/graph/base.py
        - src/stepout/graph/spectrum.py
        - src/stepout/graph/reach.py
        - src/stepout/metrics
        - runs/${dataset.name}/clean/users.parquet
        - runs/${dataset.name}/clean/items.parquet
        - runs/${dataset.name}/clean/links.npz
        - runs/${dataset.name}/split/train.npz
        - runs/${dataset.name}/split/known.npz
        - runs/${dataset.name}/split/valid.npz
        - runs/${dataset.name}/split/train_dislikes.npz
        - runs/${dataset.name}/split/valid_dislikes.npz
        - runs/${dataset.name}/split/test.npz
        - runs/${dataset.name}/graph/eigenvector.npz
        - runs/${dataset.name}/graph/communities.npz
        - runs/${dataset.name}/reranked
      params: [evaluation, split, seed]
      outs:
        - runs/${dataset.name}/lists/${item}.parquet
        - runs/${dataset.name}/metrics/${item}.json
        - runs/${dataset.name}/metrics/${item}.known.json
        - runs/${dataset.name}/metrics/${item}.npz
        - runs/${dataset.name}/timings/expand-${item}.json

  expand_untrained:
    foreach: ${derived.expand_untrained}
    do:
      cmd: sh pipeline/run.sh expand ${item}
      deps:
        - pipeline/expand.py
        - src/stepout/steps/expand.py
        - src/stepout/steps/store.py
        - src/stepout/data/network.py
        - src/stepout/data/known.py
        - src/stepout/steps/known.py
        - src/stepout/steps/catalogue.py
        - src/stepout/data/vocabulary.py
        - src/stepout/steps/scoring.py
        - src/stepout/points.py
        - src/stepout/seeds.py
        - src/stepout/kernels
        - src/stepout/models/baselines.py
        - src/stepout/models/vectors.py
        - src/stepout/ranking
        - src/stepout/graph/base.py
        - src/stepout/graph/spectrum.py
        - src/stepout/graph/reach.py
        - src/stepout/metrics
        - runs/${dataset.name}/clean/users.parquet
        - runs/${dataset.name}/clean/items.parquet
        - runs/${dataset.name}/clean/links.npz
        - runs/${dataset.name}/split/train.npz
        - runs/${dataset.name}/split/known.npz
        - runs/${dataset.name}/split/valid.npz
        - runs/${dataset.name}/split/train_dislikes.npz
        - runs/${dataset.name}/split/valid_dislikes.npz
        - runs/${dataset.name}/split/test.npz
        - runs/${dataset.name}/graph/eigenvector.npz
        - runs/${dataset.name}/graph/communities.npz
        - runs/${dataset.name}/clean/candidates.npz
      params: [evaluation, split, seed]
      outs:
        - runs/${dataset.name}/lists/${item}.parquet
        - runs/${dataset.name}/metrics/${item}.json
        - runs/${dataset.name}/metrics/${item}.known.json
        - runs/${dataset.name}/metrics/${item}.npz
        - runs/${dataset.name}/timings/expand-${item}.json

  # Points that left the sweep stay in these folders, and are never read.
  pareto:
    cmd: sh pipeline/run.sh pareto
    deps:
      - pipeline/pareto.py
      - src/stepout/steps/pareto.py
      - src/stepout/steps/export.py
      - src/stepout/steps/store.py
      - src/stepout/data/network.py
      - src/stepout/points.py
      - src/stepout/seeds.py
      - src/stepout/metrics/uncertainty.py
      - src/stepout/report/intervals.py
      - src/stepout/report/front.py
      - src/stepout/report/choice.py
      - src/stepout/report/warnings.py
      - src/stepout/report/closing.py
      - src/stepout/report/figure.py
      - src/stepout/report/labels.py
      - runs/${dataset.name}/clean/facts.json
      - runs/${dataset.name}/split/facts.json
      - runs/${dataset.name}/graph/eigenvector.npz
      - runs/${dataset.name}/training
      - runs/${dataset.name}/metrics
    params: [alpha, sweep, only, seed, repeats, dataset, rerank, evaluation, choose, derived.expand]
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
    cmd: sh pipeline/run.sh report
    deps:
      - pipeline/report.py
      - src/stepout/steps/report.py
      - src/stepout/steps/store.py
      - src/stepout/data/network.py
      - src/stepout/report/page.py
      - src/stepout/report/template
      - src/stepout/report/front.py
      - src/stepout/report/closing.py
      - src/stepout/points.py
      - src/stepout/compose.py
      - src/stepout/metrics/flow.py
      - src/stepout/graph/base.py
      - runs/${dataset.name}/front.csv
      - runs/${dataset.name}/summary.json
      - runs/${dataset.name}/clean/links.npz
      - runs/${dataset.name}/split/train.npz
      - runs/${dataset.name}/graph/eigenvector.npz
      - runs/${dataset.name}/graph/communities.npz
      - runs/${dataset.name}/metrics
    params: [alpha, sweep, only, seed, repeats, device, dataset, split, features, model, rerank, objective, train, evaluation, choose]
    outs:
      - runs/${dataset.name}/report.html
      - runs/${dataset.name}/timings/report.json
      - reports/${dataset.name}/report.html:
          cache: false

  refit:
    cmd: sh pipeline/run.sh refit
    deps:
      - pipeline/refit.py
      - src/stepout/steps/refit.py
      - src/stepout/steps/train.py
      - src/stepout/steps/word2vec.py
      - src/stepout/data/word2vec.py
      - src/stepout/data/texts.py
      - src/stepout/data/feature_files.py
      - src/stepout/steps/store.py
      - src/stepout/data/network.py
      - src/stepout/data/known.py
      - src/stepout/steps/known.py
      - src/stepout/steps/interactions.py
      - src/stepout/steps/catalogue.py
      - src/stepout/data/vocabulary.py
      - src/stepout/points.py
      - src/stepout/seeds.py
      - src/stepout/kernels
      - src/stepout/models
      - src/stepout/training
      - src/stepout/metrics/accuracy.py
      - src/stepout/metrics/uncertainty.py
      - src/stepout/graph/spectrum.py
      - runs/${dataset.name}/served/choice.json
      - runs/${dataset.name}/inputs/features.json
      - runs/${dataset.name}/words.parquet
      - runs/${dataset.name}/clean/users.parquet
      - runs/${dataset.name}/clean/items.parquet
      - runs/${dataset.name}/clean/texts.parquet
      - runs/${dataset.name}/clean/links.npz
      - runs/${dataset.name}/clean/dislikes.npz
      - runs/${dataset.name}/split/train.npz
      - runs/${dataset.name}/split/valid.npz
      - runs/${dataset.name}/split/test.npz
    params: [model, rerank.model, derived.second_model, objective, train, seed, features, device]
    outs:
      - runs/${dataset.name}/served/model.npz
      - runs/${dataset.name}/timings/refit.json

  serve:
    cmd: sh pipeline/run.sh serve
    deps:
      - pipeline/serve.py
      - src/stepout/steps/serve.py
      - src/stepout/steps/rerank.py
      - src/stepout/steps/store.py
      - src/stepout/data/network.py
      - src/stepout/data/known.py
      - src/stepout/steps/known.py
      - src/stepout/steps/interactions.py
      - src/stepout/steps/catalogue.py
      - src/stepout/data/vocabulary.py
      - src/stepout/steps/scoring.py
      - src/stepout/points.py
      - src/stepout/seeds.py
      - src/stepout/kernels
      - src/stepout/models/baselines.py
      - src/stepout/models/vectors.py
      - src/stepout/ranking
      - src/stepout/graph/analysis.py
      - src/stepout/graph/base.py
      - src/stepout/graph/communities.py
      - src/stepout/graph/spectrum.py
      - src/stepout/graph/reach.py
      - src/stepout/metrics/accuracy.py
      - src/stepout/report/spreadsheet.py
      - runs/${dataset.name}/served/serving.json
      - runs/${dataset.name}/served/model.npz
      - runs/${dataset.name}/clean/users.parquet
      - runs/${dataset.name}/clean/items.parquet
      - runs/${dataset.name}/clean/links.npz
      - runs/${dataset.name}/clean/dislikes.npz
      - runs/${dataset.name}/clean/excluded.parquet
      - runs/${dataset.name}/split/train.npz
      - runs/${dataset.name}/split/valid.npz
      - runs/${dataset.name}/split/test.npz
    params: [rerank, evaluation]
    outs:
      - runs/${dataset.name}/served/barred.npz
      - runs/${dataset.name}/recommendations.parquet
      - runs/${dataset.name}/recommendations.csv
      - runs/${dataset.name}/timings/serve.json

  finish:
    cmd: sh pipeline/run.sh finish
    deps:
      - pipeline/finish.py
      - src/stepout/__init__.py
      - src/stepout/manifest.py
      - src/stepout/steps/finish.py
      - runs/${dataset.name}/timings
    # It changes with any setting.
    params: [derived.values_digest]
    outs:
      - runs/${dataset.name}/run.json
      - runs/${dataset.name}/timings.csv
      - reports/${dataset.name}/timings.csv:
          cache: false

  # A cached stage would log nothing, so this one always runs, and skips what is logged already.
  track:
    cmd: sh pipeline/run.sh track
    always_changed: true
    deps:
      - runs/${dataset.name}/run.json
