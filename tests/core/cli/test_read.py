import subprocess
import sys
from pathlib import Path

import pytest

from tests.made_up import random_walk


@pytest.fixture
def file(tmp_path):
    random_walk(5000).to_csv(tmp_path / "prices.csv")
    return tmp_path / "prices.csv"


def test_the_account_goes_to_standard_error(file, candlewise):
    result = candlewise("read", file, "--resample", "1w")
    assert result.out.startswith("timestamp,open,high,low,close,volume\n2015-01-02 00:00:00,")
    assert "Merged 5,000 bars into 1,001 of 1w" in result.err
    assert "Bars: 1,001 weekly" in result.err


def test_a_closed_pipe_leaves_no_traceback(file):
    command = [Path(sys.executable).with_name("candlewise"), "read", file]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline().startswith("timestamp")
        process.stdout.close()
        assert "Error" not in process.stderr.read()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--exchange", "moon"], "no exchange “moon”"),
        (["--column", "close"], "--column takes a role and a column"),
        (["--column", "close=Settle"], "no column “Settle”"),
    ],
)
def test_a_bad_option_is_named(file, options, cause, candlewise):
    result = candlewise("read", file, *options)
    assert result.code == 2
    assert cause in result.err


def test_a_missing_file_is_named(candlewise):
    assert "Could not open nowhere.csv" in candlewise("read", "nowhere.csv").err
