"""Draw the diagrams of datasets/questions. A file's name says what it shows: KIND-NUMBER.png."""

import math
import random
from pathlib import Path

import pandas as pd
from PIL import Image, ImageDraw

FOLDER = Path(__file__).parent.parent / "datasets" / "questions"
INK = {"fill": "black", "width": 2}
OUTLINE = {"outline": "black", "width": 2}


def triangle(pen, vary):
    pen.polygon([(vary(25), vary(125)), (vary(175), vary(125)), (vary(100, 55), 20)], **OUTLINE)


def circle(pen, vary):
    x, radius, angle = vary(100), vary(55), vary(0, 180)
    pen.circle((x, 75), radius, **OUTLINE)
    pen.line([(x, 75), (x + radius * math.cos(angle), 75 + radius * math.sin(angle))], **INK)


def quadrilateral(pen, vary):
    top, bottom, lean = vary(35), vary(120), vary(0, 18)
    pen.polygon([(35 + lean, top), (165 + lean, top), (165, bottom), (35, bottom)], **OUTLINE)


def motion(pen, vary):
    pen.line([(25, 10), (25, 130), (190, 130)], **INK)
    pen.line([(25, vary(105, 25)), (vary(85), vary(45, 20)), (vary(170), vary(70, 40))], **INK)


def forces(pen, vary):
    x, half = vary(85), vary(26, 6)
    pen.line([(5, 115), (195, 115)], **INK)
    pen.rectangle([x - half, 115 - 2 * half, x + half, 115], **OUTLINE)
    tip, y = x + half + vary(55), 115 - half
    pen.line([(x + half, y), (tip, y), (tip - 9, y - 6), (tip, y), (tip - 9, y + 6)], **INK)


def circuit(pen, vary):
    top, x = vary(35), vary(100, 25)
    pen.rectangle([25, top, 175, 120], **OUTLINE)
    pen.rectangle([x - 22, top - 8, x + 22, top + 8], fill="white", **OUTLINE)
    pen.line([(96, 120), (104, 120)], fill="white", width=4)
    pen.line([(96, 106), (96, 134)], **INK)
    pen.line([(104, 113), (104, 127)], **INK)


def main():
    kinds = {
        draw.__name__: draw for draw in (triangle, circle, quadrilateral, motion, forces, circuit)
    }
    cells = pd.concat(pd.read_csv(table)["picture"] for table in FOLDER.glob("*.csv")).dropna()
    for path in (FOLDER / name for cell in cells for name in cell.split("|")):
        chance = random.Random(path.name)
        # Line art on a transparent ground, as question banks often hold it.
        picture = Image.new("LA", (200, 150))
        draw = kinds[path.stem.partition("-")[0]]
        draw(ImageDraw.Draw(picture), lambda at, by=10, chance=chance: at + chance.randint(-by, by))
        path.parent.mkdir(exist_ok=True)
        picture.save(path, optimize=True)


if __name__ == "__main__":
    main()
