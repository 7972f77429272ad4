"""The rules by which `OutputWriter` replaces a file."""

from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from emokgedit.core.digests import compute_file_digest
from emokgedit.core.errors import EmoKGEditError
from emokgedit.core.output_writer import OutputWriter

# The source, the settings, `is_explicit_path`, and whether the user then modifies the file.
WRITE_STRATEGY = st.tuples(
    st.sampled_from("ab"), st.sampled_from("xy"), st.booleans(), st.booleans()
)


@given(st.lists(WRITE_STRATEGY, max_size=6))
def test_replacement_requires_unmodified_file_with_matching_keys(tmp_path_factory, writes):
    path, stored_source, stored_settings = tmp_path_factory.mktemp("writes") / "out", None, None
    for index, (source, settings, is_explicit_path, is_modified) in enumerate(writes):
        content = f"{path} {index}"
        has_matching_keys = source == stored_source and (
            is_explicit_path or settings == stored_settings
        )
        with suppress(EmoKGEditError):
            OutputWriter(source, settings, is_explicit_path).write_file(path, content)
            stored_source, stored_settings = source, settings
        assert (path.read_text() == content) == (index == 0 or has_matching_keys)
        if is_modified:
            path.write_text("modified by the user")
            stored_source = None


def test_indexed_output_of_earlier_release_is_replaceable_and_not_up_to_date(tmp_path):
    path, writer = tmp_path / "out.png", OutputWriter("source", "settings", is_explicit_path=False)
    Image.new("RGB", (2, 2)).save(path)
    entry_path = writer._get_index_entry_path(compute_file_digest(path))
    entry_path.parent.mkdir(parents=True)
    entry_path.write_text("settings\n")
    writer.check_file(path)
    assert not writer.is_up_to_date(path)


def test_footer_equals_stored_format(tmp_path):
    OutputWriter("source", "settings").write_file(path := tmp_path / "look.cube", "LUT")
    proofs = b"96a93385ba48ed28201623e1bdc9937b82d9b2af78c299e6f21fb54905ccb73e845293c8"
    assert path.read_bytes() == b"LUT\n# emokgedit:" + proofs + b"\n"
