"""Wall time of the commands, tools and pages for reviewers' threads and for reviews."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial

from rig import nginx
from rig.lab import BenchError, Lab
from rig.measure import Jobs, timed
from rig.page import fetch
from rig.report import Result
from rig.server import DOMAIN, TUNNEL_HOST, USER, Server

PIN = {"request_id": "0", "author": "Reviewer", "body": "The total is cut off. " * 8, "route": "/cart"}


def threads(lab: Lab, count: int) -> Iterator[Result]:
    server = Server(lab, nginx.origin(lab), "http")
    daemon, site = server.daemon, f"http://{DOMAIN}:{server.port}"
    widget = f"http://{TUNNEL_HOST}:{server.port}/.portzero/threads"
    key = {"X-PZ-Key": server.share_link.rpartition("=")[2]}
    fetch(widget, key, json.dumps({**PIN, "selector": "main > p.total"}))
    _copy_first_thread(server, count - 1)
    listed = json.loads(daemon.run("feedback", "list", "--json"))
    if len(listed["threads"]) + listed["omitted"] != count:
        raise BenchError(f"not all {count} threads are there")
    invitation = lab.run([lab.binary, "cloud", "user", "reset", USER, "--data", server.data]).strip()
    form = {"Content-Type": "application/x-www-form-urlencoded", "Origin": site}
    session = {"Cookie": fetch(invitation, form, "password=long-enough-to-count")[1]}
    if "The total is cut off." not in (page := fetch(f"{site}/threads", session)[0]):
        raise BenchError(f"the page shows no thread: {page}")

    review_url = _upload_review(lab, server, site, file_count=count)
    if f"{count} files" not in fetch(review_url, session)[0]:
        raise BenchError(f"the review's page does not count {count} files")
    thread_ids = iter(range(count, 1, -1))

    jobs: Jobs = {
        "`feedback list`": partial(daemon.run, "feedback", "list"),
        "`feedback show`": partial(daemon.run, "feedback", "show", "PZ-1"),
        "MCP `list_feedback`": partial(daemon.call, "list_feedback"),
        "The page of threads": partial(fetch, f"{site}/threads", session),
        "The widget's list of threads": partial(fetch, widget, key),
        "`feedback delete`": lambda: daemon.run("feedback", "delete", next(thread_ids), "--yes"),
        "`repository owner`": partial(daemon.run, "repository", "owner"),
        "The page of a review with as many files": partial(fetch, review_url, session),
    }
    return timed(lab, jobs, f"{count:,} threads")


def _upload_review(lab: Lab, server: Server, site: str, file_count: int) -> str:
    """Returns the URL of a review that adds 40 lines to each file."""
    hunk = "@@ -0,0 +1,40 @@\n" + "+const total = price * quantity;\n" * 40
    diff = "".join(f"diff --git a/{index}.js b/{index}.js\n{hunk}" for index in range(file_count))
    repository = {"key": "git.test/team/shop", "name": "shop"}
    review = {"repository": repository, "branch": "topic", "commits": [], "diff": diff}
    token = lab.run([lab.binary, "cloud", "user", "add", USER, "--token", "--data", server.data]).strip()
    receipt = fetch(f"{site}/api/reviews", {"Authorization": f"Bearer {token}"}, json.dumps(review))[0]
    return str(json.loads(receipt)["url"])


def _copy_first_thread(server: Server, copies: int) -> None:
    """In the database, because the server limits how fast anyone may comment."""
    same = "tunnel_id, repository_id, status, route, selector, text, viewport, branch, served_commit"
    words = "author, is_member, body, created_at"
    with closing(sqlite3.connect(server.data / "cloud.db")) as database, database:
        database.executemany(
            f"INSERT INTO threads (request_id, {same}) SELECT ?, {same} FROM threads WHERE id = 1",
            ((f"copy-{number}",) for number in range(copies)),
        )
        database.execute(
            f"INSERT INTO comments (thread_id, {words}) SELECT t.id, {words} "
            "FROM threads t, comments c WHERE t.id > 1 AND c.thread_id = 1"
        )
