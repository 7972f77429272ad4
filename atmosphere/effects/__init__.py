"""The registry of scene-aware effect classes, by their JSON key and in application order."""

from ..canvas import Effect
from .air import Air
from .lamps import Lamps
from .lens import Lens
from .light import Light
from .rainbow import Rainbow
from .rays import Rays
from .sky import Sky
from .specks import Specks
from .things import Things
from .wear import Wear
from .weather import Weather

EFFECTS: dict[str, type[Effect]] = {
    "things": Things,
    "wear": Wear,
    "sky": Sky,
    "light": Light,
    "air": Air,
    "lens": Lens,
    "lamps": Lamps,
    "rays": Rays,
    "rainbow": Rainbow,
    "weather": Weather,
    "specks": Specks,
}
