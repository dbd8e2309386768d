import subprocess
import sys


def test_help_loads_no_scientific_library():
    code = "import sys, htlcheck.cli.app; print({'numpy', 'sklearn', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
