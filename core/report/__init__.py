"""One offline HTML file on a series, to send to somebody who has installed nothing."""
