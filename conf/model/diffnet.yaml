name: diffnet
dim: 32
components: 32
rate: 0.015
decay: 2.5
popularity: auto
negatives: 8
batches: 8
# Its accuracy levels off well before its λ₁ does.
min_epochs: 120
patience: 30
check_every: 5
averaging: 0.8

fusion: add
layers: 2
layer_weights: false
pool: mean
dropout: 0.0
loss: squared_error
