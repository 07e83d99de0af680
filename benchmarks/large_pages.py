"""How long the page takes to write, open, search and scroll for a large run.

    python -m benchmarks.large_pages 2000 20000

Each case has one trial of 8 steps and 3 verdicts, and one in ten fails. Times in the browser are from Playwright's
command to the result being on the page, in headless Chromium.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import monotonic

from playwright.sync_api import Browser, sync_playwright

from tests.support.made_runs import make_run, refund

SIMEVAL = [sys.executable, "-m", "simeval"]
MEDIAN_FRAME = """async (grid) => {
  const frames = [];
  for (let step = 1, last = performance.now(); step <= 100; step++) {
    grid.scrollTop = (grid.scrollHeight * step) / 100;
    await new Promise(requestAnimationFrame);
    frames.push(-last + (last = performance.now()));
  }
  return frames.sort((a, b) => a - b)[50];
}"""


@contextmanager
def timed(label: str) -> Iterator[None]:
    began = monotonic()
    yield
    print(f"  {label:<42}{monotonic() - began:6.2f} s")


def browse(browser: Browser, url: str, cases: int) -> None:
    page = browser.new_page(viewport={"width": 1440, "height": 900})

    def wait_for(selector: str, text: str = "") -> None:
        holds = "([selector, text]) => document.querySelector(selector)?.textContent.includes(text)"
        while not page.evaluate(holds, [selector, text]):
            page.wait_for_timeout(5)

    with timed("open, to the first rows"):
        page.goto(url)
        wait_for(".grid-row")
    print(f"  {'a frame of scrolling, median':<42}{page.locator('.grid').evaluate(MEDIAN_FRAME):6.0f} ms")
    with timed("open a case"):
        page.keyboard.press("End")
        page.keyboard.press("Enter")
        wait_for(".step")
    page.keyboard.press("Escape")
    wait_for(".grid-row")
    for label, number in (("first search of all conversations", cases - 1), ("later search", cases - 2)):
        with timed(label):
            page.get_by_role("searchbox").fill(f"order {100_000 + number}")
            wait_for(".grid-row", f"case_{number}")
    page.close()


def measure(browser: Browser, folder: Path, cases: int) -> None:
    make_run(folder, {f"case_{number}": [refund(number % 10 > 0, 100_000 + number)] for number in range(cases)})
    print(f"{cases:,} cases, as a report")
    with timed("simeval show --html"):
        subprocess.run([*SIMEVAL, "show", "--html", "report.html"], cwd=folder, check=True, capture_output=True)
    print(f"  {'size':<42}{(folder / 'report.html').stat().st_size / 1e6:6.2f} MB")
    browse(browser, (folder / "report.html").as_uri(), cases)

    print(f"{cases:,} cases, in the viewer")
    command = [*SIMEVAL, "view", "latest", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as viewer:
        try:
            with timed("simeval view latest, to its address"):
                url = viewer.stdout.readline().split()[-1]
            browse(browser, url, cases)
        finally:
            viewer.terminate()


if __name__ == "__main__":
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        for size in sys.argv[1:] or ["2000"]:
            with tempfile.TemporaryDirectory() as scratch:
                measure(chromium, Path(scratch), int(size))
