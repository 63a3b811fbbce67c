from pinard_core.cli import main

main(prog_name="pinard")
