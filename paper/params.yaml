# What `make paper` runs. Each experiment is a run on Yelp, with `common` and its own settings.
paper:
  common: [dataset=yelp, blend=false]
  experiments:
    # Table 1 and, at D = 16, Table 3 by our protocol.
    diffnet16: [model.dim=16, repeats=3, rerank=none]
    diffnet32: [model=diffnet, experiment=quick, repeats=3, rerank=none]
    svdpp16: [model=svdpp, model.dim=16, experiment=quick, repeats=3, rerank=none]
    svdpp32: [model=svdpp, experiment=quick, repeats=3, rerank=none]
    pinsage16: [model=pinsage, model.dim=16, experiment=quick, repeats=3, rerank=none]
    pinsage32: [model=pinsage, experiment=quick, repeats=3, rerank=none]
    # Table 3 by the paper's protocol.
    as_printed: [objective=as_printed, model.dim=16, rerank=none]
    epochs500:
      [model=diffnet, model.dim=16, train.max_epochs=500, train.early_stopping=false,
       experiment=quick, rerank=none]
    cross_entropy:
      [model=diffnet, model.loss=cross_entropy, experiment=quick, repeats=3, rerank=none]
    equations:
      [model=diffnet, model.fusion=concatenate, model.layer_weights=true,
       experiment=quick, repeats=3, rerank=none]
    # The α sweep and the lists that are re-ranked for λ₁, on whose graphs SIS is simulated.
    front: [rerank=lambda1]
  graphs:
    Yelp:
      url: https://raw.githubusercontent.com/PeiJieSun/diffnet/cad45d58cc4667bcaa787c8601871eb18963f47a/diffnet-tensorflow-v1-python3/data/yelp/yelp.links
      sha256: c15e94ee0dd50899eff283d2d08f6b9701abad888750cffcd17a0e142edf4613
      # The paper gives no rates. At these, news survives on both real graphs.
      tau: 0.05
    CA-HepTh:
      url: https://snap.stanford.edu/data/ca-HepTh.txt.gz
      sha256: 7235c7e11887f8a32dfd03a3aa0c77efdf89d41591a959c7d6e4ca11b1299bb5
      tau: 0.2
  gelling_edges: 10000
  sis: {until: 10, repeats: 4}
  spread: {until: 20, repeats: 2}
