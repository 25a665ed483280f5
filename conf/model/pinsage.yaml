name: pinsage
dim: 32
components: 32
rate: 0.05
decay: 6.5
popularity: auto
negatives: 8
batches: 8
patience: 10
check_every: 5
averaging: 0.8

walks: 100
walk_length: 4
neighbours: 30
layers: 2
margin: 0.5
dropout: 0.2
