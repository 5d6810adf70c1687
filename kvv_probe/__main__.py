from kvv_probe.cli import main

main(prog_name="kvv-probe")
