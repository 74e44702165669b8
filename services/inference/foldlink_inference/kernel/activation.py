"""The instance norm, the residual sum and ELU, in one pass over a map."""

from foldlink.core.arrays import Floats, single
from foldlink.core.compiled import compiled, inlined

_HALVINGS = 4
_SATURATED = -18.0  # Below this, ELU is −1 in float32.


@compiled
def activate(pixels: Floats, scale: Floats, shift: Floats, out: Floats, residual: bool) -> None:
    """Write ELU(pixels × scale + shift) to `out`. All arrays are float32.

    Args:
        pixels: (n_pixels, n_channels).
        scale: (n_channels,).
        shift: (n_channels,).
        out: (n_pixels, n_channels); not `pixels` itself.
        residual: Whether to add what `out` holds, before the ELU.
    """
    for pixel in range(len(pixels)):
        for channel in range(len(scale)):
            x = pixels[pixel, channel] * scale[channel] + shift[channel]
            out[pixel, channel] = _elu(x + out[pixel, channel] if residual else x)


@inlined
def _elu(x: float) -> float:
    """ELU to 3e-7. A call of `exp` would keep the loop from vectorizing."""
    t = max(x, single(_SATURATED)) * single(0.5**_HALVINGS)
    series = single(1 / 6) + t * (single(1 / 24) + t * single(1 / 120))
    below = t + t * t * (single(1 / 2) + t * series)  # exp(t) − 1
    for _ in range(_HALVINGS):
        below *= below + single(2)  # The same for twice the t.
    return below if x < 0 else x
