from mcpjig._cli.main import main

main(prog_name="mcpjig")
