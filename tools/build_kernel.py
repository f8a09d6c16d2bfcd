"""Hatch's build hook. It compiles the kernel, and leaves the package pure Python where that fails."""

import os
import runpy
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from setuptools import Distribution, Extension

_KERNEL = Path("streams", "spiralwatch", "kernel")
_FLAGS = ["/std:c11"] if sys.platform == "win32" else ["-std=c11", "-O3", "-fvisibility=hidden"]


def compile_kernel(sources: Path, folder: Path) -> Path:
    """Returns the library, somewhere in `folder`. CC, CFLAGS and LDFLAGS apply as for any extension."""
    checksum = runpy.run_path(str(sources / "checksum.py"))["checksum_of_sources"]()
    extension = Extension(
        "_native",
        sorted(map(str, sources.glob("[a-z]*.c"))),
        define_macros=[("CHECKSUM", f"{checksum}ul")],
        extra_compile_args=_FLAGS,
    )
    command = Distribution({"ext_modules": [extension]}).get_command_obj("build_ext")
    command.build_lib = command.build_temp = str(folder)
    command.ensure_finalized()
    command.run()
    return Path(command.get_ext_fullpath("_native"))


class BuildKernel(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._folder = tempfile.TemporaryDirectory()
        sources = self.root / _KERNEL
        try:
            library = compile_kernel(sources, Path(self._folder.name))
        except Exception as error:  # no compiler, no headers, or a platform that the sources do not suit
            if os.environ.get("SPIRALWATCH_REQUIRE_KERNEL", "0") not in ("", "0"):
                raise
            self.app.display_warning(
                f"spiralwatch will run on pure Python; its kernel did not build: {error}"
            )
            return
        if version == "editable":
            # A new file, since a running process has the old one mapped.
            (sources / library.name).unlink(missing_ok=True)
            shutil.copy(library, sources)
        else:
            build_data["force_include"][str(library)] = f"spiralwatch/kernel/{library.name}"
            build_data.update(pure_python=False, infer_tag=True)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._folder.cleanup()
