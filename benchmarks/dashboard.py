"""The real dashboard in Chromium: from a slider move to the new chart, each page's opening, and memory.

python -m benchmarks.dashboard [--file PRICES] [--moves N]
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from playwright.sync_api import Error, Page, sync_playwright

PORT = 8599
PAGES = {
    "Trust": ["Evaluate", "Bias", "Volatility", "Fine-tune"],
    "Lists": ["Watchlist", "Saved runs"],
    "Trading": ["Signals", "Backtest"],
}
_CHART = ".st-key-forecast:not([data-retained]) .infolayer"
_IDLE = '[data-test-script-state="notRunning"]'


def chart_titles(tab: Page) -> str:
    return tab.locator(_CHART).last.text_content() or ""


def move(tab: Page, slider: str, key: str) -> float:
    """Seconds from the key press until the chart's title shows the new setting."""
    tab.wait_for_selector(_IDLE)
    before, handle = chart_titles(tab), tab.get_by_role("slider", name=slider)
    handle.focus()
    start = time.perf_counter()
    tab.keyboard.press(key)
    script = "([chart, before]) => [...document.querySelectorAll(chart)].some(e => e.textContent != before)"
    tab.wait_for_function(script, arg=[_CHART, before])
    return time.perf_counter() - start


def open_page(tab: Page, section: str, title: str) -> float:
    heading = tab.evaluate("document.querySelector('h1')?.innerText")
    tab.get_by_text(section, exact=True).first.click()
    start = time.perf_counter()
    tab.get_by_role("menuitem", name=title).first.click()
    tab.wait_for_function("heading => document.querySelector('h1')?.innerText != heading", arg=heading)
    tab.wait_for_selector(_IDLE)
    return time.perf_counter() - start


def measure(tab: Page, server: psutil.Process, file: Path | None, moves: int) -> None:
    while True:
        try:
            tab.goto(f"http://127.0.0.1:{PORT}")
            break
        except Error:
            time.sleep(0.1)
    chart_titles(tab)
    print(f"start to first chart   {time.time() - server.create_time():5.2f} s")
    if file:
        start = time.perf_counter()
        tab.locator("input[type=file]").set_input_files(file)
        tab.locator(_CHART, has_text=file.name.split(".")[0]).wait_for(state="attached")
        print(f"upload to chart        {time.perf_counter() - start:5.2f} s")
    for slider, key in [
        ("Samples", "ArrowRight"),
        ("Origin", "ArrowLeft"),
        ("Lookback", "ArrowRight"),
        ("Horizon", "ArrowLeft"),
    ]:
        print(f"{slider + ' slider':22} {statistics.median(move(tab, slider, key) for _ in range(5)):5.2f} s")
    print(f"back to a seen value   {move(tab, 'Horizon', 'ArrowRight'):5.2f} s")
    for count in range(1, moves + 1):
        move(tab, "Lookback", "ArrowRight")
        if count % 50 == 0:
            print(
                f"after {count} lookback moves, the server holds {server.memory_info().rss / 2**20:.0f} MB",
                flush=True,
            )
    for visit in "first", "again":
        times = {
            title: open_page(tab, section, title) for section, titles in PAGES.items() for title in titles
        }
        print(f"pages, {visit}:", ", ".join(f"{title} {seconds:.1f} s" for title, seconds in times.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--file", type=Path, help="Upload this in place of the demo series.")
    parser.add_argument(
        "--moves", type=int, default=0, help="Then move the lookback so often, watching memory."
    )
    given = parser.parse_args()
    command = [str(Path(sys.executable).with_name("candlewise")), "--port", str(PORT)]
    with tempfile.TemporaryDirectory() as home, sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            viewport={"width": 1440, "height": 1000}
        )
        tab.set_default_timeout(90_000)
        environment = os.environ | {"CANDLEWISE_HOME": home, "STREAMLIT_SERVER_HEADLESS": "true"}
        with psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL) as server:
            try:
                measure(tab, server, given.file, given.moves)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
