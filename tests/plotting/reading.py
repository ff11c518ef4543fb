"""What a plot shows."""

import io
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np


def points(line):
    return np.asarray(line.get_xdata()).tolist(), np.asarray(line.get_ydata()).tolist()


def legend(ax):
    return [label.get_text() for label in ax.get_legend().get_texts()]


def drawn_texts(ax):
    """Every piece of text, as it is drawn. Mathematics comes in pieces, and has none."""
    drawing = io.BytesIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(drawing, format="svg")
    image = ElementTree.fromstring(drawing.getvalue())
    return [text.text or "" for text in image.iterfind(".//{*}text")]


def visible_labels(ax):
    ax.figure.draw_without_rendering()
    low, high = ax.get_xlim()
    return [t for t in ax.get_xticklabels() if low <= t.get_position()[0] <= high]
