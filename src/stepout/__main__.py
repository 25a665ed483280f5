from stepout.cli.main import main

main()
