"""Hypothesis strategies for looks and effects."""

from hypothesis import strategies as st

from emokgedit.atmosphere.look import Look


def create_parameter_strategy(parameter_class, excluded_names=()):
    """Return a strategy for instances of `parameter_class` with any valid parameter values."""
    colours = st.integers(0, 2**24 - 1).map("#{:06x}".format)
    strategies = {
        name: st.floats(*field.metadata["range"]) if field.metadata["range"] else colours
        for name, field in parameter_class.get_fields().items()
        if name not in excluded_names
    }
    return st.fixed_dictionaries(strategies).map(parameter_class.create_clamped)


LOOKS_WITHOUT_LAYERS = create_parameter_strategy(Look, excluded_names={"keep_faces"})
