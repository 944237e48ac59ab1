"""The colours of the page and of the video. page.css repeats the neutral ones."""

type Colour = tuple[int, int, int]

BACKGROUND = (11, 16, 28)
CARD = (21, 29, 46)
LINE = (51, 65, 90)
MUTED = (148, 163, 184)
TEXT = (241, 245, 249)
ACCENT = (14, 140, 215)
SKY = (96, 190, 250)

OF_STATE = {
    "named": (60, 224, 160),
    "unknown": (255, 140, 80),
    "hint": (250, 220, 90),
    "looking": (180, 195, 215),
}


def css(colour: Colour) -> str:
    return "#" + bytes(colour).hex()
