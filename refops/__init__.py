"""NumPy references for the reduce, arg, split and squeeze operators."""

from .arg import arg_max as arg_max
from .arg import arg_min as arg_min
from .layout import split as split
from .layout import squeeze as squeeze
from .reduce import *  # noqa: F403
