"""Runs under scripts/with_postgres.sh."""

import asyncio
import http.client
import http.server
import itertools
import json
import os
import random
import signal
import socket
import threading
import time
import zlib
from contextlib import closing, suppress
from pathlib import Path

import psycopg2
import support
import websockets

POSTGRES = Path(os.environ["LEAT_POSTGRES"])
TIMEOUT = 0.25

# Some statements outlast the timeout, and some are cancelled just as they finish.
SLOW_DATABASE = f"""
    create or replace function dawdle() returns trigger language plpgsql as $$ begin
        if random() < 0.03 then perform pg_sleep(random() * 2 * {TIMEOUT}); end if;
        return new;
    end $$;
    create trigger dawdle before insert on sales for each row execute function dawdle();
    create constraint trigger at_commit after insert on orders deferrable initially deferred
        for each row execute function dawdle();
"""


def price_of(item, quantity):
    return zlib.crc32(item.encode()) * quantity


def sql(statement):
    with closing(psycopg2.connect("")) as connection, connection, connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchall() if cursor.description else None


def restart_postgres(number):
    process = int((POSTGRES / "data/postmaster.pid").read_text().split()[0])
    os.kill(process, number)

    def is_back():
        with suppress(psycopg2.Error):
            return not Path(f"/proc/{process}").exists() and sql("select 1")

    support.wait_until(is_back)


class Pricing(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        order = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.request_ids.append(self.headers["X-Request-Id"])
        status = {"unknown": 404, "cursed": 500}.get(order["item"], 200)
        if self.server.dice.random() < self.server.trouble:
            time.sleep(self.server.dice.uniform(0, 2 * TIMEOUT))
            status = self.server.dice.choice([200, 200, 500, 503])
        cents = {"fraction": 1.5, "huge": 2**63}.get(order["item"], price_of(**order))
        body = json.dumps({"cents": cents}).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


class PricingServer(http.server.ThreadingHTTPServer):
    request_queue_size = socket.SOMAXCONN

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Pricing)
        self.dice, self.trouble, self.request_ids = random.Random(1), 0, []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, *args):
        """A call that has timed out is gone before its answer."""


def ask(server, method, path, body=None, **headers):
    connection = http.client.HTTPConnection(server.host, server.port, timeout=support.PATIENCE)
    with closing(connection):
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        return response.status, response.read()


def order(server, item, quantity=1, **headers):
    body = json.dumps({"item": item, "quantity": quantity})
    return ask(server, "POST", "/orders", body, **headers)


class Orders(support.ServerPromises, support.ExampleTest):
    def setUp(self):
        sql("drop table if exists orders, sales")
        self.pricing = self.enterContext(PricingServer())
        self.addCleanup(self.pricing.shutdown)
        self.required_args = ("--pricing", f"http://127.0.0.1:{self.pricing.server_port}/")

    def serve(self, timeout=support.PATIENCE, **options):
        args = ("--threads", "2", "--grace", "1000", "--timeout", str(timeout))
        return self.start(*self.required_args, *args, **options)

    def test_an_order_is_priced_stored_announced_and_counted(self):
        item = "thé'); drop table orders; --"
        expected = {"id": 1, "item": item, "quantity": 3, "cents": price_of(item, 3)}

        async def watch():
            async with websockets.connect(f"ws://{server.host}:{server.port}/live") as live:
                # More than a socket holds unreceived. The pong shows that the session has read it.
                for _ in range(100):
                    await live.send("heartbeat " * 1000)
                await asyncio.wait_for(await live.ping(), 30)
                status, body = order(server, item, 3)
                self.assertEqual((status, json.loads(body)), (201, expected))
                self.assertEqual(json.loads(await live.recv()), expected)
                metrics = ask(server, "GET", "/metrics")[1].decode()
                self.assertIn('route="/orders",status="201"} 1', metrics)
                self.assertIn('leat_stage_accepted_total{stage="pricing"} 1', metrics)
                await asyncio.to_thread(server.stop)
            self.assertEqual(live.close_code, 1001)

        server = self.serve()
        asyncio.run(watch())
        self.assertEqual(sql("select * from orders"), [tuple(expected.values())])

    def test_nothing_is_stored_without_a_sound_order_and_a_sound_price(self):
        server = self.serve()
        for body in (b"", b"[]", b"{}", b'{"item": "tea"}', b'{"item": "\xff"}', b"[" * 1024):
            self.assertEqual(ask(server, "POST", "/orders", body)[0], 400, body)
        for quantity in (0, -1, 1.5, "1", 1001, 2**32 + 1, 2**64 - 1):
            self.assertEqual(order(server, "tea", quantity)[0], 400, quantity)
        self.assertEqual(order(server, "a\0b")[0], 400)
        self.assertEqual(order(server, "x" * 2000)[0], 413)
        self.assertEqual(order(server, "unknown")[0], 422)
        for item in ("fraction", "huge"):
            self.assertEqual(order(server, item)[0], 503)
        self.assertEqual(sql("select * from orders"), [])

    def test_a_bad_url_or_database_is_refused_before_it_listens(self):
        self.assert_refused(support.run("--port", "0", "--pricing", "no url"), "URL")
        absent = ("--database", "dbname=absent")
        self.assert_refused(support.run("--port", "0", *self.required_args, *absent), "absent")

    def test_the_request_id_is_in_each_log_line_and_each_call_for_a_price(self):
        server = self.serve(env=os.environ | {"LEAT_LOG": "info"})
        self.assertEqual(order(server, "cursed", **{"X-Request-Id": "r7"})[0], 503)
        server.stop()
        self.assertEqual(self.pricing.request_ids, ["r7"] * 3)
        self.assertRegex(server.log(), r"warning: r7 an order failed: .*500")
        self.assertRegex(server.log(), r"info: r7 \S+ POST /orders 503")

    def test_each_201_has_one_row_with_its_price_through_timeouts_restarts_and_a_stop(self):
        server = self.serve(TIMEOUT)
        sql(SLOW_DATABASE)
        self.pricing.trouble = 0.05
        numbers, answers = itertools.count(), {}

        def keep_ordering():
            while server.process.returncode is None:
                number = next(numbers)
                # No two orders are alike, and some contend for a row of sales.
                key = (f"item {number // 4}", 1 + number % 4)
                try:
                    answers[key] = order(server, *key)
                except (OSError, http.client.HTTPException):
                    answers[key] = ("no answer", b"")
                if answers[key][0] != 201:
                    time.sleep(0.02)

        def count(status):
            return sum(answer[0] == status for answer in list(answers.values()))

        def await_more_orders():
            goal = count(201) + 80
            support.wait_until(lambda: count(201) >= goal)

        clients = [threading.Thread(target=keep_ordering, daemon=True) for _ in range(8)]
        for client in clients:
            client.start()
        await_more_orders()
        # A fast shutdown, and then one that is like a crash.
        for number in (signal.SIGINT, signal.SIGQUIT):
            restart_postgres(number)
            await_more_orders()
        server.stop()
        for client in clients:
            client.join()

        rows = sql("select item, quantity, id, cents from orders")
        stored = {row[:2]: row[2:] for row in rows}
        self.assertEqual(len(stored), len(rows))
        self.assertGreater(count(503), 0)
        for key, (status, body) in answers.items():
            if status == 201:
                told = json.loads(body)
                self.assertEqual(stored.get(key), (told["id"], price_of(*key)))
                self.assertEqual((told["item"], told["quantity"]), key)
                self.assertEqual(told["cents"], price_of(*key))
            elif status != 500:
                self.assertIn(status, (503, "no answer"))
                self.assertNotIn(key, stored)
        self.assertLessEqual(count(500), 2 * len(clients))
        totals = sql("select item, sum(cents) from orders group by item order by item")
        self.assertEqual(sql("select item, cents from sales order by item"), totals)


support.main()
