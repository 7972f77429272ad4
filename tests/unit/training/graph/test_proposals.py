"""Parsing of a vision-language model's reply."""

from emokgedit.training.graph.proposals import parse_adjectives


def test_parse_adjectives_drops_nouns_places_and_emotion_words(graph):
    reply = "The dog is muddy, sad and rain-soaked. Cemetery, cat."
    assert parse_adjectives(reply, graph.vocabulary) == ["muddy", "rain-soaked"]
