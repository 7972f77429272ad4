"""Find and remove a geographic position in free text, such as a keyword or a caption."""

import re
from collections.abc import Iterable

_SEPARATORS = ",;|/"  # between keywords, and between the levels of a hierarchical keyword
_URL_TAIL = r"""(?:[^\s<>"|;]*[^\s<>"|.,;)])?"""
_NUMBER = r"[-+\u2212]?\d+(?:[.,]\d+)?"
_DECIMAL = r"(?<![\w.])[-+\u2212]?\d{1,3}\.\d{3,}(?!\.?\d)"
# Without a label, three decimals are more often a race time or a ratio than a coordinate.
_PRECISE_DECIMAL = _DECIMAL.replace("{3,}", "{4,}")
_HEMISPHERE = r"(?-i:[NSEW])"
_DEGREE_SIGN = r"\s?(?:[°º˚]|deg\b)"
_SEXAGESIMAL = (
    rf"(?<![\w.])-?\d{{1,3}}{_DEGREE_SIGN}\s?\d{{1,2}}"
    r"(?:(?:[.,]\d+)?\s?['\u2032\u2019](?:\s?\d{1,2}(?:[.,]\d+)?(?:\s?(?:''|[\"\u2033\u201d]))?)?"
    r"|\.\d{3,})"
)
# An angle that is a coordinate only beside a hemisphere letter: 48.8584, 48,51.504 or 48.85°.
_ANGLE = (
    r"(?:\d{1,3}(?:[, ]\d{1,2}){0,2}\.\d{3,}°?|\d{1,3}(?:[, :]\d{1,2}){2}(?:\.\d+)?"
    rf"|\d{{1,3}}[.,]\d{{2,}}{_DEGREE_SIGN})"
)
_COORDINATE = "|".join(
    (
        rf"\b{_HEMISPHERE}\s?(?:{_SEXAGESIMAL}|{_ANGLE})",
        rf"{_SEXAGESIMAL}(?:\s?{_HEMISPHERE}\b)?",
        rf"(?<![\w.]){_ANGLE}\s?{_HEMISPHERE}\b",
    )
)
_LABEL = r"\b(?:\w+:)?(?:gps[ _]?)?(?:lat|latitude|lon|lng|long|longitude)[\"']?"
_NOTATIONS = (
    # A machine tag (geo:lat=48.8584), then a geo URI (geo:48.8584,2.2945;u=10).
    rf"\bgeo:(?:lat|lon|lng|alt|ele)[a-z]*\s*+[=:|/ ]\s*+(?:{_COORDINATE}|{_NUMBER})",
    r"""\bgeo:(?:lat|lon|lng|alt|ele|hash|point|street|address)\w*=[^\s<>",;|]*""",
    rf"""\bgeo:{_NUMBER},\s?{_NUMBER}(?:,{_NUMBER})?(?:;(?:u|crs)=[\w.-]+)*(?:\?{_URL_TAIL})?""",
    # A link to a map.
    r"\b(?:https?://)?(?:www\.)?(?:(?:google\.[a-z.]{2,6}|goo\.gl|bing\.com)/maps"
    r"|maps\.(?:google|apple|app\.goo)\.|(?:openstreetmap|osm|geohash)\.org/(?:[?#]|\w)(?!opyright)"
    rf"|w3w\.co/|what3words\.com/|plus\.codes/){_URL_TAIL}",
    rf"{_LABEL}\s*+[=:|]?\s*+[\"']?(?:{_COORDINATE}|{_DECIMAL}°?)",
    rf"{_LABEL}\s*+[=:]\s*+[\"']?[-+]?\d{{1,3}}[.,]\d+°?",
    rf"\bgps\W{{1,3}}\d{{1,2}}[.,]\d+[\s,;/]+{_NUMBER}",
    _COORDINATE,
    r"(?<![\w.])[-+]\d{2,6}\.\d+[-+]\d{3,7}\.\d+(?:[-+]\d+(?:\.\d+)?)?/?",  # ISO 6709
    r"(?-i:\b[2-9C][2-9CFGHJMPQRV][2-9CFGHJMPQRVWX]{6}\+[2-9CFGHJMPQRVWX]{2,3}\b)",  # plus code
    r"\bgeohash\s*+[=:]\s*+[0-9b-hjkmnp-z]{5,12}\b",
    r"\b(?:UTM\W{1,3})?\d{1,2} ?[C-X] \d{6}(?:\.\d+)?(?: ?m?E)?,? \d{7}(?:\.\d+)?(?: ?m?N)?\b",
    r"\b(?:MGRS\W{1,3})?(?-i:\d{1,2}[C-X] ?[A-Z]{2}) ?(?:\d{4} ?\d{4}|\d{5} ?\d{5})\b",
    rf"(?P<first>{_PRECISE_DECIMAL})°?(?:\s*+[,;/]\s*+|\s+)(?P<second>{_PRECISE_DECIMAL})°?",
)
_KNOWN_COORDINATE = r"(?P<single>(?<![\d.])-?\d{1,3}[.,]\d{3,})"
_TOLERANCE_DEGREES = 0.002  # allows for a coordinate that is rounded to three decimals
_MARKER = "\uffff"  # a noncharacter; replaces a match until its separators are removed
_MARKED_RUN = rf"{_MARKER}(?:[\s{_SEPARATORS}]*{_MARKER})*"
_PRINTABLE_RUNS = {
    "utf-8": re.compile(rb"(?:[ -~]|\xc2\xb0){6,}"),
    "utf-16-le": re.compile(rb"(?:[ -~\xb0]\0){6,}"),  # also matches big-endian, one byte later
}


class PositionFilter:
    """Matches coordinates in any common notation, and the position of one photo.

    `coordinates` are the photo's latitude and longitude in degrees, which match without a label.
    `sublocations` are its street-level names. A name with a digit is an address and matches
    anywhere. Any other name matches only as a whole keyword, so that captions are preserved.
    """

    def __init__(self, coordinates: Iterable[float] = (), sublocations: Iterable[str] = ()) -> None:
        self.coordinates = [abs(value) for value in coordinates if value]
        names = [
            rf"(?<!\w){re.escape(name)}(?!\w)"
            if re.search(r"\d", name) and not name.isdigit()
            else rf"(?<![^{_SEPARATORS}>]) ?{re.escape(name)}(?![^{_SEPARATORS}<])"
            for name in sorted(sublocations, key=len, reverse=True)
        ]
        self.pattern = re.compile("|".join((*names, *_NOTATIONS, _KNOWN_COORDINATE)), re.I)

    def filter_text(self, text: str) -> str:
        """Return `text` without any position, or "" if nothing else remains."""
        marked = self.pattern.sub(
            lambda match: _MARKER if self._is_position(match) else match[0], text
        )
        if marked == text:
            return text
        marked = re.sub(rf"[(\[]{_MARKED_RUN}[)\]]|{_MARKED_RUN}", _MARKER, marked)
        result, *remainders = marked.split(_MARKER)
        for remainder in remainders:
            result = _join_parts(result, remainder)
        return result if re.search(r"\w", result) else ""

    def contains_position(self, content: bytes) -> bool:
        """Return whether the binary `content` has a position as ASCII, UTF-8 or UTF-16 text."""
        return any(
            self._is_position(match)
            for encoding, pattern in _PRINTABLE_RUNS.items()
            for run in pattern.findall(content + b"\0")
            for match in self.pattern.finditer(run.decode(encoding))
        )

    def _is_position(self, match: re.Match[str]) -> bool:
        """Return whether `match` is a position. Unlabelled numbers are checked by their values."""
        if match["single"]:
            value = _parse_magnitude(match["single"])
            return any(
                abs(value - coordinate) < _TOLERANCE_DEGREES for coordinate in self.coordinates
            )
        if match["first"]:  # a pair within 0..1 is a point in the image
            smaller, larger = sorted(_parse_magnitude(match[name]) for name in ("first", "second"))
            return smaller <= 90 and 1 < larger <= 180
        return True


def _parse_magnitude(number: str) -> float:
    return float(number.lstrip("+-\u2212").replace(",", "."))


def _join_parts(before: str, after: str) -> str:
    """Join the text `before` and `after` a removed position, with at most one separator."""
    padding = f" \t\r\n{_SEPARATORS}"
    head, tail = before.rstrip(padding), after.lstrip(padding)
    if not head or not tail or tail[0] in ".!?)":
        return head + tail
    gaps = before[len(head) :], after[: len(after) - len(tail)]
    # Separator precedence: keyword boundary, then hierarchy level, then space.
    return head + max(gaps, key=lambda gap: [separator in gap for separator in "\n;,|/ "]) + tail
