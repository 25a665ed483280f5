name: diffnet
dim: 32
components: 32
rate: 0.015
decay: auto
popularity: auto
layers: 2
dropout: 0.0
