from foldlink.cli.main import main

main(prog_name="foldlink")
