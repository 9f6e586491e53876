import pytest


def upload(app, content, name="prices.csv"):
    app.file_uploader(key="upload").set_value((name, content.encode(), "text/csv")).run()
    assert not app.exception
    return app


def click(app, label):
    next(button for button in app.button if button.label.replace("\\", "") == label).click().run()
    assert not app.exception


def text(app):
    return " ".join(each.value for each in (*app.markdown, *app.caption)).replace("\\", "")


@pytest.fixture
def app(dashboard):
    return dashboard.run().switch_page("pages/data.py").run()


def test_it_opens_on_a_demo_and_offers_the_others(app):
    assert "found nothing wrong" in app.success[0].value
    assert "5,031 daily bars" in text(app)
    app.selectbox(key="series").set_value("intraday").run()
    app.selectbox(key="read_resample").set_value("1h").run()
    assert "Merged 3,120 bars into 280 of 1h" in text(app)
    app.selectbox(key="series").set_value("nasdaq").run()
    assert "Merged" not in text(app)
