"""Tells an image by its content, and checks that a model's API will take it."""

from dataclasses import dataclass, field
from io import BytesIO

from schemas.errors import Invalid
from schemas.inbox import MediaType

# The Anthropic API takes 5 MB of base64 in an image, and 8000 pixels on a side.
MAX_BYTES = 5 * 2**20 * 3 // 4
MAX_SIDE = 8000
KINDS = "PNG, JPEG, GIF or WebP"
_TYPES: dict[str, MediaType] = {
    "PNG": "image/png",
    "JPEG": "image/jpeg",
    "MPO": "image/jpeg",  # Pillow's name for a camera's JPEG with a second picture in it.
    "GIF": "image/gif",
    "WEBP": "image/webp",
}
_PNG = b"\x89PNG\r\n\x1a\n"


@dataclass(frozen=True)
class Image:
    """One that passed the checks. `name` is for people and models, and is no path."""

    name: str
    media_type: MediaType
    data: bytes = field(repr=False)


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise Invalid(f"the file is too large: {size:,} bytes is over the limit of {MAX_BYTES / 2**20} MB")


def media_type(data: bytes) -> MediaType | None:
    """None if it is no image. Raises Invalid for one that is damaged or too large."""
    from PIL import Image as Pillow  # Late: most tasks have no image.
    from PIL import UnidentifiedImageError

    Pillow.MAX_IMAGE_PIXELS = None  # Our own limit is lower, and is checked before anything is decoded.
    try:
        with Pillow.open(BytesIO(data), formats=("PNG", "JPEG", "GIF", "WEBP")) as image:
            check_size(len(data))
            if max(image.size) > MAX_SIDE:
                size = f"{image.width}x{image.height} pixels"
                raise Invalid(f"the image is too large: {size} is over the limit of {MAX_SIDE} on a side")
            image.verify()  # Decoding alone forgives a PNG its wrong checksums, and a missing end.
        with Pillow.open(BytesIO(data), formats=[str(image.format).replace("MPO", "JPEG")]) as whole:
            whole.load()
    except UnidentifiedImageError:
        if data.startswith((_PNG, b"\xff\xd8\xff")):
            raise Invalid("the image is damaged: its header cannot be read") from None
        return None
    except (OSError, SyntaxError, ValueError, EOFError, IndexError) as error:
        raise Invalid(f"the image is damaged: {error}") from None
    return _TYPES[str(image.format)]
