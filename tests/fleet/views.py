"""A site's problems as (device, code) pairs, from each place that shows them."""

import json
import re

from testbed import fetch, run, wait_for


def report(site, *options):
    done = run("pqiot", "fleet", site.dir, "--json", *options, status=None)
    assert done.stdout, done.stderr
    fleet = json.loads(done.stdout)
    devices = [{"name": "broker", **fleet["broker"]}, *fleet["gateways"]]
    assert done.returncode == any(device["problems"] for device in devices)
    return {device["name"]: device for device in devices}


def in_command(site, *options):
    devices = report(site, *options).items()
    return sorted((name, each["code"]) for name, device in devices for each in device["problems"])


def in_metrics(site):
    text = fetch(f"http://{site.page}/metrics")
    return sorted(re.findall(r'^pqiot_problem{device="(.*?)".*code="(.*?)"', text, re.MULTILINE))


def in_page(site, browser):
    browser.get(f"http://{site.page}/")
    pairs = browser.execute_script(
        """return [...document.querySelectorAll('.problem li b')]
            .map((name) => [name.innerText, name.closest('.problem').dataset.code])"""
    )
    return sorted(map(tuple, pairs))


def wait_for_problems(site, expected):
    try:
        wait_for(lambda: in_command(site) == sorted(expected), 180, backoff=True)
    except TimeoutError:
        assert in_command(site) == sorted(expected), run("pqiot", "fleet", site.dir, status=None)
