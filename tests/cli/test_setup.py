"""scripts/setup on other systems, which a PATH of stand-in programs imitates."""

import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

SETUP = Path(__file__).resolve().parents[2] / "scripts/setup"
NO_TOOLKIT = '[ "$1" = --version ] && echo cmake version 3.25'
CUDA_12 = f"{NO_TOOLKIT} || echo -- CUDA 12.8: /opt/cuda"


class Setup(unittest.TestCase):
    def run_setup(self, **programs):
        """There is no apt-get or Python on its PATH, so it can install nothing."""
        programs = {"cc": "cat", "make": "", "cmake": CUDA_12, "uname": "echo 6.1", **programs}
        with tempfile.TemporaryDirectory() as root:
            folder = Path(root, "scripts")
            folder.mkdir()
            shutil.copy(SETUP, folder)
            for name in ("bash", "awk", "cat", "dirname", "grep", "sort"):
                (folder / name).symlink_to(shutil.which(name))
            for name, text in programs.items():
                program = folder / name.replace("_", "-")
                program.write_text(f"#!/bin/sh\n{text}\n")
                program.chmod(0o755)
            done = subprocess.run(
                [folder / "setup"], env={"PATH": str(folder)}, capture_output=True, text=True
            )
        return done.returncode, done.stderr

    def test_a_driver_before_550_is_warned_of(self):
        status, said = self.run_setup(nvidia_smi="echo 535.104.05, 8.0")
        self.assertEqual(status, 0)
        self.assertIn("driver 550 or later to use a GPU; this is 535.104.05", said)
        self.assertEqual(self.run_setup(nvidia_smi="echo 550.54.14, 8.0"), (0, ""))

    def test_rhel_gets_its_own_package_names(self):
        status, said = self.run_setup(dnf="", cc="! grep -E 'lua|sqlite'")
        self.assertEqual(status, 1)
        self.assertIn("dnf install lua-devel sqlite-devel ", said)

    def test_a_jetson_gets_no_wheels(self):
        status, said = self.run_setup(uname="echo 5.15.148-tegra", cmake=NO_TOOLKIT)
        self.assertEqual(status, 1)
        self.assertIn("toolkit for Jetson", said)
