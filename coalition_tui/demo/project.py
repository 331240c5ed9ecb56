"""The scratch project that the example agents work on."""

from pathlib import Path

CART = "cart.py"
BUG = "sum(prices) - percent"
FIX = "sum(prices) * (100 - percent) // 100"
TESTS = ["test_cart.py"]
SLOW_TESTS = ["test_cart.py", "--all"]

_FILES = {
    CART: f'''def total(prices, percent):
    """In cents, after the discount."""
    return {BUG}
''',
    "test_cart.py": """import sys
import time

from cart import total

for percent in range(0, 100, 3) if "--all" in sys.argv else [0, 10]:
    time.sleep(0.9)
    found = total([1500, 500], percent)
    print(f"{percent}% off 2000 is {found}", flush=True)
    assert found == 2000 - 20 * percent, f"expected {2000 - 20 * percent}"
print("passed")
""",
}


def lay_out(folder: Path) -> None:
    folder.mkdir()
    for name, text in _FILES.items():
        (folder / name).write_text(text)
