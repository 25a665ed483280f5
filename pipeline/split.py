from stage import run

run("split")
