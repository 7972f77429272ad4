"""Scene tags: the properties of a photo that atmosphere cues and treatments can require."""

from ..imaging.filters import compute_weighted_mean
from ..imaging.resampling import make_coordinate_grid
from ..perception.layers.layers import Layers

# In order of priority: a photo gets the first category that applies.
PHOTO_CATEGORIES = ("food", "night", "portrait", "thing", "room", "street", "view")

# The rejection reason for a cue whose required tag is missing.
MISSING_TAG_REASONS = {
    "outdoors": "the photo is not outdoors",
    "air": "it is under water",
    "day": "it is not day",
    "sky": "no open sky is in view",
    "water": "no water is in view",
    "foliage": "no foliage is in view",
    "food": "no food is in view",
    "flowers": "no flowers are in view",
    "walls": "no wall is in view",
    "lamps": "no lamp or window is in view",
    "subject": "nothing stands out as the subject",
}

# Each coverage is the fraction of the photo in one layer. These thresholds select the category.
_MIN_FOOD_COVERAGE = 0.08
_MAX_FOOD_PEOPLE_COVERAGE = 0.1  # with more, the photo shows people who are eating
_MIN_PORTRAIT_COVERAGE = 0.14  # of a subject with a face
_MIN_OBJECT_COVERAGE = 0.08  # of an inanimate subject, for the category "thing"
_MAX_OBJECT_SKY_COVERAGE = 0.04  # with more sky, that subject is part of a view
_MIN_STREET_WALL_COVERAGE = 0.2
_MAX_NIGHT_BRIGHTNESS = 0.16  # mean luminance; a darker photo of people counts as night

# The minimum coverages at which an effect on a layer is visible.
_MIN_PEOPLE_COVERAGE = 0.002
_MIN_WATER_COVERAGE, _MIN_FOLIAGE_COVERAGE, _MIN_FLOWER_COVERAGE = 0.04, 0.05, 0.01
_MIN_WALL_COVERAGE, _MIN_LAMP_COVERAGE = 0.08, 5e-4
_MIN_SUBJECT_COVERAGE, _MAX_SUBJECT_COVERAGE = 0.004, 0.9  # a larger subject has no background

_MIN_SKY_OPENNESS = _MIN_SUN_VISIBILITY = 0.5  # the midpoint of each soft estimate
_HORIZON_WEIGHT_EXPONENT = 3  # of y, so that the lowest part of the sky decides its colour
_MIN_DUSK_REDNESS = 0.15  # red minus blue of that colour, in sRGB


def compute_scene_tags(layers: Layers) -> frozenset[str]:
    """Return the tags of the photo of `layers`, including exactly one of `PHOTO_CATEGORIES`."""
    scene, is_outdoors, compute_coverage = layers.scene, layers.is_outdoors, layers.compute_coverage
    is_dusk = "sunset" in scene.attributes or _has_warm_horizon(layers)
    is_underwater_place = scene.environment == "underwater"
    is_underwater = is_underwater_place or (not is_outdoors and "aquatic" in scene.traits)
    has_smile = any("smiling" in scene_object.attributes for scene_object in scene.objects)
    has_people = compute_coverage("people") > _MIN_PEOPLE_COVERAGE
    is_room = not (is_outdoors or is_underwater_place)
    conditions = {
        "outdoors": is_outdoors,
        "indoors": not is_outdoors,
        "day": not (layers.is_night or is_dusk),
        "dusk": is_dusk,
        "sky": layers.sky_openness > _MIN_SKY_OPENNESS,
        "water": compute_coverage("water") > _MIN_WATER_COVERAGE,
        "foliage": compute_coverage("foliage") > _MIN_FOLIAGE_COVERAGE,
        "flowers": compute_coverage("flowers") > _MIN_FLOWER_COVERAGE,
        "walls": compute_coverage("wall") > _MIN_WALL_COVERAGE or is_room,
        "lamps": float(layers.lamp_mask.mean()) > _MIN_LAMP_COVERAGE,
        "subject": _MIN_SUBJECT_COVERAGE < compute_coverage("subject") < _MAX_SUBJECT_COVERAGE,
        "sun": is_outdoors and layers.light_source.visibility > _MIN_SUN_VISIBILITY,
        "underwater": is_underwater,
        "air": not is_underwater,
        "smile": has_smile,
        "unsmiling": not has_smile,
        "people": has_people,
        "empty": not has_people,
    }
    tags = (tag for tag, is_true in conditions.items() if is_true)
    return frozenset({_classify_photo(layers), *tags})


def _classify_photo(layers: Layers) -> str:
    """Return the first of `PHOTO_CATEGORIES` that applies to the photo of `layers`."""
    traits = layers.scene.traits
    food, people, subject, sky, wall = map(
        layers.compute_coverage, ("food", "people", "subject", "sky", "wall")
    )
    is_dark = layers.brightness < _MAX_NIGHT_BRIGHTNESS
    is_close_up = subject > _MIN_OBJECT_COVERAGE and sky < _MAX_OBJECT_SKY_COVERAGE
    conditions = {
        "food": food > _MIN_FOOD_COVERAGE and people < _MAX_FOOD_PEOPLE_COVERAGE,
        "night": layers.is_night or (is_dark and people > _MIN_PEOPLE_COVERAGE),
        "portrait": subject > _MIN_PORTRAIT_COVERAGE and "face" in traits,
        "thing": is_close_up and "animate" not in traits,
        "room": not layers.is_outdoors,
        "street": wall > _MIN_STREET_WALL_COVERAGE,
        "view": True,
    }
    return next(category for category in PHOTO_CATEGORIES if conditions[category])


def _has_warm_horizon(layers: Layers) -> bool:
    """Return whether the photo has an open sky that is red or gold at the horizon."""
    y = make_coordinate_grid(*layers.colours.shape[1:])[0]
    weight = layers.sky.opacity * y**_HORIZON_WEIGHT_EXPONENT
    red, _, blue = compute_weighted_mean(layers.colours, weight).flatten()
    return bool(layers.sky_openness > _MIN_SKY_OPENNESS and red - blue > _MIN_DUSK_REDNESS)
