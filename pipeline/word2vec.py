from stage import run

run("word2vec")
