import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import support


def page(*links):
    return 200, {"Content-Type": "text/html"}, "".join(f'<a href="{link}">x</a>' for link in links)


def redirect(target):
    return 302, {"Location": target}, ""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.requests.append(self.path)
        answer = self.server.pages.get(self.path, (404, {}, ""))
        if answer is None:
            self.close_connection = True
            return
        status, headers, body = answer
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body.encode())}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *args):
        pass


class Site(ThreadingHTTPServer):
    request_queue_size = 128


class Crawler(support.ExampleTest):
    def setUp(self):
        self.pages = {}
        self.requests = []
        self.port = self.listen()
        self.site = f"http://127.0.0.1:{self.port}"

    def listen(self):
        """Serves the pages on one more port."""
        server = self.enterContext(Site(("127.0.0.1", 0), Handler))
        server.pages, server.requests = self.pages, self.requests
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        self.addCleanup(server.shutdown)
        return server.server_port

    def crawl(self, *args, status=0):
        """What it prints, sorted, and without the site's name."""
        result = support.run(self.site, *args, text=True)
        self.assertEqual(result.returncode, status, result.stderr)
        return sorted(result.stdout.replace(self.site, "").splitlines())

    def assert_fetches_each_page_once(self):
        lines = sorted(f"{status} {path}" for path, (status, _, _) in self.pages.items())
        self.assertEqual(self.crawl(), lines)
        self.assertCountEqual(self.requests, self.pages)

    def test_links_are_read_as_a_browser_reads_them(self):
        html = {"Content-Type": "TEXT/HTML; charset=utf-8"}
        self.pages |= {
            "/": page("a/b", " /a/b#part ", "#top", "", "?x=1&amp;y=2", f"{self.site}/text"),
            "/?x=1&y=2": page("/", "with space"),
            "/with%20space": page(),
            "/a/b": (200, html, "<A\r\nHREF='../c'><a href=d><!-- <a href=/no> -->"),
            "/a/d": (200, html, "<base href=/base/><a href=e>"),
            "/base/e": redirect("/c"),
            "/c": redirect("/base/e"),
            "/text": (200, {"Content-Type": "text/plain"}, "<a href=/no>"),
        }
        self.assert_fetches_each_page_once()

    def test_neither_a_link_nor_a_redirect_leads_off_the_site(self):
        # All of these reach this test's own server, under a name that is not the site's.
        other_port = self.listen()
        away = [
            f"http://127.0.0.1:{other_port}/away",
            f"//127.0.0.1:{other_port}/away",
            f"http://127.0.0.1:{self.port}@127.0.0.1:{other_port}/away",
            f"http://[::ffff:127.0.0.1]:{self.port}/away",
            f"https://127.0.0.1:{self.port}/away",
            f"ftp://127.0.0.1:{self.port}/away",
        ]
        self.pages |= {f"/{n}": redirect(target) for n, target in enumerate(away)}
        self.pages["/base"] = (200, page()[1], f"<base href={away[0]}><a href=/away>")
        self.pages["/"] = page(*self.pages, *away)
        self.assert_fetches_each_page_once()

    def test_more_links_than_the_queue_holds_do_not_deadlock(self):
        for hub in range(8):
            leaves = [f"/{hub}/{n}" for n in range(160)]
            self.pages |= dict.fromkeys(leaves, page("/")) | {f"/{hub}": page(*leaves)}
        self.pages["/"] = page(*range(8))
        self.assert_fetches_each_page_once()

    def test_broken_pages_are_listed_and_fail_the_crawl(self):
        self.pages |= {"/": page("missing", "hangs-up", "fine"), "/hangs-up": None, "/fine": page()}
        hangs_up, *rest = self.crawl(status=1)
        self.assertRegex(hangs_up, r"^--- /hangs-up \(.+\)")
        self.assertEqual(rest, ["200 /", "200 /fine", "404 /missing"])

    def test_it_stops_at_the_page_limit_and_says_so(self):
        self.pages |= {"/": page(0)} | {f"/{n}": page(n + 1) for n in range(10)}
        self.assert_refused(support.run(self.site, "--max-pages", "3"), "--max-pages")
        self.assertEqual(self.requests, ["/", "/0", "/1"])

    def test_only_a_web_address_is_taken(self):
        self.assert_refused(support.run(f"ftp://127.0.0.1:{self.port}/"), "http://")
        self.assertEqual(self.requests, [])


support.main()
