from orgatk.cli.app import main

main()
