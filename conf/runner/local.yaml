name: local
address: null
workers: null
timeout: 30.0
