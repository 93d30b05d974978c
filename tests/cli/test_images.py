"""`upwarp apply` on pictures that Pillow wrote, with Pillow and NumPy as second references."""

import io
import random
import struct
import subprocess
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

RANDOM = np.random.default_rng(2)
RGBA = Image.fromarray(RANDOM.integers(0, 256, (13, 21, 4), np.uint8))
RGB = RGBA.convert("RGB")
DEEP = Image.fromarray(RANDOM.integers(0, 65536, (9, 7), np.uint16))


def encoded(picture, kind="PNG", **options):
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def opened(content):
    return Image.open(io.BytesIO(content))


def png_of(header, rows):
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", *header), b"IDAT" + zlib.compress(rows), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )


@pytest.fixture
def apply(cli, tmp_path):
    def run(words, content, name="in.png", output="out.png", status=0):
        (tmp_path / name).write_bytes(content)
        op, *others = words.split()
        run.stderr = cli("apply", op, name, *others, "-o", output, status=status, cwd=tmp_path).stderr
        if status:
            assert [path.name for path in tmp_path.iterdir()] == [name]
            return None
        return (np.load if output.endswith(".npy") else Image.open)(tmp_path / output)

    return run


@pytest.mark.parametrize(
    ("content", "mode"),
    [
        (encoded(RGB), "RGB"),
        (encoded(RGBA), "RGBA"),
        (encoded(RGB.convert("L")), "L"),
        (encoded(RGBA.convert("LA")), "LA"),
        (encoded(RGB.convert("1")), "L"),
        (encoded(RGB.quantize(11)), "RGB"),
        (encoded(RGB.quantize(11), transparency=3), "RGBA"),
        (encoded(DEEP), "I;16"),
        (png_of((2, 2, 8, 0, 0, 0, 1), b"\0\x10\0\x20\0\x30\x40"), "L"),  # interlaced
        (encoded(RGB, "JPEG"), "RGB"),
        (encoded(RGB, "JPEG", progressive=True), "RGB"),
        (encoded(RGB.convert("L"), "JPEG"), "L"),
        (encoded(Image.merge("CMYK", RGBA.split()), "JPEG"), "RGB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_filter_of_one_tap_gives_the_picture_back(apply, content, mode):
    result = apply("filter2d box:1", content, "in.JPG" if content[0] == 0xFF else "in.png")
    assert result.mode == mode
    np.testing.assert_array_equal(result, opened(content).convert(mode))


@pytest.mark.parametrize("order", ["<", ">"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photograph_is_turned_upright(apply, orientation, order):
    exif = Image.Exif()
    exif.endian = order
    exif[0x10F], exif[0x112] = "a camera", orientation
    content = encoded(RGB, "JPEG", exif=exif)
    np.testing.assert_array_equal(
        apply("filter2d box:1", content, "in.jpeg"), ImageOps.exif_transpose(opened(content))
    )


@pytest.mark.parametrize("picture", [RGB, RGBA, RGB.convert("L")], ids=lambda picture: picture.mode)
def test_grayscale(apply, picture):
    result = apply("grayscale", encoded(picture)).convert("LA")
    luma = (np.asarray(picture.convert("RGB")) @ [299, 587, 114] + 500) // 1000
    np.testing.assert_array_equal(result, np.dstack([luma, picture.convert("LA").getchannel("A")]))


def test_grayscale_says_that_it_narrows(apply):
    np.testing.assert_array_equal(apply("grayscale", encoded(DEEP)), np.rint(np.asarray(DEEP) / 257))
    assert "narrowing 16-bit samples to 8" in apply.stderr


BELL = np.exp(-(np.arange(-3, 4) ** 2) / (2 * 0.8**2))
CROSS = np.array([[0, 1, 0], [1, 1, 1], [0, 1, 0]])
CENTRE = np.pad([[1]], 1)
SOBEL = np.outer([1, 2, 1], [-1, 0, 1])


@pytest.mark.parametrize(
    ("words", "weights"),
    [
        ("filter2d box:4", np.ones((4, 4)) / 16),
        ("filter2d disc:1.2", CROSS / 5),
        ("filter2d gaussian:0.8", np.outer(BELL, BELL) / BELL.sum() ** 2),
        ("filter1d gaussian:0.8", BELL[None] / BELL.sum()),
        ("filter2d sharpen", 6 * CENTRE - CROSS),
        ("filter2d laplacian", CROSS - 5 * CENTRE),
        ("filter2d sobel-x", SOBEL),
        ("filter2d sobel-y", SOBEL.T),
    ],
)
def test_named_filters(apply, words, weights):
    planes = np.moveaxis(np.asarray(RGB), -1, 0) / 255
    padded = np.pad(planes, [(0, 0), *(((k - 1) // 2, k // 2) for k in weights.shape)], "reflect")
    expected = (np.lib.stride_tricks.sliding_window_view(padded, weights.shape, (1, 2)) * weights).sum((3, 4))
    result = apply(f"{words} --border reflect", encoded(RGB), output="out.npy")
    np.testing.assert_allclose(result, expected, atol=2e-6)


def test_clipping_is_said_and_alpha_is_kept(apply):
    assert apply("filter2d sobel-x", encoded(RGBA)).getchannel("A") == RGBA.getchannel("A")
    assert "clipping" in apply.stderr
    apply("filter2d gaussian:1 --border replicate", encoded(Image.new("L", (9, 9), 255)))
    assert "clipping" not in apply.stderr


PNG, JPEG = encoded(RGB), encoded(RGB, "JPEG")
JPEG_SIZE = JPEG.index(b"\xff\xc0") + 5


@pytest.mark.parametrize(
    ("words", "content", "output", "message"),
    [
        ("grayscale", b"", "out.png", "in.png is neither a PNG nor a JPEG"),
        ("grayscale", PNG[:300], "out.png", "in.png is cut short: it ends at byte 300"),
        ("grayscale", JPEG[:-40], "out.png", "in.png is cut short"),
        ("grayscale", PNG[:20] + b"\1" + PNG[21:], "out.png", "damaged before byte 33: IHDR: CRC error"),
        ("grayscale", png_of((900000, 900000, 8, 2, 0, 0, 0), b"\0"), "out.png", "promises 900000x900000"),
        (
            "grayscale",
            JPEG[:JPEG_SIZE] + b"\xf0\0\xf0\0" + JPEG[JPEG_SIZE + 4 :],
            "out.png",
            "promises 61440x",
        ),
        ("grayscale", PNG, "out.jpg", "does not write them"),
        ("filter2d gausian:2", PNG, "out.png", "gaussian"),
        ("filter2d gaussian", PNG, "out.png", "needs its standard deviation"),
        ("filter2d box:2.5", PNG, "out.png", "needs its width"),
        ("filter2d disc:1e9", PNG, "out.png", "expected at most 4095"),
        ("filter2d sharpen:2", PNG, "out.png", "takes no size"),
        ("filter1d sharpen", PNG, "out.png", "has two axes"),
        ("filter2d box:26 --border reflect", PNG, "out.png", "less than twice x's"),
        ("stencil box:3", PNG, "out.png", "can only be the weights"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(apply, words, content, output, message):
    apply(words, content, output=output, status=2)
    assert message in apply.stderr


def test_a_vector_is_not_a_picture(apply):
    file = io.BytesIO()
    np.save(file, np.ones(5, np.float32))
    apply("filter1d box:3", file.getvalue(), "in.npy", status=2)
    assert "a picture is f32 or u8" in apply.stderr


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_damaged_pictures_never_crash(cli, tmp_path, kind):
    exif = Image.Exif()
    exif[0x112] = 6
    whole, chance, statuses = encoded(RGB, kind, exif=exif), random.Random(3), set()
    for _ in range(60):
        damaged = bytearray(whole)
        damaged[chance.randrange(len(whole) // chance.choice([1, 10]))] = chance.randrange(256)
        (tmp_path / "in.png").write_bytes(damaged)
        command = [cli.build / "upwarp", "apply", "grayscale", "in.png", "-o", "out.png"]
        statuses.add(subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=60).returncode)
    assert statuses - {0} == {2}
