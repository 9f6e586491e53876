import re

import pytest
from playwright.sync_api import expect

from tests.made_up import random_walk


@pytest.fixture
def app(dashboard):
    dashboard.switch_page("pages/watchlist.py")
    dashboard.query_params.update(lookback="32", horizon="8", watch="A folder")
    return dashboard.run()


def scan(app):
    next(button for button in app.button if button.label.startswith("Scan")).click().run()
    assert not app.exception
    return app.dataframe[0].value


def test_a_folder_is_scanned_on_request_and_a_stale_table_is_withdrawn(app, tmp_path):
    random_walk(100).to_csv(tmp_path / "A.csv")
    (tmp_path / "broken.csv").write_text("")
    app.text_input(key="watch_folder").set_value(str(tmp_path / "absent")).run()
    assert "Could not open" in app.error[0].value
    app.text_input(key="watch_folder").set_value(str(tmp_path)).run()
    assert not app.dataframe
    assert scan(app)["Series"].tolist() == ["A"]
    assert app.dataframe[1].value["Series"].tolist() == ["broken"]

    random_walk(101).to_csv(tmp_path / "A.csv")
    assert not app.run().dataframe
    assert scan(app)["Origin"].tolist() == ["2015-05-21"]
    assert not app.toggle(key="watch_verdict").set_value(True).run().dataframe
    assert scan(app)["Verdict: price"].tolist() == ["no evidence"]


def test_uploads_and_their_table_survive_a_page_switch(app):
    app.query_params["watch"] = "Uploads"
    app.segmented_control(key="watch").set_value("uploads").run()
    files = [(f"{name}.csv", random_walk(60, ord(name)).to_csv().encode(), "text/csv") for name in "AB"]
    app.file_uploader(key="watch_uploads").set_value(files).run()
    assert sorted(scan(app)["Series"]) == ["A", "B"]
    app.switch_page("pages/data.py").run().switch_page("pages/watchlist.py").run()
    assert sorted(app.dataframe[0].value["Series"]) == ["A", "B"]


def test_it_opens_on_the_demos_and_a_click_leads_to_a_forecast_and_its_report(server, tab):
    tab.goto(f"{server}/watchlist?lookback=32&horizon=4")
    conclusion = tab.get_by_text("Forecast 3 of 3 series")
    first = re.search(r"move is \S+ in (.*), whose", conclusion.inner_text())[1]
    tab.get_by_test_id("stDataFrame").click(position={"x": 45, "y": 58}, delay=100)
    expect(tab.locator(".gtitle").first).to_contain_text(f"{first}: forecast from")
    expect(tab.locator(".gtitle-subtitle").first).to_contain_text("32 bars in, 4 out")
    with tab.expect_download() as download:
        tab.get_by_role("button", name="Report").click()
    assert "--lookback 32 --horizon 4" in download.value.path().read_text(encoding="utf-8")
