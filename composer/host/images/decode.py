"""Open an image by its content, within limits."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from PIL import ExifTags, Image, UnidentifiedImageError

from composer.host.extras.requiring import require_extra_for
from composer.host.images.stripping import without_metadata
from composer.services.attachments import MAX_PIXELS, ImageError

# Pillow knows many more, some through outside programs such as Ghostscript.
_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "WEBP", "TIFF", "AVIF")
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_JPEG_SCAN, _JPEG_END = b"\xff\xda", b"\xff\xd9"
_SIDEWAYS = (5, 6, 7, 8)


class Facts(NamedTuple):
    media_type: str
    width: int
    height: int
    """Width and height are those of the upright picture."""
    animated: bool


@contextmanager
def opened(data: bytes, max_pixels: int = MAX_PIXELS) -> Iterator[Image.Image]:
    """The image, not yet decoded. Pillow's failures inside the block become `ImageError`."""
    try:
        try:
            image = _open(data, max_pixels)
        except (ImageError, Image.DecompressionBombError):
            raise
        except Exception:
            image = _open(without_metadata(data), max_pixels)
        with image:
            yield image
    except Image.DecompressionBombError:
        raise _too_many_pixels(max_pixels) from None
    except UnidentifiedImageError:
        message = "the content is not a PNG, JPEG, WebP, GIF, HEIC, AVIF, TIFF or BMP image"
        raise ImageError(message, code="UNSUPPORTED_IMAGE_TYPE") from None
    except ImageError:
        raise
    except Exception as error:  # Pillow's readers let out whatever a bad byte causes, even IndexError.
        raise ImageError(f"the image is damaged: {error}", code="INVALID_IMAGE") from error


def _open(data: bytes, max_pixels: int) -> Image.Image:
    try:
        image: Image.Image = Image.open(io.BytesIO(data), formats=_FORMATS)
    except UnidentifiedImageError:
        if data[8:12] not in _HEIF_BRANDS:
            raise
        image = _open_heic(data)
    if image.width * image.height > max_pixels:
        raise _too_many_pixels(max_pixels)
    if image.format == "PNG":
        image.load()  # Its metadata may follow the pixels.
    elif image.format == "JPEG" and data.rfind(_JPEG_END) < data.rfind(_JPEG_SCAN) and _has_all_pixels(data):
        return Image.open(io.BytesIO(data + _JPEG_END), formats=["JPEG"])
    return image


def _has_all_pixels(endless_jpeg: bytes) -> bool:
    """A decoder makes up the pixels that a file lacks. It lacks none if more data would change nothing."""
    endings = (_JPEG_END, b"\x55" * 64 + _JPEG_END)
    first, second = (
        Image.open(io.BytesIO(endless_jpeg + end), formats=["JPEG"]).tobytes() for end in endings
    )
    return first == second


def _too_many_pixels(limit: int) -> ImageError:
    message = f"the image has more than the limit of {limit:,} pixels"
    return ImageError(message, "scale it down", code="IMAGE_TOO_MANY_PIXELS")


def _open_heic(data: bytes) -> Image.Image:
    require_extra_for(ImageError, "heic", "pillow_heif", "reading a HEIC image")
    from pillow_heif import HeifImageFile

    # Registering it with Pillow would change what `Image.open` accepts for the whole process.
    image: Image.Image = HeifImageFile(io.BytesIO(data))
    return image


def orientation(image: Image.Image) -> int:
    """The EXIF orientation, from 1 (upright) to 8."""
    value = None
    with suppress(Exception):  # Damaged metadata is no reason to refuse the picture.
        value = image.getexif().get(ExifTags.Base.Orientation)
    return value if isinstance(value, int) and 1 <= value <= 8 else 1


def facts(image: Image.Image) -> Facts:
    # A phone's JPEG with a depth map or a preview opens as MPO. Pillow turns a TIFF upright by itself.
    kind = "JPEG" if image.format == "MPO" else image.format or ""
    width, height = image.size[::-1] if kind != "TIFF" and orientation(image) in _SIDEWAYS else image.size
    animated = False
    with suppress(Exception):  # Whatever follows the first frame may be damaged.
        animated = kind != "JPEG" and getattr(image, "is_animated", False)
    return Facts("image/heic" if kind == "HEIF" else f"image/{kind.lower()}", width, height, animated)


def validate(data: bytes, max_pixels: int = MAX_PIXELS) -> Facts:
    """Decode the first frame, as cheaply as its format allows, so that a cut file is refused now."""
    with opened(data, max_pixels) as image:
        found = facts(image)
        image.draft(None, (1, 1))
        image.load()
        return found
