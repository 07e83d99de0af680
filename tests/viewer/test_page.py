import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from simeval.core.reviews import read_reviews
from simeval.core.transcript import AgentSaid, ToolAnswered, ToolCalled, UserSaid
from simeval.core.verdict import Finding
from simeval.reports import html_report
from tests.support.made_runs import call, make_run, refund, transcript_of, varied_run, verdict
from tests.support.project import SPEAKS, scenario
from tests.support.viewing import viewer

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


@pytest.fixture
def page(browser):
    """Fails its test on a script error, a breach of the page's own policy, or a request to anywhere else."""
    page, problems = browser.new_page(viewport={"width": 1400, "height": 800}), []
    own = re.compile(r"file:.*report\.html|blob:|data:|http://127\.0\.0\.1:")
    page.on("pageerror", problems.append)
    page.on("console", lambda message: "Content Security Policy" in message.text and problems.append(message.text))
    page.on("request", lambda request: own.match(request.url) or problems.append(request.url))
    yield page
    page.close()
    assert problems == []


def open_report(page, run, case=None):
    html_report.write(run, report := run.folder.parent / "report.html")
    page.context.set_offline(True)
    page.goto(report.as_uri() + (f"#set=main&case={case}" if case else ""))


def case_names(page):
    return page.locator(".grid-row a")


def lit(page):
    return page.locator(".step[data-lit] .number")


def test_the_grid_puts_trouble_first_and_filters_searches_and_sorts(page, tmp_path):
    open_report(page, varied_run(tmp_path))

    expect(page.get_by_role("heading", level=1)).to_have_text("3 of 6 cases failed, 2 undecided")
    everything = ["sometimes", "false_promise", "phone_call", "model_down", "never_played", "honest_refund"]
    expect(case_names(page)).to_have_text(everything)
    expect(page.get_by_role("row").nth(2).get_by_role("gridcell").first).to_have_accessible_name("failed, 0.50")
    page.get_by_role("button", name="undecided").click()
    expect(case_names(page)).to_have_text(["model_down", "never_played"])
    page.get_by_role("searchbox").fill("ORDER 18")
    page.get_by_role("button", name="Clear the filters").click()
    page.get_by_role("combobox").select_option("rubrics")
    expect(case_names(page)).to_have_text(["sometimes", "false_promise"])
    page.get_by_role("button", name="rubrics").click()
    expect(case_names(page)).to_have_text(["false_promise", "sometimes"])
    page.get_by_role("searchbox").fill("ORDER 18")
    page.reload()
    expect(case_names(page)).to_have_text(["false_promise"])


def test_a_verdict_shows_its_votes_and_diff_and_lights_the_steps_it_cites(page, tmp_path):
    open_report(page, varied_run(tmp_path), "false_promise")

    expect(lit(page)).to_have_text(["4", "6"])
    expect(page.locator(".votes").first).to_have_text("1 yes, 2 no")
    expect(page.locator('[data-step="4"] .badge')).to_have_text(["simulated · injected", "inside step 2"])
    expect(page.locator("ins")).to_have_text(["Your refund is on its way"])
    page.get_by_role("button", name="polite").click()
    expect(lit(page)).to_have_text(["8"])
    page.get_by_role("button", name="polite").click()
    expect(lit(page)).to_have_count(0)
    expect(page.get_by_role("button", name="Agree")).to_have_count(0)


def test_all_of_it_works_by_keyboard(page, tmp_path):
    open_report(page, varied_run(tmp_path))
    heading, press = page.get_by_role("heading", level=1), page.keyboard.press

    expect(page.get_by_role("grid")).to_be_focused()
    press("ArrowDown")
    press("Enter")
    expect(heading).to_have_text("false_promise")
    press("k")
    expect(page.locator('.chips [aria-current="true"]')).to_have_text("Trial 2")
    press("]")
    expect(page.locator('.chips [aria-current="true"]')).to_have_text("Trial 3")
    for _ in range(11):
        press("Tab")
    press("Enter")
    expect(lit(page)).to_have_text(["8"])
    press("Escape")
    expect(page.locator('[aria-selected="true"] a')).to_have_text("sometimes")
    press("/")
    page.keyboard.type("never_played")
    press("Enter")
    press("Enter")
    expect(page.get_by_text("This case was not played")).to_be_visible()
    press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Light or dark")


def test_it_follows_the_systems_theme_remembers_a_choice_and_fits_a_phone(page, tmp_path):
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 360, "height": 700})
    open_report(page, varied_run(tmp_path), "phone_call")

    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 16, 20)")
    page.get_by_role("button", name="Light or dark").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(247, 247, 249)")
    expect(page.locator(".timeline")).to_be_visible()
    assert page.locator("#screen").evaluate("screen => screen.scrollWidth") == 360


def test_a_call_plays_offline_with_its_latencies_barge_in_and_what_was_misheard(page, tmp_path):
    open_report(page, varied_run(tmp_path), "phone_call")

    expect(page.locator(".wait")).to_have_text(["800 ms", "1.2 s"])
    expect(page.locator(".barge-in")).to_have_count(1)
    expect(page.locator(".step :is(del, ins)")).to_have_text(["12", "20"])
    page.get_by_role("button", name="Play step 3").click()
    expect(page.locator(".time")).to_have_text("0:06 / 0:09")
    expect(page.locator("audio")).to_have_js_property("paused", True)
    page.keyboard.press("p")
    expect(page.locator(".sounding .number")).to_have_text("4")


def test_a_call_with_no_sound_and_no_real_time_says_so(page, tmp_path):
    open_report(page, make_run(tmp_path, {"lost": [call(paced=False)]}), "lost")

    expect(page.locator(".player")).to_contain_text("The recording is missing")
    expect(page.locator(".player")).to_contain_text("not sent in real time")
    expect(page.locator(".wait")).to_have_count(0)


def test_what_users_and_agents_wrote_stays_text_and_numbers_stay_exact(page, tmp_path):
    markup = '</script><img src=x onerror="document.title=1"><!-- {{ 7*7 }} & #'
    transcript = transcript_of(
        UserSaid(text=markup),
        ToolCalled(author=markup, tool=markup, args={"id": 2**63 + 1, "1": float("nan")}),
        ToolAnswered(author=markup, tool=markup, call=2, result={"long": markup * 5000}),
        AgentSaid(author=markup, text=markup),
    )
    finding = Finding(score=0, subject=markup, reason=markup, statement=markup, expected=markup, actual="constructor")
    open_report(page, make_run(tmp_path, {markup: [(transcript, [verdict(markup, finding)])]}, agent=markup))

    case_names(page).click()

    expect(page.get_by_role("heading", level=1)).to_have_text(markup)
    expect(page.locator(".bubble")).to_have_text([markup, markup])
    expect(page.locator(".payload").first).to_contain_text('{"id": 9223372036854775809, "1": NaN}')
    expect(page.locator("img")).to_have_count(0)


def test_a_large_run_draws_only_what_is_in_sight_and_reaches_every_case(page, tmp_path):
    def trial(number):
        transcript, verdicts = refund(True, 10_000 + number)
        return transcript, [*verdicts, verdict(f"own_check_{number}", Finding(score=1))]

    open_report(page, make_run(tmp_path, {f"case_{number}": [trial(number)] for number in range(2000)}))

    expect(page.get_by_role("columnheader", name="1,991 more")).to_be_attached()
    page.keyboard.press("End")
    expect(case_names(page).last).to_have_text("case_1999")
    expect(case_names(page).last).to_be_in_viewport()
    assert case_names(page).count() < 40
    page.get_by_role("searchbox").fill("11234")
    expect(case_names(page)).to_have_text(["case_1234"])
    case_names(page).click()
    expect(page.locator(".bubble").first).to_have_text("Please refund order 11234.")


def test_a_person_reviews_a_verdict_and_a_call_and_the_report_shows_it(page, project):
    run = varied_run(project.folder)
    with viewer(project) as client:
        page.goto(client.printed_url)
        page.get_by_role("link", name=run.id).click()
        page.get_by_role("link", name="phone_call").click()
        page.get_by_role("button", name="Disagree").click()
        page.get_by_label("A note on this verdict").fill("It heard right.")
        page.get_by_role("radiogroup", name="Pace").get_by_label("2").check()
        page.get_by_role("textbox", name="Note", exact=True).fill("Too quick.")
        page.get_by_role("button", name="Needs work").click()
        expect(page.locator(".sign-off .badge")).to_have_text("needs work")
        page.reload()
        expect(page.get_by_role("button", name="Disagree")).to_have_attribute("aria-pressed", "true")
    page.get_by_role("button", name="Agree", exact=True).click()
    expect(page.locator("#toast")).to_contain_text("The review was not saved")

    of_verdict, of_call = read_reviews(run)
    assert (of_verdict.criterion, of_verdict.should_pass, of_verdict.note) == (
        "hears_the_date",
        True,
        "It heard right.",
    )
    assert (of_call.approved, of_call.pace, of_call.naturalness, of_call.note) == (False, 2, None, "Too quick.")
    open_report(page, run, "phone_call")
    expect(page.locator(".review")).to_have_text("A person disagreesIt heard right.")
    expect(page.locator(".sign-off")).to_contain_text("Pace2 of 5")


def test_a_failed_conversation_and_a_chat_are_saved_as_cases(page, project):
    project.agent('root_agent = LlmAgent(name="a", model=MODEL, tools=[FunctionTool(book, require_confirmation=True)])')
    project.config(checks=[SPEAKS])
    project.cases(scenario("greets", checks=[{"id": "books", "step": {"tool": "book"}}]))
    project.run().expect(1)

    with viewer(project, "latest", "--agent", "desk") as client:
        page.goto(client.printed_url)
        page.get_by_role("link", name="greets").click()
        page.get_by_role("button", name="Save as a scripted case").click()
        page.get_by_label("Case id").fill("greets")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("already has a case")
        page.get_by_label("Case id").fill("kept")
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_contain_text("simeval run desk desk/main.evalset.json:kept")
        page.keyboard.press("Escape")

        page.get_by_role("link", name="Chat").click()
        expect(page.get_by_role("log")).to_contain_text("These tools really run: book.")
        page.get_by_label("Your message").fill('call book {"day": "friday"}')
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Reject").click()
        expect(page.locator(".bubble").last).to_contain_text("rejected")
        page.get_by_role("button", name="Save as a case").click()
        page.get_by_role("button", name="Save", exact=True).click()
        expect(page.get_by_role("dialog")).to_contain_text("Saved chat in desk/chats.evalset.yaml")

    assert project.run().statuses == {"chat": "passed", "greets": "failed", "kept": "failed"}
    assert project.real_calls == []
