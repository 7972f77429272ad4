"""Localisation of the image region that contributes most to the predicted emotion."""
