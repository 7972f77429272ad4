"""A decorator that exposes the fields of a dataclass as a method's typed keyword parameters."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate

from ..photos.loading import PhotoSource


def expand_options[**Keywords, Options, Instance, Return](
    create_options: Callable[Keywords, Options],
) -> Callable[
    [Callable[[Instance, PhotoSource, Options], Return]],
    Callable[Concatenate[Instance, PhotoSource, Keywords], Return],
]:
    """Return a decorator that turns `method(self, photo, options)` into `method(self, photo, ...)`.

    The remaining parameters are those of `create_options`, for type checkers and for `help()`.
    """

    def wrap_method(
        method: Callable[[Instance, PhotoSource, Options], Return],
    ) -> Callable[Concatenate[Instance, PhotoSource, Keywords], Return]:
        @wraps(method)
        def call_method(
            self: Instance, photo: PhotoSource, *args: Keywords.args, **kwargs: Keywords.kwargs
        ) -> Return:
            return method(self, photo, create_options(*args, **kwargs))

        signature = inspect.signature(method)
        *leading_parameters, _ = signature.parameters.values()
        keywords = [
            parameter.replace(annotation=parameter.annotation.__origin__)  # without `Annotated`
            for parameter in inspect.signature(create_options).parameters.values()
        ]
        wrapper: Any = call_method
        wrapper.__signature__ = signature.replace(parameters=[*leading_parameters, *keywords])
        return call_method

    return wrap_method
