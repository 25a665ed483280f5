from stage import run

run("eigenvector")
