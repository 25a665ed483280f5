"""The suite that every model must pass. It needs no test framework, and works under any.

from stepout.testing import check_model

check_model(MyModel, rate=0.02)
"""

from stepout.testing.checks import check_model
from stepout.testing.synthetic import planted

__all__ = ["check_model", "planted"]
