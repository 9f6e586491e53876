import json

from tests.made_up import random_walk


def test_findings_as_json_and_as_text_leave_the_file_alone(tmp_path, candlewise):
    bars, file = random_walk(50), tmp_path / "prices.csv"
    bars.loc["2015-01-20", "close"] = None
    bars.to_csv(file)
    before = file.read_bytes()

    [finding] = json.loads(candlewise("audit", file, "--json").out)["findings"]
    assert (finding["kind"], finding["timestamp"], finding["close"]) == (
        "missing_value",
        "2015-01-20 00:00:00",
        None,
    )
    assert "Missing value (1)\n  2015-01-20" in candlewise("audit", file, "--repair").out
    assert file.read_bytes() == before
