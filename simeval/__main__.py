from simeval.cli import main

main()
