"""Running what a container would run as a plain process, for want of a container engine."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.clusters.rig import running

# Another BLAS kernel would change the last digits of the results.
_KEPT = ("OPENBLAS_", "PYTHONPATH")


@dataclass
class Host:
    """Stands in for the containers' mounts and network."""

    folder: Path
    places: dict[str, object]
    """What each path or address in a container is on this machine."""

    def translate(self, text):
        names = "|".join(map(re.escape, sorted(self.places, key=len, reverse=True)))
        return re.sub(names, lambda found: str(self.places[found[0]]), text)

    def start(self, command, variables):
        return running(**self._call(command, variables))

    def run(self, command, variables):
        call = self._call(command, variables)
        subprocess.run(call.pop("command"), check=True, timeout=300, **call)

    def _call(self, command, variables):
        own = {name: value for name, value in os.environ.items() if name.startswith(_KEPT)}
        own |= {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.folder),
            "TMPDIR": str(self.folder),
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        return {
            "command": [self.translate(word) for word in command],
            "env": {name: self.translate(value) for name, value in variables.items()} | own,
            "cwd": self.folder,
        }
