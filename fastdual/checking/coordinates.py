"""A function of an array as a function of one element, which the evaluator follows."""

from collections.abc import Callable
from typing import Any

import numpy as np

INTERPRETED = True


def along(
    f: Any, x: Any, places: Any, key: Any, rest: dict[Any, Any], count: int
) -> Callable[[Any, Any], Any]:
    def moved(value: Any, place: Any) -> Any:
        given = {**rest, key: np.where(places == place, value, x)}
        keywords = {name: given[name] for name in given if isinstance(name, str)}
        return f(*[given[i] for i in range(count)], **keywords)

    return moved
