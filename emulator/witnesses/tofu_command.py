"""Runs OpenTofu here, against the emulator at the first argument. The others are its own."""

import subprocess
import sys
from pathlib import Path

from harness import sealed_environment
from opentofu import TOOLS, prepare

if __name__ == "__main__":
    with sealed_environment() as environment:
        environment |= prepare(Path.cwd(), sys.argv[1])
        sys.exit(
            subprocess.run([str(TOOLS / "bin/tofu"), *sys.argv[2:]], env=environment).returncode
        )
