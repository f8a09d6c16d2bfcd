"""Holds the kernel to its twins on seeded input, built afresh under AddressSanitizer and UBSan.

python -m tests.kernel.fuzz [--cases N] [--seed S]

It needs Linux and gcc. The first difference or memory error ends it.
"""

import argparse
import os
import runpy
import subprocess
import sys
import sysconfig
import tempfile
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from random import Random

ROOT = Path(__file__).parents[2]
SOURCES = ROOT / "streams" / "spiralwatch" / "kernel"

_MODULE = "spiralwatch.kernel._native"
_FLAGS = "-shared -fPIC -std=c11 -O1 -g -Wall -Werror -fsanitize=address,undefined -fno-sanitize-recover=all"


def under_sanitizers(cases, seed, sources=SOURCES):
    checksum = runpy.run_path(str(SOURCES / "checksum.py"))["checksum_of_sources"]()
    runtime = subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip()
    # With Python's own allocator, the sanitizer would not see the ends of small objects.
    settings = {"LD_PRELOAD": runtime, "ASAN_OPTIONS": "detect_leaks=0", "PYTHONMALLOC": "malloc"}
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "_native.so")
        options = [*_FLAGS.split(), f"-DCHECKSUM={checksum}ul", f"-I{sysconfig.get_path('include')}"]
        subprocess.run(["gcc", *options, *sources.glob("[a-z]*.c"), "-o", library], check=True)
        command = [sys.executable, "-m", "tests.kernel.fuzz", f"--cases={cases}", f"--seed={seed}", library]
        return subprocess.run(command, cwd=ROOT, env=os.environ | settings, capture_output=True, text=True)


def compare(library, cases, seed):
    sys.modules[_MODULE] = module_from_spec(spec_from_file_location(_MODULE, library))
    from spiralwatch.kernel import twins
    from tests.kernel.inputs import ARGUMENTS

    for native, make in ARGUMENTS.items():
        twin, chance = twins[native], Random(seed)
        for _ in range(cases):
            arguments = make(chance)
            if (ours := native(*arguments)) != (theirs := twin(*arguments)):
                sys.exit(f"{twin.__name__}{tuple(arguments)}\nkernel: {ours!r}\ntwin:   {theirs!r}")
    print(f"{len(ARGUMENTS)} functions agree with their twins on {cases:,} cases each.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="make fuzz")
    parser.add_argument("--cases", type=int, default=100_000, help="for each function")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("library", nargs="?", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.library:
        compare(options.library, options.cases, options.seed)
    else:
        done = under_sanitizers(options.cases, options.seed)
        print(done.stdout + done.stderr, end="")
        sys.exit(done.returncode)
