name: svdpp
dim: 32
components: 32
rate: 0.03
decay: 6.5
popularity: auto
negatives: 8
batches: 8
min_epochs: 0
patience: 30
check_every: 5
averaging: 0.8

mean: -2.0
loss: cross_entropy
