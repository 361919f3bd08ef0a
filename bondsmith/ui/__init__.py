"""The dashboard: a read-only web page over every Feature of a home.

`serving` opens the port and runs `app` on a thread, behind `guard`. The server renders every page: a function in
`pages/` takes its data from `bondsmith.views`, and `rendering` fills a template with it. To add a page, add those two
and a line in `app.PAGES`. The scripts in `static/` only keep a page fresh: they listen to `stream/`, fetch the page
again when it is stale, and patch what differs. `api` serves the JSON, the streams and the logs.
"""
