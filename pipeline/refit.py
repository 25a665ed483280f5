from stage import run

run("refit")
