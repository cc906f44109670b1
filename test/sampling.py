"""Seeds for the tests that try a sample of their inputs."""

import os
import subprocess
from pathlib import Path


def sample_seed(variable: str) -> str:
    """Unless the variable is set, each commit draws its own sample, so in time all is tried."""
    if variable in os.environ:
        return os.environ[variable]
    command = ["git", "-C", str(Path(__file__).parent), "rev-parse", "HEAD"]
    return subprocess.run(command, capture_output=True, text=True).stdout[:12] or "0"
