from stage import run

run("clean")
