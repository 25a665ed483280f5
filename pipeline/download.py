from stage import run

run("download")
