// SPDX-License-Identifier: GPL-2.0-only
// The flame graph page, in a real browser with real key presses and clicks.
#include "browser.hpp"
#include "sketch.hpp"

namespace ustack::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Page : public Sketch {
protected:
    static void SetUpTestSuite() { browser.emplace(); }
    static void TearDownTestSuite() { browser.reset(); }

    void open() {
        output({"--format", "html", "-o", folder / "page.html"});
        browser->open(folder / "page.html");
    }

    void TearDown() override {
        EXPECT_THAT(browser->requests, ElementsAre("file://" + folder / "page.html"));
        EXPECT_THAT(browser->exceptions, testing::IsEmpty());
    }

    static std::string box(const std::string &name) {
        return text(
            "[...document.querySelectorAll('.frame')].find(box => box.textContent === '{}')", name);
    }

    // In percent of the graph's; 0 if the box is not shown.
    static int width(const std::string &name) {
        return browser->evaluate(text("Math.round(100 * ({}?.offsetWidth ?? 0) / "
                                      "document.getElementById('graph').offsetWidth)",
                                      box(name)));
    }

    static std::vector<std::string> texts(const std::string &selector) {
        return browser->evaluate(
            text("[...document.querySelectorAll('{}')].map(it => it.textContent)", selector));
    }

    static void press(std::initializer_list<std::string> keys) {
        for (const std::string &key : keys)
            browser->press(key);
    }

    static inline std::optional<Browser> browser;
};

TEST_F(Page, ZoomsByMouse) {
    add_shop();
    open();
    EXPECT_EQ(width("parse"), 40);
    EXPECT_EQ(width("render"), 60);
    browser->click(box("parse"));
    EXPECT_EQ(width("parse"), 100);
    EXPECT_EQ(width("copy"), 25);
    EXPECT_EQ(width("render"), 0);
    browser->click("document.getElementById('reset')");
    EXPECT_EQ(width("render"), 60);
}

TEST_F(Page, MovesAndZoomsByKeyboard) {
    add_shop();
    open();
    press({"ArrowDown", "ArrowDown", "ArrowDown"});
    EXPECT_THAT(texts(".selected"), ElementsAre("render"));
    press({"ArrowLeft"});
    EXPECT_THAT(texts("#details"),
                ElementsAre(HasSubstr("40.0% total (40 samples), 30.0% self · parse")));
    press({"Enter"});
    EXPECT_EQ(width("parse"), 100);
    press({"Escape"});
    EXPECT_EQ(width("parse"), 40);
}

TEST_F(Page, Searches) {
    add_shop();
    add({.user_stack = stack({"main", "copy", "copy"})}, 100);
    open();
    press({"/", "C", "o", "p"});
    EXPECT_THAT(texts(".match"), ElementsAre("copy", "copy", "copy", "copy"));
    EXPECT_THAT(texts("#matched"), ElementsAre("75.0% matched"));
    press({"Enter", "n", "n"});
    EXPECT_THAT(texts("#details"), ElementsAre(HasSubstr("5.0% total (10 samples)")));
    press({"Escape"});
    EXPECT_THAT(texts(".match"), testing::IsEmpty());
}

TEST_F(Page, ShowsCutsLossAndEachEvent) {
    add({.user_stack = stack({"parse"}), .end = End::no_rule});
    add({.event = tables.add_event({"page-faults"}), .user_stack = stack({"touch"})});
    tables.profile().progress.lost_events = 3;
    open();
    EXPECT_THAT(texts(".cut"), ElementsAre("[cut: no-rule]"));
    EXPECT_THAT(texts("#caveats li"), ElementsAre(HasSubstr("3 samples were lost")));
    browser->evaluate("{ const list = document.getElementById('event'); list.selectedIndex = 1;"
                      "list.dispatchEvent(new Event('change')); }");
    EXPECT_THAT(texts(".frame"), ElementsAre("page-faults", "shop", "touch"));
}

TEST_F(Page, NamesStayText) {
    const std::string markup = "<!--<script></script><img src=x onerror=window.ran=1>{{js}}&amp;";
    tables.profile().info.command = markup;
    object = tables.object({.path = "/absent/" + markup, .build_id = "ab"});
    add({.thread = tables.thread(1, 1, markup), .user_stack = stack({markup})});
    open();
    EXPECT_THAT(texts("h1, .frame"), ElementsAre(markup, "cpu-clock", markup, markup));
    EXPECT_EQ(browser->evaluate("document.images.length + (window.ran ?? 0)"), 0);
}

TEST_F(Page, SaysWhenThereIsNothingToShow) {
    open();
    EXPECT_THAT(texts("#caveats li"), ElementsAre(HasSubstr("holds no samples")));
}

} // namespace
} // namespace ustack::test
