"""The fuzzers' seeds and past findings, through the functions that the fuzzers call."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import seeds


class ReplayTest(unittest.TestCase):
    def test_valid_seeds_are_accepted_and_nothing_is_found(self) -> None:
        for parser, make in seeds.VALID.items():
            with self.subTest(parser), tempfile.TemporaryDirectory() as name:
                folder = Path(name)
                valid = seeds.write(make(seeds.Maker(Path(os.environ["HEDDLE"]), folder)), folder / "seeds")
                others = seeds.write(seeds.others(parser) | {"nothing": b""}, folder / "seeds")
                command = [os.environ["REPLAY_PARSER"], parser, *map(str, valid + others)]
                result = subprocess.run(command, capture_output=True, text=True, errors="replace")
                self.assertEqual(result.returncode, 0, result.stderr)
                accepted = set(map(Path, result.stdout.splitlines()))
                self.assertEqual(set(valid) - accepted, set())
                self.assertNotIn(folder / "seeds/nothing", accepted)
