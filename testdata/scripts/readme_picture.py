"""Writes docs/run.svg from a real run of the default model: python readme_picture.py

The verbatim on the PATH is used. The picture's <desc> holds its text, which a test replays.
"""

import contextlib
import html
import os
import pty
import subprocess
import tempfile
from pathlib import Path

from rich.console import Console
from rich.text import Text

COMMANDS = [
    'verbatim generate --logprobs --top-logprobs 3 "What is the capital of France?"',
    'verbatim generate --temperature 0.8 -n 16 -o golden.jsonl "Write a haiku."',
    "verbatim verify --threads 1 golden.jsonl",
]

# Rich's own template loads a font from the web.
TEMPLATE = """\
<svg viewBox="0 0 {width} {height}" width="{width}" role="img" xml:space="preserve" xmlns="http://www.w3.org/2000/svg">
<desc>TRANSCRIPT</desc>
<style>
.{unique_id}-matrix {{ font: {char_height}px "DejaVu Sans Mono", Menlo, Consolas, monospace; }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})" class="{unique_id}-matrix">{matrix}</g>
</svg>
"""


def on_terminal(command: str, folder: str) -> str:
    """Returns what the command prints to a terminal on its stdout."""
    screen, terminal = pty.openpty()
    environment = os.environ | {"VERBATIM_MODEL": "", "NO_COLOR": "", "TERM": "xterm"}
    process = subprocess.Popen(command, shell=True, cwd=folder, env=environment, stdout=terminal)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):  # Linux ends a terminal with an error
        while chunk := os.read(screen, 4096):
            shown += chunk
    if process.wait():
        raise SystemExit(f"failed: {command}")
    return shown.decode().replace("\r\n", "\n")


def main() -> None:
    session = Text()
    with tempfile.TemporaryDirectory() as folder:
        for command in COMMANDS:
            session.append(f"$ {command}\n", style="bold")
            session.append(Text.from_ansi(on_terminal(command, folder)))
    session.rstrip()
    console = Console(record=True, width=max(map(len, session.plain.splitlines())))
    console.print(session)
    picture = console.export_svg(title="", code_format=TEMPLATE, unique_id="run")
    path = Path(__file__).parents[2] / "docs" / "run.svg"
    path.write_text(picture.replace("TRANSCRIPT", html.escape(session.plain, quote=False)))


if __name__ == "__main__":
    main()
