from biasnews.cli.main import program

program()
