import io
from pathlib import Path

import pandas as pd
from playwright.sync_api import expect

from tests.made_up import random_walk


def download(tab, label):
    with tab.expect_download() as started:
        tab.get_by_role("button", name=label, exact=True).first.click()
    return Path(started.value.path()).read_bytes()


def wait_until_idle(tab):
    expect(tab.locator('[data-test-script-state="notRunning"]')).to_be_attached()


def test_upload_slide_export_and_open_a_window(server, tab, candlewise, tmp_path):
    file, elsewhere = tmp_path / "mine.csv", []
    random_walk(260).to_csv(file)
    tab.on(
        "request",
        lambda request: request.url.startswith((server, "blob:", "data:")) or elsewhere.append(request.url),
    )
    tab.goto(f"{server}/?horizon=6&lookback=64")
    chart = tab.locator(".st-key-forecast:not([data-retained])")
    expect(chart).to_contain_text("S&P 500")

    tab.locator("input[type=file]").set_input_files(file)
    expect(chart).to_contain_text("mine")
    tab.get_by_role("slider", name="Lookback").press("ArrowRight")
    expect(chart).to_contain_text("65 bars in")
    wait_until_idle(tab)
    assert "lookback=65" in tab.url

    assert download(tab, "PNG").startswith(b"\x89PNG")
    assert b"65 bars in" in download(tab, "SVG") and b"65 bars in" in download(tab, "HTML")
    printed = candlewise("forecast", file, "--lookback", 65, "--horizon", 6).out
    pd.testing.assert_frame_equal(
        pd.read_csv(io.BytesIO(download(tab, "Numbers (CSV)"))), pd.read_csv(io.StringIO(printed))
    )

    tab.get_by_role("link", name="Can this forecast be trusted?").click()
    first_window = tab.locator(".st-key-window_errors .scatterlayer .trace").last.locator(".point").first
    expect(first_window).to_be_attached()
    wait_until_idle(tab)
    first_window.hover(force=True)
    first_window.click(force=True)
    expect(chart).to_contain_text("mine: forecast from 2015-04-06")
    expect(chart).to_contain_text("65 bars in")
    assert "origin=-192" in tab.url and "horizon=6" in tab.url
    assert elsewhere == []


def test_a_links_settings_survive_the_first_page_switch(server, tab):
    tab.goto(f"{server}/compare?lookback=40&horizon=6&samples=8")
    expect(tab.locator(".st-key-comparison")).to_contain_text("40 bars in")
    tab.get_by_role("link", name="Forecast").first.click()
    expect(tab.locator(".st-key-forecast")).to_contain_text("40 bars in, 6 out")
    tab.reload()
    expect(tab.locator(".st-key-forecast")).to_contain_text("40 bars in, 6 out")
