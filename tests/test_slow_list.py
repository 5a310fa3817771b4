import re
from pathlib import Path

from tests.conftest import SLOW

ROOT = Path(__file__).parent.parent


def test_every_entry_in_the_list_of_slow_tests_matches_a_test():
    names = [
        f"{file.relative_to(ROOT).as_posix()}::{name}"
        for file in ROOT.glob("tests/**/test_*.py")
        for name in re.findall(r"(?m)^def (test_\w+)", file.read_text(encoding="utf-8"))
    ]
    assert [start for start in SLOW if not any(name.startswith(start) for name in names)] == []
