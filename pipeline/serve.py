from stage import run

run("serve")
