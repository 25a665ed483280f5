# Your own files. docs/your-data.md says what they may look like.
name: files
reader: files
interactions: null
links: null
items: null
valid: null
test: null
