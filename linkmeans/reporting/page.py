"""The parts of a self-contained HTML page. Every text is escaped, and nothing is fetched."""

import base64
import io
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from html import escape
from pathlib import Path
from typing import Any

from linkmeans.data.files import atomic

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1f2633; background: #fff;
       max-width: 56rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h1 { font-size: 1.6rem }
h2 { font-size: 1.15rem; margin: 2.2rem 0 .3rem; padding-top: 1rem; border-top: 1px solid #dde1e8 }
p { color: #4c566a; margin: .3rem 0 .7rem }
h3 { font-size: 1.05rem; margin: 0 0 .4rem }
h3 span, li span { display: inline-block; font-weight: 400; font-size: .9rem; color: #4c566a }
dl { display: grid; grid-template-columns: fit-content(38%) minmax(0, 1fr); gap: .2rem 1.5rem }
dt { color: #4c566a }
dd { margin: 0; font-weight: 600; white-space: pre-line }
img { width: 100% }
summary { cursor: pointer; color: #1f5fa8; margin: .8rem 0 }
.warning { color: inherit; background: #fff6e0; border-left: 4px solid #e0a100;
           padding: .5rem .8rem }
.cards { display: grid; gap: .8rem;
         grid-template-columns: repeat(auto-fill, minmax(min(22rem, 100%), 1fr)) }
.card { border: 1px solid #dde1e8; border-left-width: 6px; border-radius: 4px; padding: .7rem .9rem;
        break-inside: avoid }
.card ul { margin: 0; padding-left: 1.1rem }
.card dl { margin: .6rem 0 0; font-size: .9rem; column-gap: 1rem }
.card dd { font-weight: 400 }
.scroll { overflow-x: auto; margin-bottom: 1rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: .93rem }
th, td { padding: .25rem .7rem; text-align: left; border-bottom: 1px solid #e8ebf0;
         white-space: pre; vertical-align: top; print-color-adjust: exact }
th { white-space: pre-wrap; vertical-align: bottom }
.number { text-align: right }
.long { white-space: pre-wrap; overflow-wrap: anywhere; min-width: 8rem }
@media (max-width: 40rem) {
  table { font-size: .75rem }
  th, td { padding: .2rem .3rem }
  .long { min-width: 5rem }
}
"""
_NUMBER = re.compile(r"[-+–#\d.,e%: ]*")  # or a date
_LONGEST_UNWRAPPED = 14  # characters; a column with a longer text may take several lines
_FIGURE_WIDTH = 8  # inches


class Shaded(str):
    """The text of a table's cell, with a background colour."""

    colour: str

    def __new__(cls, text: str, colour: str) -> "Shaded":
        cell = super().__new__(cls, text)
        cell.colour = colour
        return cell


def paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def warning(text: str) -> str:
    return f'<p class="warning">{escape(text)}</p>'


def points(items: Iterable[tuple[str, str]]) -> str:
    """A list of claims, each with its evidence in smaller type."""
    entries = (f"<li>{escape(claim)} <span>({escape(why)})</span></li>" for claim, why in items)
    return f"<ul>{''.join(entries)}</ul>"


def card(title: str, subtitle: str, colour: str, *parts: str) -> str:
    heading = f"<h3>{escape(title)} <span>{escape(subtitle)}</span></h3>"
    opening = f'<div class="card" style="border-left-color: {escape(colour)}">'
    return "\n".join([opening, heading, *parts, "</div>"])


def cards(parts: Iterable[str]) -> str:
    """As many side by side as the window has room for."""
    return "\n".join(['<div class="cards">', *parts, "</div>"])


def folded(title: str, *parts: str) -> str:
    """Parts that a click on the ``title`` unfolds."""
    return "\n".join([f"<details><summary>{escape(title)}</summary>", *parts, "</details>"])


def section(title: str, *parts: str) -> str:
    return "\n".join([f"<h2>{escape(title)}</h2>", *parts])


def definitions(items: Iterable[tuple[str, str]]) -> str:
    entries = (f"<dt>{escape(term)}</dt><dd>{escape(text)}</dd>" for term, text in items)
    return f"<dl>{''.join(entries)}</dl>"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A table without its empty columns."""
    columns = [at for at in range(len(header)) if any(row[at] for row in rows)]
    kinds = {at: _kind_of_column([row[at] for row in rows]) for at in columns}

    def line(tag: str, cells: Sequence[str]) -> str:
        return f"<tr>{''.join(_cell(tag, cells[at], kinds[at]) for at in columns)}</tr>"

    lines = "\n".join([line("th", header), *(line("td", row) for row in rows)])
    return f'<div class="scroll"><table>\n{lines}\n</table></div>'


def _kind_of_column(cells: Sequence[str]) -> str:
    """The class of its cells in the style sheet."""
    is_long = max(map(len, cells)) > _LONGEST_UNWRAPPED
    is_list = any(", " in cell for cell in cells)
    if all(map(_NUMBER.fullmatch, cells)) and not is_list:
        return "number"
    return "long" if is_long else "short"


def _cell(tag: str, text: str, kind: str) -> str:
    style = f' style="background: {escape(text.colour)}"' if isinstance(text, Shaded) else ""
    return f'<{tag} class="{kind}"{style}>{escape(text)}</{tag}>'


def figure(draw: Callable[..., Any], description: str, height: float) -> str:
    """The picture that ``draw(ax=...)`` makes, as an embedded SVG image."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    drawing = io.BytesIO()
    with rc_context({"svg.fonttype": "none", "text.usetex": False}), warnings.catch_warnings():
        # The browser sets the text, with fonts of its own.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        canvas = Figure((_FIGURE_WIDTH, height), layout="constrained")
        draw(ax=canvas.add_subplot())
        canvas.savefig(drawing, format="svg", dpi=150, metadata={"Date": None})
    return image(drawing.getvalue(), "svg+xml", description)


def image(data: bytes, kind: str, description: str) -> str:
    """An embedded image of the ``kind`` "png" or "svg+xml"."""
    encoded = base64.b64encode(data).decode()
    source = f"data:image/{kind};base64,{encoded}"
    return f'<img alt="{escape(description)}" src="{source}">'


def write_page(path: str | Path, title: str, parts: Iterable[str]) -> None:
    """Write the page atomically."""
    lines = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f"<title>{escape(title)}</title>\n<style>{_STYLE}</style>\n<h1>{escape(title)}</h1>",
        *parts,
        "</html>\n",
    ]
    with atomic(path) as scratch:
        scratch.write_text("\n".join(lines), encoding="utf-8", errors="replace")
