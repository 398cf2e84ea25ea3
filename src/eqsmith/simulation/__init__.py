"""Integrate equations."""

import lazy_loader

# Imported on first use, since a small ODE takes far less time to integrate than xarray to load.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
