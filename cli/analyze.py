"""The `analyze` command: print each photo's objects and emotion scores."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from ..core.output_writer import get_file_identities
from ..perception.emotion.scores import (
    classify_polarity,
    format_scores,
    get_top_emotion,
    has_strong_emotion,
)
from ..photos.photo import Photo
from ..photos.writing import encode_png
from .batch import PhotoBatch
from .outputs import PhotoOutputs
from .photo_job import PhotoJob, SaveTask
from .reporting import Report


def analyze_photos(arguments: Namespace) -> int:
    """Analyse the photos in `arguments.paths` and return the exit status."""
    batch = PhotoBatch(arguments)
    outputs, sources = PhotoOutputs(arguments), get_file_identities(batch.paths)

    def validate_photo(path: Path) -> bool:
        outputs.reserve_paths(path, sources)
        return True

    return batch.run_job(partial(AnalyzeJob, outputs=outputs), batch.select_paths(validate_photo))


class AnalyzeJob(PhotoJob):
    """Analyses each photo, and writes its region mask if `outputs` has a mask directory."""

    def __init__(self, arguments: Namespace, outputs: PhotoOutputs) -> None:
        super().__init__(arguments)
        self.outputs = outputs

    def prepare_photos(self, photos: Sequence[Photo]) -> None:
        """Run perception and the emotion recogniser on `photos` as one batch."""
        super().prepare_photos(photos)
        self.editor.compute_scores(photos)

    def process_photo(self, path: Path, photo: Photo) -> Iterator[SaveTask]:
        """Analyse `photo`, write its mask, and yield one task that returns the report."""
        analysis = self.editor.analyze(photo, **self.options)
        region, scores = analysis.located_region, analysis.scores
        for output in self.outputs.list_files(path, photo.digest).values():
            output.write_content(encode_png(region.compute_photo_mask()))
        record = {
            "path": str(path),
            "emotion": get_top_emotion(scores),
            "scores": scores,
            "polarity": classify_polarity(scores),
            "strong": has_strong_emotion(scores),
            "scene": analysis.description.scene.place.name,
            "caption": analysis.caption,
            "objects": [detected_object._asdict() for detected_object in analysis.objects],
            "causes": analysis.causes,
            "box": region.box,
        }
        message = f"{path}: {format_scores(scores)}; {analysis.caption}"
        if causes := [f"{name} {effect:+.0%}" for name, effect in analysis.causes.items()]:
            message += f" ({', '.join(causes)})"
        yield lambda: Report(record, message)
