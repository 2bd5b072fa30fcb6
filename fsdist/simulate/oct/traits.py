"""Everything that differs from one simulated scan to the next."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Fake = Literal["solid", "film"]
Shaking = Literal["smooth", "stepped", "jittery"]

# How strongly each material scatters, in dB above the epidermis, and its loss in dB/mm.
MATERIALS = {
    "gelatine": (-6.0, 4.0),
    "silicone": (0.0, 8.0),
    "latex": (6.0, 16.0),
    "wood glue": (11.0, 24.0),
}


@dataclass(frozen=True)
class Traits:
    """One finger, its pose, and the scanner's state that day.

    Levels are in dB: `epidermis_db` and `black_db` above the noise, the others above the
    epidermis. Lengths along z are optical, as the scanner sees them.
    """

    # Ridges
    ridge_angle: float  # radians from the x axis at the centre of the field; 0 runs along x
    ridge_period_um: float
    ridge_height_um: float  # from crest to valley
    ridge_bend: float  # 0 is straight with no minutiae; 1 is a core within the field
    wear: float  # 1 leaves the outer skin smooth
    ridge_blur_um: float  # the beam's deviation out of focus; from 300, no ridges are left

    # Skin
    thickness_um: float
    inner_relief: float  # as a share of the ridge height
    inner_ridge_db: float  # how much brighter the dermis is under a ridge than under a valley
    glands_per_mm2: float
    gland_db: float
    epidermis_db: float
    surface_db: float
    dermis_db: float
    dermis_loss_db_per_mm: float

    # Pose
    radius_x_mm: float
    radius_y_mm: float
    tilt_x: float
    tilt_y: float
    standoff: float  # 0 to 1, from the nearest safe place to the farthest
    contact: float  # the half-width of the patch on the glass, as a share of the field
    flattening: float  # the share of the ridge height that the glass presses away

    # Scanner
    gain: float  # grey levels a dB
    black_db: float
    blur_um: float
    glass_db: float
    mirror_db: float
    roll_off_db_per_mm: float
    faulty_share: float

    # Defects; each acts only in a scan that has it
    shake: float  # a in equation 10
    shaking: Shaking
    tremor_um: float  # the largest move to either side
    tremor_hz: float  # 0 is a new position for each B-scan
    slip_um: float
    jumps: int  # sideways jumps of `slip_um`, in any scan
    lift_at: float  # as a share of the rows that show skin
    pressed_um: float  # how far the skin reaches into the dead zone

    # Fakes
    fake: Fake | None
    material: str
    film_um: float
    film_gap_db: float  # the reflection where the film meets the skin


def draw_traits(rng: np.random.Generator) -> Traits:
    """Draw a live finger. The ranges hold both real captures at hand, with room to spare."""
    between = rng.uniform
    along_an_axis = rng.random() < 0.15
    black_db = between(5, 10) if rng.random() < 0.5 else between(-20, 0)
    return Traits(
        ridge_angle=rng.choice([0, 0, np.pi / 2]) if along_an_axis else between(0, np.pi),
        ridge_period_um=between(380, 600),
        ridge_height_um=between(28, 68),
        ridge_bend=0 if along_an_axis else between(0.1, 1),
        wear=0,
        ridge_blur_um=0,
        thickness_um=float(np.exp(between(np.log(130), np.log(680)))),
        inner_relief=between(0.6, 1.5),
        inner_ridge_db=between(3, 9),
        glands_per_mm2=float(np.exp(between(np.log(0.6), np.log(6)))),
        gland_db=between(6, 16),
        epidermis_db=max(black_db, 2) + between(4, 14),
        surface_db=between(18, 30),
        dermis_db=between(8, 14),
        dermis_loss_db_per_mm=between(12, 35),
        radius_x_mm=between(8, 16),
        radius_y_mm=between(12, 30),
        tilt_x=between(-0.08, 0.08),
        tilt_y=between(-0.08, 0.08),
        standoff=rng.random(),
        contact=between(0.36, 0.75),
        flattening=between(0.3, 0.75),
        gain=between(0.55, 1.05) * 255 / (62 - black_db),
        black_db=black_db,
        blur_um=between(5, 11),
        glass_db=between(14, 32),
        mirror_db=between(-10, 12),
        roll_off_db_per_mm=between(1, 4),
        faulty_share=between(0, 0.07) ** 2,
        shake=between(2, 4),
        shaking=("smooth", "stepped", "jittery")[rng.integers(3)],
        tremor_um=between(14.6, 22),
        tremor_hz=0 if rng.random() < 0.5 else between(8, 12),
        slip_um=between(250, 900),
        jumps=0,
        lift_at=between(0.15, 0.85),
        pressed_um=between(30, 250),
        fake=None,
        material=list(MATERIALS)[rng.integers(len(MATERIALS))],
        film_um=between(120, 450),
        film_gap_db=between(6, 22),
    )
