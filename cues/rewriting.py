"""Rewriting the local prompt with a language model, and validating the rewritten prompt.

This is step 2 of the paper's cue transfer.
"""

import re
from dataclasses import replace

from ..core.emotions import EMOTIONS
from ..core.grammar import contains_noun, contains_phrase, split_words
from ..core.vocabulary import Vocabulary
from ..imaging.resampling import downscale
from ..kg.graph import compute_emotion_probabilities
from ..kg.retrieval import Subgraph
from ..networks.language_model import LanguageModel
from ..networks.models import Models
from ..perception.embeddings import embed_texts
from ..perception.objects.caption_parser import find_noun_indices
from .composer import TOKEN_LIMIT, estimate_token_count
from .critic import check_demeaning_content, check_forbidden_content
from .cue import REPAINT, CueOptions
from .prompts import PromptSet

_SYSTEM_PROMPT = """You turn a photo's caption into one sentence for an image generator, so that \
the same scene carries a given feeling. Work through these steps silently.
1. Give each listed object visible details from the cues, of two sorts or more.
2. If the feeling is a pleasant one, turn any rubbish into something clean, such as a gift box.
{atmosphere}
Keep every object. Bring in no other thing, creature or structure. Never name the feeling. \
Answer with the sentence alone, in under 45 words."""
_DESCRIBE_ATMOSPHERE = """3. Describe the light, colour and air of the whole picture.
4. If it helps, add one or two slight effects that need no visible source."""
_OMIT_ATMOSPHERE = "Say nothing of the light or the weather, which are set afterwards."
_CLAUSE_BOUNDARY = r"[;.]|(?:,|\b(?:and|while|beside|near|by|behind|next to)) (?=(?:an?|the) )"
_IMAGE_SIDE = 448  # pixels; limits the image tokens that the language model processes
_MAX_REPLY_TOKENS = TOKEN_LIMIT + 20  # its tokenizer differs from CLIP's


def rewrite_prompt(
    prompts: PromptSet,
    language_model: LanguageModel,
    subgraph: Subgraph,
    models: Models,
    options: CueOptions,
) -> tuple[PromptSet, str]:
    """Rewrite the local prompt with `language_model`. Return the `PromptSet` and a plan note.

    `prompts` is returned unchanged if `check_rewritten_prompt` rejects the rewrite.
    """
    scene, cues = prompts.description.scene, prompts.repaint_cues
    request = "\n".join(
        [
            f"Caption: {prompts.description.crop_caption}",
            f"Objects: {', '.join(_list_object_names(prompts))}",
            f"Place: {scene.place.name}",
            f"Feeling, not to be named: {' and '.join(subgraph.target.weights)}",
            f"Cues: {'; '.join(f'{cue.text} ({cue.on})' for cue in cues)}",
        ]
    )
    is_repaint_only = all(cue.by == REPAINT for cue in prompts.cues)
    system_prompt = _SYSTEM_PROMPT.format(
        atmosphere=_DESCRIBE_ATMOSPHERE if is_repaint_only else _OMIT_ATMOSPHERE
    )
    image = downscale(scene.pixels, _IMAGE_SIDE)
    reply = language_model.generate_reply(system_prompt, request, image, _MAX_REPLY_TOKENS)
    sentence = " ".join(reply.rpartition("</think>")[2].split()).strip('"')
    if reason := check_rewritten_prompt(sentence, prompts, subgraph, models, options):
        return prompts, f"The composer's prompt is used: the rewrite {reason}."
    note = f"The prompt was written by {language_model.name}."
    return replace(prompts, rewritten_prompt=sentence), note


def check_rewritten_prompt(
    sentence: str, prompts: PromptSet, subgraph: Subgraph, models: Models, options: CueOptions
) -> str | None:
    """Return why `sentence` cannot replace `prompts.local_prompt`, as a verb phrase, or None."""
    vocabulary, scene = subgraph.graph.vocabulary, prompts.description.scene
    if not split_words(sentence) or estimate_token_count(sentence) > TOKEN_LIMIT:
        return "is empty or too long"
    for name in _list_object_names(prompts):
        if not contains_noun(sentence, name):
            return f'lost "{name}"'
    cue_texts = (cue.text for cue in prompts.cues)
    object_names = (scene_object.name for scene_object in scene.objects)
    input_text = " ".join([prompts.local_prompt, *cue_texts, *object_names])
    for noun in (vocabulary.nouns[index] for index in find_noun_indices(sentence, vocabulary)):
        if vocabulary.categories[noun.kind].named and not contains_noun(input_text, noun.name):
            return f'added "{noun.name}"'
    input_words = split_words(input_text)
    added_text = " ".join(word for word in split_words(sentence) if word not in input_words)
    reason = check_forbidden_content(added_text, "person" in scene.traits)
    if reason := reason or _check_demeaning_clauses(sentence, prompts, vocabulary, options):
        return f"was refused, as {reason}"
    for phrase in options.banned:
        if contains_phrase(sentence, phrase):
            return f'used the banned "{phrase}"'
    for phrase in options.pinned:
        if contains_phrase(prompts.local_prompt, phrase) and not contains_phrase(sentence, phrase):
            return f'dropped the pinned "{phrase}"'
    return _check_emotion_gain(sentence, prompts, subgraph, models)


def _check_emotion_gain(
    sentence: str, prompts: PromptSet, subgraph: Subgraph, models: Models
) -> str | None:
    """Return a rejection reason if `sentence` raises the target probability too little, or None.

    The gain over the caption must be positive, and at least half that of `prompts.local_prompt`.
    """
    texts = [prompts.description.crop_caption, prompts.local_prompt, sentence]
    probabilities = compute_emotion_probabilities(
        subgraph.graph.emotion_directions, embed_texts(models, texts)
    )
    caption_score, composed_score, rewritten_score = (
        subgraph.target.compute_probability(dict(zip(EMOTIONS, row, strict=True)))
        for row in probabilities.tolist()
    )
    if rewritten_score <= caption_score or rewritten_score < (caption_score + composed_score) / 2:
        return "does not move the mood far enough toward the target"
    return None


def _check_demeaning_clauses(
    sentence: str, prompts: PromptSet, vocabulary: Vocabulary, options: CueOptions
) -> str | None:
    """Apply `check_demeaning_content` to each clause of `sentence`, if the photo shows a person.

    Words from the user's caption and pins are exempt. Words of `prompts.local_prompt` are exempt
    only in a clause that names an object and no person.
    """
    description = prompts.description
    people = [
        scene_object
        for scene_object in (*description.scene.objects, *description.detected_objects)
        if scene_object.category == "person"
    ]
    if not people:
        return None
    has_child = any(person.may_be_child for person in people)
    tags = frozenset({"person", "child"} if has_child else {"person"})
    user_words = set(split_words(" ".join([description.user_caption, *options.pinned])))
    composer_words = set(split_words(prompts.local_prompt))
    for clause in re.split(_CLAUSE_BOUNDARY, sentence.lower()):
        categories = {
            vocabulary.nouns[index].kind for index in find_noun_indices(clause, vocabulary)
        }
        names_object = any(vocabulary.categories[category].named for category in categories)
        is_object_clause = names_object and "person" not in categories
        exempt_words = user_words | composer_words if is_object_clause else user_words
        checked_text = " ".join(set(split_words(clause)) - exempt_words)
        if reason := check_demeaning_content(checked_text, tags):
            return reason
    return None


def _list_object_names(prompts: PromptSet) -> list[str]:
    """Return the names of the scene's and the cues' objects that the local prompt contains."""
    names = [scene_object.name for scene_object in prompts.description.scene.objects]
    names += [cue.on for cue in prompts.cues]
    return [name for name in dict.fromkeys(names) if contains_noun(prompts.local_prompt, name)]
