"""Reading a served figure back into data units, from its ticks and shapes alone."""

import re
from xml.etree import ElementTree

import numpy as np


def parse_numbers(text):
    return np.array([float(n) for n in re.findall(r"-?\d+\.?\d*(?:e[-+]?\d+)?", text)])


class ParsedSvg:
    def __init__(self, response):
        assert response.status_code == 200, response.text
        assert response.headers["content-type"].startswith("image/svg+xml")
        self.size = len(response.content)
        self.root = ElementTree.fromstring(response.content)
        assert self.root.tag == "{http://www.w3.org/2000/svg}svg"
        self.caption = self.root.findtext("{*}desc")
        self.texts = [text.text for text in self.root.findall(".//{*}text")]

    def find_by_class(self, css):
        """Elements of this class, leaving out the legend's samples."""
        legend = {
            part for key in self.root.findall("*[@class='key']") for part in list(key.iter())[1:]
        }
        actual = (
            e for e in self.root.iter() if set(css.split()) <= set(e.get("class", "").split())
        )
        return [element for element in actual if element not in legend]

    def fit_scales(self):
        """For x and y, the slope and intercept from pixels to the values that the ticks print."""
        ticks = self.find_by_class("tick")
        lowest = max(float(tick.get("y")) for tick in ticks)
        x_ticks, y_ticks = [], []
        for tick in ticks:
            x, y, width = (float(tick.get(name)) for name in ("x", "y", "textLength"))
            value = float(tick.text.replace("−", "-").replace(",", ""))
            (x_ticks if y == lowest else y_ticks).append(
                (x + width / 2 if y == lowest else y - 4, value)
            )
        return np.array([np.polyfit(*np.transpose(pairs), 1) for pairs in (x_ticks, y_ticks)])

    def to_data(self, pixels):
        slopes, intercepts = self.fit_scales().T
        return np.reshape(pixels, (-1, 2)) * slopes + intercepts

    def get_marks(self):
        """By row key: the link's element, and its position."""
        links = [link for group in self.find_by_class("marks") for link in group]
        positions = self.to_data([[float(link[1].get(axis)) for axis in "xy"] for link in links])
        keys = [int(re.search(r"/row/(\d+)", link.get("href"))[1]) for link in links]
        return dict(zip(keys, zip(links, positions, strict=True), strict=True))

    def get_lines(self, css):
        """By the first line of its tooltip: a straight line's two ends."""
        return {
            path[0].text.split("\n")[0]: self.to_data(parse_numbers(path.get("d")))
            for path in self.find_by_class(css)
        }

    def get_labels(self):
        return [text.text for text in self.find_by_class("label")]

    def get_density_cells(self):
        """The centre of each cell of the density, and its opacity."""
        (layer,) = self.find_by_class("cells")
        width, _b, _c, height, left, top = parse_numbers(layer.get("transform"))
        pixels, opacities = [], []
        for path in layer:
            x = y = 0
            for dx, dy, length in parse_numbers(path.get("d")).reshape(-1, 3).astype(int):
                x, y = x + dx + length, y + dy
                pixels += [
                    (left + (index + 0.5) * width, top + y * height)
                    for index in range(x - length, x)
                ]
                opacities += [float(path.get("stroke-opacity"))] * length
        return self.to_data(pixels), np.array(opacities), abs(width * self.fit_scales()[0, 0])
