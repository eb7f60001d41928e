import asyncio
import re
import sqlite3
from collections import Counter

import httpx
import pytest
from fastapi.testclient import TestClient

from biasnews.errors import UserError
from biasnews.study.answers import Answers
from biasnews.study.app import study_app
from biasnews.study.design import Design

CONSENT = {"consent": "yes", "native": "yes", "degree": "yes"}


def next_form(page, pick=0):
    """What a script would send from this page; None at the end."""
    if 'name="consent"' in page:
        return CONSENT
    if 'name="primed"' in page:
        return {"primed": "yes"}
    if position := re.search(r'name="position" value="(\d+)"', page):
        options = re.findall(r'name="answer" value="(\w+)"', page)
        return {"position": position[1], "answer": options[pick % len(options)]}
    assert "completion code" in page
    return None


def begin(app, address="/", **answers):
    client = TestClient(app)
    client.get(address)
    return client, client.post(address, data=CONSENT | answers)


@pytest.mark.parametrize(("width", "keyboard"), [(1100, True), (340, False)])
def test_the_whole_study_in_chromium(make_study, serve, browser, width, keyboard):
    _, address = serve(study := make_study())
    assert address.startswith("http://127.0.0.1:")
    page = browser.new_page(viewport={"width": width, "height": 700})
    page.goto(f"{address}?PROLIFIC_PID=scripted1")

    def send(*choices, keys=()):
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        with page.expect_navigation():
            for key in [*keys, "Tab", "Enter"] if keyboard else ():
                page.keyboard.press(key)
            for control in () if keyboard else [*choices, page.get_by_role("button")]:
                control.click()

    send(page.get_by_label("I agree"), *page.get_by_label("Yes").all(), keys=["Tab", "Space"] * 3)
    machine_texts = []
    for done in range(22):
        if done == 11:
            assert "political slant" in page.locator("h1").inner_text()
            send()
        texts = page.locator(".text").all_inner_texts()
        if done in (3, 15):
            page.reload()
            assert page.locator(".text").all_inner_texts() == texts
        assert page.get_by_text(f"{done} of 22 answered").is_visible()
        second = any(sign in texts[-1] for sign in ("Pear", "choose Text B", "choose Right"))
        machine_texts += [text for text in texts if text.startswith(("Plum", "Fig"))]
        send(page.get_by_role("radio").nth(int(second)), keys=["Tab", "ArrowDown" if second else "Space"])

    assert page.locator("blockquote").all_inner_texts() == machine_texts
    assert "<script>x</script>" in machine_texts[0]
    assert page.get_by_text("They are not real news").is_visible()
    rows = Answers(study).everything()
    assert {(row["platform_id"], row["code"]) for row in rows} == {
        ("scripted1", page.locator(".code").inner_text())
    }
    assert all(row["answer"] == row["key"] for row in rows if row["task"] == "fluency" or row["item"] is None)
    assert all(row["seconds"] > 0 for row in rows)


@pytest.mark.parametrize("crowd", [30, pytest.param(200, marks=pytest.mark.slow)])
def test_a_crowd_loses_no_acknowledged_answer_when_the_server_is_killed(make_study, serve, crowd):
    study, acknowledged, broken = make_study(), {}, []
    process, address = serve(study)

    async def take_part(number):
        async with httpx.AsyncClient(
            params={"participant": f"script{number}"}, timeout=120, verify=False, trust_env=False
        ) as client:
            while True:
                try:
                    if (form := next_form((await client.get(address)).text, number)) is None:
                        return
                    assert (await client.post(address, data=form)).status_code == 303
                    if "answer" in form:
                        key = (f"script{number}", int(form["position"]))
                        assert key not in acknowledged  # It would be asked again only if it had been lost.
                        acknowledged[key] = form["answer"]
                except httpx.TransportError:
                    broken.append(number)
                    await asyncio.sleep(0.5)

    def stored():
        return {(row["platform_id"], row["position"]): row["answer"] for row in Answers(study).everything()}

    async def kill_midway():
        while len(acknowledged) < 10 * crowd:
            await asyncio.sleep(0.01)
        process.kill()
        process.wait()
        assert acknowledged.items() <= stored().items()
        await asyncio.to_thread(serve, study, httpx.URL(address).port)

    async def everyone():
        await asyncio.wait_for(asyncio.gather(kill_midway(), *map(take_part, range(crowd))), 400)

    asyncio.run(everyone())
    assert len(set(broken)) > crowd / 2
    assert acknowledged.items() <= stored().items()
    assert len([answer for answer in stored().values() if answer]) == crowd * 22
    assert b"127.0.0.1" not in (study / "answers.sqlite").read_bytes()
    assert "127.0.0.1" not in "".join(process.communicate())


def test_a_question_is_the_same_page_wherever_the_human_text_stands(make_study):
    app, pages, orders = study_app(make_study(attention_checks=0)), set(), set()
    for _ in range(30):
        _, response = begin(app)
        orders.add(tuple(re.findall("Pear|Plum", response.text)))
        headers = {name: value for name, value in response.headers.items() if name != "content-length"}
        pages.add(re.sub("(Pear|Plum).*?</span>", "", response.text) + str(headers))
    assert (len(pages), len(orders)) == (1, 2)


def test_each_participant_gets_a_balanced_draw_in_a_random_order(make_study):
    design = Design.read(make_study())
    draws = [design.trials(native=True, degree=False) for _ in range(400)]
    for trials in draws:
        items = [trial.item for trial in trials if trial.item is not None]
        assert (len(trials), len(set(items))) == (11, 10)
        assert sorted(Counter(item % 4 for item in items).values()) == [2, 2, 3, 3]
    assert len({trials[0].item for trials in draws}) >= 24
    assert 0.45 < sum(trial.key == "a" for trials in draws for trial in trials) / 4400 < 0.55


@pytest.mark.parametrize(
    ("who", "expected"), [("degree", [0, 1]), ("native", [1, 0]), ("all", [1, 1]), ("none", [0, 0])]
)
def test_the_researcher_chooses_who_judges_bias(make_study, who, expected):
    design = Design.read(make_study(bias_task=who))
    assert [design.trials(native, not native)[-1].task == "bias" for native in (True, False)] == expected


def test_nobody_answers_twice_out_of_turn_or_for_another(make_study):
    app = study_app(study := make_study(require_id=True))
    first, _ = begin(app, "/?participant=one")
    for form in (
        {"position": 5, "answer": "a"},
        {"position": 1, "answer": "a"},
        {"position": 1, "answer": "b"},
        CONSENT,
    ):
        first.post("/?participant=one", data=form)
    assert first.post("/?participant=one", data={"position": 2, "answer": "left"}).status_code == 400

    second, refused = begin(app, "/?participant=ONE")
    assert (refused.status_code, "Pear" in refused.text) == (409, False)
    second, _ = begin(app, "/?participant=two")
    assert second.post("/?participant=one", data={"position": 2, "answer": "a"}).status_code == 409
    answered = [
        (row["platform_id"], row["position"], row["answer"])
        for row in Answers(study).everything()
        if row["answer"]
    ]
    assert answered == [("one", 1, "a")]

    for path in ("/results", "/study.json", "/answers.sqlite", "/docs", "/openapi.json"):
        assert first.get(path).status_code == 404
    for address in ("/", "/?participant=someone@example.org"):
        assert first.get(address).status_code == 400
    assert begin(app, "/?participant=three", consent="no")[1].status_code == 400
    assert TestClient(app).post("/?participant=four", data=CONSENT).status_code == 400  # No cookie.
    assert first.post("/?participant=one", data={"answer": "a" * 2000}).status_code == 413


def test_answers_from_a_newer_release_are_refused_untouched(make_study):
    study = make_study()
    sqlite3.connect(study / "answers.sqlite").execute("PRAGMA user_version = 2")
    with pytest.raises(UserError, match="newer biasnews"):
        study_app(study)
