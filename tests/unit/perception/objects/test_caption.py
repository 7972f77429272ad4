"""Formatting the parts of a caption as a sentence."""

from emokgedit.perception.objects.caption import Caption, Mention


def test_article_agrees_with_first_adjective():
    assert Mention("dog", "a", "dog", colour="brown").format_phrase(["old"]) == "an old brown dog"


def test_sentence_joins_subjects_place_and_background():
    subjects = [Mention("dog", "a", "dog"), Mention("person", "two", "people")]
    sentence = Caption(subjects, "in a park", "trees nearby").format_sentence()
    assert sentence == "a photo of a dog and two people in a park, trees nearby"


def test_with_clause_is_followed_by_comma():
    sentence = Caption([], "in a park", "").format_sentence(["a dog with a ball"])
    assert sentence == "a photo of a dog with a ball, in a park"


def test_empty_caption_has_no_preposition():
    assert Caption([], "", "").format_sentence() == "a photo"
