import os
import subprocess
import sys


def test_the_environment_caps_the_instruction_set():
    command = [sys.executable, "-c", "from natbn_core.common.cpu import cpu_path; print(cpu_path())"]
    printed = subprocess.run(command, env=os.environ | {"NATBN_CPU": "portable"}, stdout=subprocess.PIPE, check=True)
    assert printed.stdout.split() == [b"portable"]
