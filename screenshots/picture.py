"""A terminal's screen as a PNG. It needs the DejaVu Sans Mono font (Debian: fonts-dejavu-core)."""

from PIL import Image, ImageDraw, ImageFont

SIZE, CELL_WIDTH, CELL_HEIGHT, MARGIN = 20, 12, 23, 14
# The sixteen colours, by pyte's names, as a common dark terminal has them.
ANSI = {
    "black": "000000", "red": "e06c75", "green": "98c379", "brown": "e5c07b", "blue": "61afef",
    "magenta": "c678dd", "cyan": "56b6c2", "white": "d0d0d0", "brightblack": "7f848e", "brightred": "ff8b94",
    "brightgreen": "b5e890", "brightbrown": "ffd68a", "brightblue": "80c4ff", "brightmagenta": "e0a0f0",
    "brightcyan": "7adbe6", "brightwhite": "ffffff",
}  # fmt: skip


def colours(cell):
    front, back = ANSI.get(cell.fg, cell.fg), ANSI.get(cell.bg, cell.bg)
    front, back = "#" + front.replace("default", "d0d0d0"), "#" + back.replace("default", "101010")
    return (back, front) if cell.reverse else (front, back)


def picture_of(screen):
    fonts = [ImageFont.truetype(f"DejaVuSansMono{weight}.ttf", SIZE) for weight in ("", "-Bold")]
    size = (screen.columns * CELL_WIDTH + 2 * MARGIN, screen.lines * CELL_HEIGHT + 2 * MARGIN)
    image = Image.new("RGB", size, colours(screen.buffer[screen.lines - 1][screen.columns - 1])[1])
    draw = ImageDraw.Draw(image)
    cells = [
        (MARGIN + x * CELL_WIDTH, MARGIN + y * CELL_HEIGHT, screen.buffer[y][x])
        for y in range(screen.lines)
        for x in range(screen.columns)
    ]
    for left, top, cell in cells:
        draw.rectangle((left, top, left + CELL_WIDTH - 1, top + CELL_HEIGHT - 1), fill=colours(cell)[1])
    for left, top, cell in cells:
        draw.text((left, top), cell.data, font=fonts[cell.bold], fill=colours(cell)[0])
        if cell.underscore:
            draw.line((left, top + CELL_HEIGHT - 2, left + CELL_WIDTH, top + CELL_HEIGHT - 2), fill=colours(cell)[0])
    return image


def save_picture(screen, path):
    picture_of(screen).save(path, optimize=True)


class Recording:
    """An animated GIF. Each frame is the real screen, shown for as long as a reader needs."""

    def __init__(self, screen):
        self._screen = screen
        self._frames = []
        self._milliseconds = []

    def add(self, seconds):
        self._frames.append(
            picture_of(self._screen).quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
        )
        self._milliseconds.append(round(seconds * 1000))

    def save(self, path):
        first, *rest = self._frames
        first.save(path, save_all=True, append_images=rest, duration=self._milliseconds, loop=0, optimize=True)
