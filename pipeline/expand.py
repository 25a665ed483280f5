from stage import run

run("expand")
