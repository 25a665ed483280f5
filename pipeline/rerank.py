from stage import run

run("rerank")
