"""The errors whose message is one line, fit to show to the user as it is."""

from ..ir.target.backend import TargetError
from ..passes.framework.base import Unsupported
from ..passes.framework.instruments import VerificationError
from ..passes.options import OptionError
from ..passes.plugins import PluginError


class InputError(Exception):
    """A file or request that mirls cannot work with."""


USER_ERRORS = (InputError, OptionError, PluginError, TargetError, Unsupported, VerificationError)
