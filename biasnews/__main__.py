from biasnews.cli.main import main

main()
