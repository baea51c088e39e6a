"""The style task, the studio and its studies, on a real stack and in a real browser, in order."""

import json
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests
from playwright.sync_api import expect, sync_playwright

import toy
import toy_style
from shiyun.text.forms import lines_of
from stack import eventually, new_user, runs_of

MARKUP = "<img src=x onerror=alert(1)>"

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def user(tmp_path_factory, bert_folder):
    with new_user(tmp_path_factory.mktemp("user")) as user:
        user.run("shiyun", "up", "--port", user.port)
        user.style = toy.arguments(toy_style.settings(user.folder, bert_folder))
        yield user


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        found = os.environ.get("CHROMIUM") or shutil.which("chromium")
        yield playwright.chromium.launch(executable_path=found)


@pytest.fixture
def page(browser, user):
    """A phone. Any error in the page, or any request beyond our service, fails the test."""
    context = browser.new_context(
        viewport={"width": 375, "height": 700}, locale="en-GB", permissions=["clipboard-read"]
    )
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.route(lambda url: not url.startswith(user.url), lambda r: (faults.append(r), r.abort()))
    yield page
    assert not faults and page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    context.close()


def compose(user, **body):
    return requests.post(f"{user.url}/v1/poems", json=body, timeout=120)


def study(user, name, *arguments):
    made = json.loads(user.run("shiyun", "study", "create", name, *arguments, "--json"))
    return [row["link"] for row in made["raters"]]


def test_with_no_model_the_page_says_how_to_make_one(user, page):
    page.goto(user.url)
    page.get_by_role("tab", name="Free verse").click()
    page.get_by_role("button", name="Compose").click()
    expect(page.get_by_role("alert")).to_contain_text("shiyun train style")


def test_the_beta_sweep_shares_its_stages_and_is_served(user):
    log = user.run("ray", "job", "submit", "experiments/sweep_beta.py", *user.style)
    assert "style@1 is the champion" in log and "pairs: automatic" in log
    store = user.store()
    runs = {run.info.run_name: run for run in runs_of(store, "style")}
    trials = ["beta=0.03", "beta=0.1", "beta=0.3", "beta=1.0", "recipe=sft"]
    assert sorted(runs) == [*trials, "stage adapt", "stage pairs", "stage sft", "sweep beta"]
    assert len(runs_of(store, "style")) == 9
    assert {run.info.status for run in runs.values()} == {"FINISHED"}
    assert runs["beta=1.0"].data.metrics.keys() >= {
        "valid/kl",
        "valid/reward_margin",
        "test/imagery_30",
    }
    parent = runs["sweep beta"]
    assert parent.data.tags["winner"] == max(
        trials, key=lambda t: runs[t].data.metrics["valid/style"]
    )
    assert "ranking/figures.svg" in [
        f.path for f in store.list_artifacts(parent.info.run_id, "ranking")
    ]
    eventually(lambda: compose(user).ok)


def test_poems_are_batched_streamed_and_unharmed_by_bad_requests(user):
    good = [{"seed": n, "theme": "love" * (n % 2), "prompt": "月亮，" * (n % 3)} for n in range(6)]
    bad = [{"theme": "war"}, {"prompt": None}, {"model": "style@9"}, {"prompt": "山" * 2**20}]
    with ThreadPoolExecutor(10) as pool:
        replies = list(pool.map(lambda body: compose(user, **body), bad + good))
    assert [reply.status_code for reply in replies] == [422, 422, 404, 413] + [200] * 6
    for body, reply in zip(good, replies[4:], strict=True):
        events = compose(user, **body, stream=True).content.decode().split("\n\n")[:-1]
        *pieces, last = (json.loads(event.removeprefix("data: ")) for event in events)
        assert last == reply.json() and len(pieces) > 1
        assert "".join(piece["delta"] for piece in pieces) == last["poem"]
    assert json.loads(user.run("shiyun", "compose", "--seed", 0, "--json")) == replies[4].json()
    assert "is a style model" in user.post({"text": toy.TEXT, "model": "style"}).json()["detail"]


def test_the_whole_loop_create_vote_train_promote_serve(user, page):
    (link,) = study(user, "loop", "--model", "style", "--count", 3, "--raters", MARKUP)
    page.goto(link)
    expect(page.get_by_text(MARKUP)).to_be_visible()
    page.get_by_label("A", exact=True).check()
    page.get_by_role("button", name="Save").dblclick()
    expect(page.get_by_role("heading", name="2 / 3")).to_be_visible()

    page.reload()
    for number in (2, 3):
        expect(page.get_by_role("heading", name=f"{number} / 3")).to_be_focused()
        for key in ("Tab", "Space", "Enter"):
            page.keyboard.press(key)
    expect(page.get_by_text("All answered")).to_be_visible()
    page.get_by_role("button", name="1", exact=True).click()
    expect(page.get_by_label("A", exact=True)).to_be_checked()
    page.get_by_label("B", exact=True).check()
    corrected = page.locator(".poem").nth(1).text_content()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("All answered")).to_be_visible()

    trained = user.run("shiyun", "train", "style", *user.style, "preferences=study:loop", "--json")
    run_id = json.loads(trained)["run_id"]
    (stage,) = user.store().list_artifacts(run_id, "stages")
    record = user.store().download_artifacts(run_id, f"{stage.path}/pairs.json", str(user.folder))
    pairs = json.loads(Path(record).read_bytes())["pairs"]
    assert [pair["source"] for pair in pairs] == ["study:loop"] * 3 and pairs[0][
        "chosen"
    ] == corrected
    user.run("shiyun", "models", "promote", "style@2", "--force")
    eventually(lambda: compose(user).json()["model"] == "style@2")

    page.goto(user.url)
    page.get_by_role("tab", name="Quatrain").press("ArrowRight")
    page.locator("#compose [name=rival]").select_option("style@1")
    page.locator("#compose [name=theme]").select_option("love")
    page.locator("#prompt").fill(f"月亮{MARKUP}，")
    page.locator("#prompt").press("Control+Enter")
    expect(page.locator(".model")).to_contain_text(["style@2", "style@1"])
    expect(page.locator(".poem").first).to_contain_text(f"月亮{MARKUP}，")


def test_writing_a_quatrain(user, page):
    user.run("shiyun", "train", "quatrain", *user.arguments(**toy.TRAINED))
    eventually(lambda: user.serves("quatrain@1"))
    text = toy.pairs(2, seed=4)[1].vernacular + MARKUP
    written = user.post({"text": text, "explain": True}).json()
    page.goto(user.url)
    page.get_by_label("A paragraph").fill(text)
    page.get_by_role("button", name="Write").click()
    lines = page.locator(".line")
    expect(lines).to_have_text(lines_of(written["poem"]))
    expect(page.locator(".line .rhyme")).to_have_count(len(written["rhyming_lines"]))
    expect(page.locator(".line .oblique")).to_have_count("".join(written["tones"]).count("仄"))
    expect(page.locator(".advice")).to_contain_text("could not be used: img")

    lines.nth(1).hover()
    assert (
        set(page.locator("mark").all_text_contents())
        == set(written["explanation"]["lines"][1]["words"])
        != set()
    )
    page.get_by_role("button", name="Copy").click()
    assert page.evaluate("navigator.clipboard.readText()") == written["poem"]
    lines.nth(1).press("Enter")
    page.get_by_role("button", name="Rewrite").click()
    expect(lines).not_to_have_text(lines_of(written["poem"]))
    expect(lines.nth(1)).to_have_text(lines_of(written["poem"])[1])
    expect(lines.nth(1)).to_have_attribute("aria-pressed", "true")
    page.get_by_role("button", name="中文").click()
    expect(page.get_by_role("button", name="重写其余")).to_be_visible()


def test_rating_and_guessing_reach_the_report_and_the_models_run(user, page):
    poets = toy_style.write_rows(user.folder / "poets.jsonl", [{"poem": f"月亮{MARKUP}升起来"}])
    systems = ("--model", "style@1", "--human", poets, "--raters", 1)
    page.goto(study(user, "guess", "--design", "turing", *systems)[0])
    expect(page.locator(".poem")).to_have_count(2)
    page.get_by_label("A", exact=True).check()
    page.get_by_label("I knew this poem").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("All answered")).to_be_visible()
    tables = json.loads(user.run("shiyun", "study", "report", "guess", "--json"))["tables"]
    assert tables["systems"]["rows"]["style@1"]["known"] == 1

    page.goto(study(user, "评分", "--design", "style", *systems)[0])
    for number in (1, 2):
        expect(page.get_by_role("heading", name=f"{number} / 2")).to_be_visible()
        score = 4 if "<img src=x" in page.locator(".poem").text_content() else 3
        for radio in page.locator(f"[value='{score}'][type=radio]").all():
            radio.check()
        page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("All answered")).to_be_visible()
    tables = json.loads(user.run("shiyun", "study", "report", "评分", "--json"))["tables"]
    assert tables["share_of_human"]["rows"]["style@1"]["human_likeness"] == 75
    judged = user.store().get_run(user.store().get_model_version("style", 1).run_id)
    assert judged.data.metrics["study/评分/depth"] == 3


def test_from_elsewhere_only_a_raters_link_or_the_token_opens_anything(user):
    (link,) = study(user, "far", "--model", "style", "--count", 1, "--raters", 1)
    token = user.run("shiyun", "token").strip()
    for headers in ({"Host": "poems.example"}, {"X-Forwarded-For": "192.0.2.1"}):

        def status(url, headers=headers, **more):
            return requests.get(url, headers=headers, **more).status_code

        assert [status(url) for url in (link, f"{link}/work", f"{user.url}/page/rate.js")] == [
            200
        ] * 3
        for path in ("", "healthz", "v1/models", "docs", "openapi.json"):
            assert status(f"{user.url}/{path}") == 401
            assert status(f"{user.url}/{path}", auth=("me", link.rpartition("/")[2])) == 401
            assert status(f"{user.url}/{path}", auth=("me", token)) == 200
        assert status(f"{user.url}/healthz", headers | {"Authorization": f"Bearer {token}"}) == 200
        assert status(f"{link}x/work") == 404
    logs = (file for file in Path(user.environment["RAY_TMPDIR"]).rglob("*") if file.is_file())
    assert not any(link.rpartition("/")[2].encode() in file.read_bytes() for file in logs)


def test_the_comparison_is_reported_and_ready_for_a_study(user):
    out = user.folder / "report"
    script = "experiments/compare_style.py"
    user.run(sys.executable, script, *user.style, "name=pair", "sampling.poems=8", "--out", out)
    assert "DPO − SFT on `style`" in (out / "report.md").read_text("utf-8")
    assert len(list(out.glob("*.svg"))) == 3
    files = [f"--poems={file}" for file in out.glob("poems/*")]
    assert len(files) == 5 and study(user, "ready", "--design", "style", *files)


def test_thirty_raters_at_once_and_a_killed_server_lose_nothing(user):
    links = study(user, "crowd", "--model", "style", "--count", 10, "--raters", 30)
    acknowledged = set()

    def rate(link):
        for position in range(10):
            reply = requests.put(f"{link}/answers/{position}", json={"choice": "b"}, timeout=60)
            assert reply.status_code == 204
            acknowledged.add((link, position))

    with ThreadPoolExecutor(30) as pool:
        list(pool.map(rate, links))
    (replica,) = user.titled("ServeReplica")
    replica.kill()
    eventually(lambda: requests.get(f"{links[0]}/work", timeout=120).ok)
    answers = [
        q["answer"] for link in links for q in requests.get(f"{link}/work").json()["questions"]
    ]
    assert len(acknowledged) == 300 and [answer["choice"] for answer in answers] == ["b"] * 300
