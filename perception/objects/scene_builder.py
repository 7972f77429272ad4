"""Building a `Scene` from one image's features: its scene category, objects and attributes."""

from dataclasses import replace

from torch import Tensor

from ...core.scene import Scene, SceneObject
from ...core.vocabulary import CHILD_NOUNS, Place, Vocabulary
from ..backbones import Features
from ..embeddings import LOGIT_SCALE
from .caption import write_caption
from .detection import CONFIDENCE_THRESHOLD, Detections
from .labelling import LabelClassifier

_MAX_OBJECTS = 10

# Box areas, as fractions of the image.
_MIN_LARGE_AREA = 0.25
_MAX_DISTANT_AREA = 0.07
_MAX_TINY_AREA = 0.015
_MIN_OBJECT_AREA = 0.002

_MIN_TINY_CONFIDENCE = 0.97  # tiny objects are mislabelled most often
_MIN_REPEAT_CONFIDENCE = 0.9  # of a second inanimate object of one name, which makes it plural
_MIN_DUPLICATE_CONTAINMENT = 0.9  # fraction of the smaller box inside the other
_MIN_DUPLICATE_PERSON_IOU = 0.35  # one person's box can lie inside another's
_MIN_CROPPED_BOTTOM = 0.95  # a box that extends below this is cut off by the frame
_MIN_GROUP_SIZE = 3  # people
_ANIMATE_PROMINENCE, _BACKGROUND_PROMINENCE = 3, 0.5  # relative to any other object

_MIN_PLACE_PROBABILITY = 0.35  # below this, only the environment is named
_MIN_CAPTIONED_PLACE_PROBABILITY = 0.7
_MIN_ENVIRONMENT_PROBABILITY = 0.7
_DEFAULT_MIN_ATTRIBUTE_PROBABILITY = 0.7
_MIN_ATTRIBUTE_PROBABILITIES = {
    "view": 0.95,  # a profile is often misclassified as a back view
    "clothes": 0.53,
    "clothes_colour": 0.88,
    "colour": 0.8,
}
# Log odds of a child against an adult: to protect a person as a child, and to label them as one.
_MIN_YOUNG_LOG_ODDS, _MIN_CHILD_LOG_ODDS = 2.8, 5.5
_ADULT_NOUNS = ("person", "man", "woman")
_GENERIC_PLACE_NAMES = {
    "indoor": "indoors",
    "outdoor": "outdoors",
    "underwater": "underwater",
    "unknown": "anywhere",
}


def build_scene(
    classifier: LabelClassifier, image: Tensor, features: Features, detections: Detections
) -> Scene:
    """Return the captioned scene of `image` [3, H, W], from its `features` and `detections`."""
    vocabulary, embedding = classifier.vocabulary, features["embedding"]
    probabilities = (vocabulary.place_embeddings @ embedding * LOGIT_SCALE).softmax(0)
    place_index = int(probabilities.argmax())
    place = vocabulary.places[place_index]
    is_same_environment = [other.setting == place.setting for other in vocabulary.places]
    is_confident = probabilities[is_same_environment].sum() >= _MIN_ENVIRONMENT_PROBABILITY
    environment = place.setting if is_confident else "unknown"
    if probabilities[place_index] < _MIN_PLACE_PROBABILITY:
        place = Place(_GENERIC_PLACE_NAMES[environment], environment, "")
    objects = _select_objects(detections.objects, environment)
    objects = [_refine_object(scene_object, embedding, classifier) for scene_object in objects]
    objects = _unify_group_labels(objects, classifier)
    scene = Scene(
        pixels=image,
        embedding=embedding,
        patches=features["patches"].clone(),
        place=place,
        place_embedding=vocabulary.place_embeddings[place_index],
        is_place_confident=bool(probabilities[place_index] >= _MIN_CAPTIONED_PLACE_PROBABILITY),
        environment=environment,
        attributes=frozenset(_classify_attributes(vocabulary, "scene", embedding).values()),
        objects=tuple(
            _add_attributes(scene_object, vocabulary) for scene_object in objects[:_MAX_OBJECTS]
        ),
        people_mask=detections.people_mask,
    )
    return replace(scene, caption=write_caption(scene, vocabulary, scene.objects).format_sentence())


def _select_objects(objects: list[SceneObject], environment: str) -> list[SceneObject]:
    """Return the confident, distinct `objects` valid in `environment`, most prominent first."""
    selected = [
        scene_object
        for scene_object in objects
        if _is_reliable(scene_object)
        and not (environment == "indoor" and scene_object.category == "building")
    ]
    return _remove_duplicates(sorted(selected, key=_compute_prominence, reverse=True))


def _is_reliable(scene_object: SceneObject) -> bool:
    area = scene_object.box.area
    min_confidence = _MIN_TINY_CONFIDENCE if area < _MAX_TINY_AREA else CONFIDENCE_THRESHOLD
    return scene_object.confidence >= min_confidence and area >= _MIN_OBJECT_AREA


def _compute_prominence(scene_object: SceneObject) -> float:
    """Return the area of `scene_object` times its confidence and a weight for its type."""
    weight = _BACKGROUND_PROMINENCE if scene_object.is_background else 1
    if "animate" in scene_object.traits:
        weight = _ANIMATE_PROMINENCE
    return weight * float(scene_object.patch_mask.sum()) * scene_object.confidence


def _remove_duplicates(objects: list[SceneObject]) -> list[SceneObject]:
    """Drop repeated detections from `objects`, which the caption would count as plural."""
    distinct: list[SceneObject] = []
    for scene_object in objects:
        same_name = [other for other in distinct if other.name == scene_object.name]
        is_uncertain = (
            "animate" not in scene_object.traits
            and scene_object.confidence < _MIN_REPEAT_CONFIDENCE
        )
        if not any(is_uncertain or _is_same_instance(scene_object, other) for other in same_name):
            distinct.append(scene_object)
    return distinct


def _is_same_instance(first: SceneObject, second: SceneObject) -> bool:
    shared_area = second.box.compute_intersection(first.box).area
    is_nested = shared_area > _MIN_DUPLICATE_CONTAINMENT * min(first.box.area, second.box.area)
    min_iou = _MIN_DUPLICATE_PERSON_IOU if first.category == "person" else 0
    return is_nested and second.box.compute_iou(first.box) > min_iou


def _refine_object(
    scene_object: SceneObject, image_embedding: Tensor, classifier: LabelClassifier
) -> SceneObject:
    """Refine `scene_object`: classify a person's age, or relabel a large environment object."""
    if scene_object.category == "person":
        return _classify_age(scene_object, classifier)
    if scene_object.is_environment and scene_object.box.area > _MIN_LARGE_AREA:
        # The encoder was trained on whole images, so `image_embedding` improves this label.
        logits = classifier.compute_logits((scene_object.embedding + image_embedding) / 2)
        return classifier.refine_label(scene_object, logits)
    return scene_object


def _classify_age(person: SceneObject, classifier: LabelClassifier) -> SceneObject:
    """Tag `person` as "young", or relabel it as "child", by thresholds on the child log odds."""
    indices = classifier.vocabulary.noun_indices
    logits = classifier.compute_logits(person.embedding)
    child_logit, adult_logit = (
        logits[[indices[name] for name in names if name in indices]].logsumexp(0)
        for names in (CHILD_NOUNS, _ADULT_NOUNS)
    )
    log_odds = child_logit - adult_logit
    if person.name == "person" and log_odds > _MIN_CHILD_LOG_ODDS:
        person = classifier.relabel_object(person, indices["child"])
    if person.name in CHILD_NOUNS:
        return replace(person, attributes=frozenset({"young", "child"}))
    if log_odds > _MIN_YOUNG_LOG_ODDS:
        return replace(person, attributes=frozenset({"young"}))
    return person


def _unify_group_labels(
    objects: list[SceneObject], classifier: LabelClassifier
) -> list[SceneObject]:
    """Label all people in `objects` as "person", if they are a group of mixed ages."""
    people = [scene_object for scene_object in objects if scene_object.category == "person"]
    if len(people) < _MIN_GROUP_SIZE or len({person.name for person in people}) == 1:
        return objects
    index = classifier.vocabulary.noun_indices["person"]
    return [
        classifier.relabel_object(scene_object, index) if scene_object in people else scene_object
        for scene_object in objects
    ]


def _add_attributes(scene_object: SceneObject, vocabulary: Vocabulary) -> SceneObject:
    """Return `scene_object` with its visual attributes, size tags, view, clothes and colour."""
    box, embedding = scene_object.box, scene_object.embedding
    attributes = set(scene_object.attributes)
    attributes.update(_classify_attributes(vocabulary, "object", embedding).values())
    max_areas = {"distant": _MAX_DISTANT_AREA, "tiny": _MAX_TINY_AREA}
    attributes.update(name for name, max_area in max_areas.items() if box.area < max_area)
    details = {}
    if "tiny" not in attributes:
        details = _classify_attributes(vocabulary, _get_question_subject(scene_object), embedding)
    is_cropped = box.bottom > _MIN_CROPPED_BOTTOM and box.area > _MIN_LARGE_AREA
    if is_cropped and "animate" in scene_object.traits:
        attributes.add("close-up")
    if "view" in details:
        attributes.add("turned")
    return replace(scene_object, attributes=frozenset(attributes), **details)


def _get_question_subject(scene_object: SceneObject) -> str:
    """Return the subject in `Vocabulary.questions` that applies to `scene_object`, or ""."""
    traits = scene_object.traits
    if scene_object.category == "person":
        return "person"
    is_artefact = "made" in traits and not traits & {"building", "landscape", "light"}
    if is_artefact and not scene_object.is_environment:
        return "thing"
    return "animal" if "fur" in traits else ""


def _classify_attributes(vocabulary: Vocabulary, subject: str, embedding: Tensor) -> dict[str, str]:
    """Classify `embedding` in each question group of `subject`, and return confident answers."""
    logits = vocabulary.question_embeddings @ embedding * LOGIT_SCALE
    groups: dict[str, list[int]] = {}
    for index, (question_subject, group, _) in enumerate(vocabulary.questions):
        if question_subject == subject:
            groups.setdefault(group, []).append(index)
    answers = {}
    for group, indices in groups.items():
        probability, best_index = logits[indices].softmax(0).max(0)
        *_, answer = vocabulary.questions[indices[best_index]]
        threshold = _MIN_ATTRIBUTE_PROBABILITIES.get(group, _DEFAULT_MIN_ATTRIBUTE_PROBABILITY)
        if answer and probability >= threshold:
            answers[group] = answer
    return answers
