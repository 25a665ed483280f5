from stage import run

run("train")
