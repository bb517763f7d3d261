"""Records the order of llc-22's machine passes, for the targets that mirls models.

python -m tests.measure.record_order
"""

from pathlib import Path

from mirls.server.configuration import llc_order
from tests.support.llc_order import order_module

if __name__ == "__main__":
    Path(llc_order.__file__).write_text(order_module())
