"""What simulated people wear, as ranges in metres. These are judged from clothing sizes, not fitted to data.

`ease` is how far cloth stands off the skin. `taper` is how fast it closes in again, per metre, below the
widest place it hangs from: small is baggy. A hem is a fraction of the way from navel to crotch.
"""

from dataclasses import dataclass

type Range = tuple[float, float]


@dataclass(frozen=True)
class Top:
    name: str
    share: float
    ease: Range
    taper: Range
    hem: Range
    long_sleeves: float  # the chance of them
    tails: Range | None = None  # how far it hangs on round both legs, below the crotch
    held_out: bool = False  # never seen in training


@dataclass(frozen=True)
class Bottom:
    name: str
    share: float
    ease: Range
    taper: Range
    length: Range  # fraction of the leg
    skirt: bool = False
    held_out: bool = False


TOPS = (
    Top("fitted top", 0.14, (0.001, 0.004), (0.3, 0.8), (0.2, 0.6), 0.5),
    Top("t-shirt", 0.26, (0.003, 0.008), (0.05, 0.3), (0.5, 1.0), 0.1),
    Top("shirt", 0.24, (0.004, 0.012), (0.05, 0.3), (0.1, 0.9), 0.85),
    Top("jumper", 0.2, (0.007, 0.016), (0.03, 0.25), (0.5, 0.9), 1.0),
    Top("jacket", 0.13, (0.012, 0.024), (0.0, 0.12), (0.6, 1.1), 1.0),
    Top("coat", 0.03, (0.012, 0.025), (0.0, 0.08), (1.0, 1.1), 1.0, tails=(0.1, 0.35)),
    Top("hoodie", 0.1, (0.012, 0.022), (0.0, 0.15), (0.7, 1.1), 1.0, held_out=True),
    Top("tunic", 0.04, (0.004, 0.01), (0.0, 0.1), (1.0, 1.1), 0.5, tails=(0.03, 0.12), held_out=True),
)
BOTTOMS = (
    Bottom("slim trousers", 0.25, (0.001, 0.004), (0.12, 0.4), (0.93, 1.0)),
    Bottom("trousers", 0.5, (0.004, 0.011), (0.02, 0.1), (0.95, 1.0)),
    Bottom("shorts", 0.07, (0.005, 0.014), (0.0, 0.08), (0.3, 0.55)),
    Bottom("skirt", 0.14, (0.002, 0.006), (0.1, 0.3), (0.35, 0.7), skirt=True),
    Bottom("wide trousers", 0.08, (0.008, 0.018), (0.0, 0.02), (0.9, 1.0), held_out=True),
)
SOLE: Range = (0.012, 0.04)
HEELS: Range = (0.04, 0.07)
HEELS_CHANCE = 0.12  # among women
SHOE_EASE: Range = (0.004, 0.012)
HAIR: Range = (0.003, 0.03)  # a person's usual thickness
HAIR_DAILY_CHANGE = 0.25  # standard deviation of its logarithm
LONG_HAIR_CHANCE = {False: 0.06, True: 0.7}  # by whether the person is a woman
HAIR_TIED_UP_CHANCE = 0.35
FOLDS: Range = (0.2, 0.45)  # height of folds, as a share of how far the cloth stands off
# Of modelled garments.
LOOSENESS: Range = (0.8, 1.4)
SUIT_SLACK = 0.009
HAT_CHANCE = 0.04
