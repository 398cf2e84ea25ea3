from .driver import simulate
from .ordinary import RateFunction, rate_function
from .progress import Breakdown
from .validation import Validation, validate

__all__ = ["Breakdown", "RateFunction", "Validation", "rate_function", "simulate", "validate"]
