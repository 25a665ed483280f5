name: joint
dim: 128
components: 32
rate: 0.03
decay: 1.6
popularity: auto
negatives: 32
batches: 8
min_epochs: 0
patience: 8
check_every: 2
averaging: 0.75

layers: 3
link_weight: 1.0
link_loss: 1.0
link_negatives: 8
temperature: auto
