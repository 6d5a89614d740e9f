"""The library exports the functions of its header, all of them and nothing else."""

import re
import subprocess
import sys
from pathlib import Path

nm, library, header = sys.argv[1:]
listing = subprocess.run([nm, "--dynamic", "--defined-only", library], check=True, capture_output=True, text=True)
exported = {line.split()[-1].split("@")[0] for line in listing.stdout.splitlines()}
declared = set(re.findall(r"^HEDDLE_API [^(]*\b(heddle_\w+)\(", Path(header).read_text(), re.MULTILINE))
if not declared or exported != declared:
    sys.exit(f"not exported: {sorted(declared - exported)}\nnot declared: {sorted(exported - declared)[:20]}")
