"""Whether noise accounts for a fit's residual."""

from eqsmith.likelihood.fit import Fit

NOISE_DOUBT = 1.35  # the factor by which the predicted variance itself may be off
OVERESTIMATE = 0.4  # a misfit below this shows that the noise was overestimated
ROUNDING = 2e-5  # an error this small may be our own
TOLERABLE_ERROR = 0.05  # where the noise is unknown
POOR_ERROR = 0.3  # one that errs more leaves a tenth of the power, and lacks a leading term
USELESS_ERROR = 0.7  # an equation that errs more leaves over half of the left side's power


def is_explained(fit: Fit, chance: float | None) -> bool:
    """Whether noise and the grid account for the residual. Noise that is unknown, or was
    overestimated, accounts for nothing: then the residual must be small in itself."""
    if fit.misfit is None or chance is None or is_overestimated(fit, chance):
        return fit.error < TOLERABLE_ERROR
    return fit.misfit < NOISE_DOUBT + min(2 * chance, 0.9) + fit.grid_error


def is_overestimated(fit: Fit, chance: float | None) -> bool:
    """Whether the residual is too small for the noise to be what it was taken for."""
    return fit.misfit is not None and fit.misfit < OVERESTIMATE / (1 + (chance or 0))


def fits_as_well(other: Fit, best: Fit, chance: float | None) -> bool:
    if other.error < ROUNDING:
        return True
    if other.misfit is None or best.misfit is None or chance is None:
        return other.error < 2 * best.error
    if best.misfit > 2 * NOISE_DOUBT or best.grid_error > 1:  # then the errors are not random
        crude = max(f.error * (f.grid_error / (f.misfit or 1)) ** 0.5 for f in (best, other))
        return other.error < 3 * best.error + crude**2.5
    return other.misfit < max(best.misfit, 1) + 2 * chance
