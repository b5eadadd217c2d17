package e2e_test

import (
	"context"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/souk-project/souk/internal/localstack"
	"github.com/souk-project/souk/web"
)

var browser *rod.Browser

// needPortal has the shared stack's portal on for an ordered container.
func needPortal() {
	GinkgoHelper()
	if _, err := web.Portal(); err != nil {
		Skip(err.Error())
	}
	modulesLater("disable", localstack.Portal)
	Expect(operator().modules("enable", localstack.Portal)).To(printing("The module is on"))
}

// needBrowser adds a browser to that, which can reach nothing but loopback.
func needBrowser() {
	GinkgoHelper()
	var binary string
	for _, name := range []string{os.Getenv("SOUK_BROWSER"), "chromium", "chromium-browser", "google-chrome"} {
		if binary == "" {
			binary, _ = exec.LookPath(name)
		}
	}
	if binary == "" {
		Skip("there is no chromium or google-chrome in PATH, and SOUK_BROWSER names no other")
	}
	needPortal()
	chromium := launcher.New().Bin(binary).Leakless(false).NoSandbox(os.Geteuid() == 0).UserDataDir(GinkgoT().TempDir()).
		Set("disable-gpu").Set("disable-quic").Set("disable-component-update").Set("no-proxy-server").
		Set("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1")
	browser = rod.New().ControlURL(must(chromium.Launch())).NoDefaultDevice()
	DeferCleanup(func() {
		chromium.Kill()
		chromium.Cleanup()
	})
	Expect(browser.Connect()).To(Succeed())
}

// tab is one user's browser. A script's uncaught error fails the spec.
type tab struct {
	*rod.Page
	mu     sync.Mutex
	errors []string
	hosts  map[string]bool
}

func newTab() *tab {
	GinkgoHelper()
	profile := must(browser.Incognito())
	t := &tab{Page: must(profile.Page(proto.TargetCreateTarget{})), hosts: map[string]bool{}}
	listening, stop := context.WithCancel(context.Background())
	go t.Context(listening).EachEvent(func(e *proto.RuntimeExceptionThrown) {
		t.note(func() {
			t.errors = append(t.errors, e.ExceptionDetails.Text+" "+e.ExceptionDetails.Exception.Description)
		})
	}, func(e *proto.NetworkRequestWillBeSent) {
		if u, err := url.Parse(e.Request.URL); err == nil && u.Host != "" {
			t.note(func() { t.hosts[u.Scheme+"://"+u.Host] = true })
		}
	})()
	DeferCleanup(func() {
		stop()
		if CurrentSpecReport().Failed() {
			text, _ := t.text("body")()
			GinkgoWriter.Printf("The page %s shows:\n%s\n", must(t.Info()).URL, text)
		}
		Expect(profile.Close()).To(Succeed())
		t.note(func() { Expect(t.errors).To(BeEmpty()) })
	})
	t.resize(1280, 800)
	return t
}

func (t *tab) note(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
}

func (t *tab) resize(width, height int) {
	Expect(t.SetViewport(&proto.EmulationSetDeviceMetricsOverride{Width: width, Height: height})).To(Succeed())
}

func (t *tab) visit(address string) {
	GinkgoHelper()
	Expect(t.Navigate(address)).To(Succeed())
}

// signIn opens the portal at an address as the workspace's user, with their token.
func (w *workspace) signIn(portal string) *tab {
	GinkgoHelper()
	t := newTab()
	t.visit(portal + "/workspaces/" + w.Path.String())
	t.fill("Token", w.Config.BearerToken)
	t.press("Sign in")
	t.shows("h1", "Marketplace")
	return t
}

func (w *workspace) browse() *tab {
	GinkgoHelper()
	return w.signIn(stack.PortalURL())
}

// eval returns a function for Eventually that runs one of the page's.
func (t *tab) eval(function string, args ...any) func() (any, error) {
	return func() (any, error) {
		page := t.Timeout(time.Minute)
		defer page.CancelTimeout()
		result, err := page.Eval(function, args...)
		if err != nil {
			return nil, err
		}
		return result.Value.Val(), nil
	}
}

// text gives what the elements of a selector show, a line each.
func (t *tab) text(selector string) func() (any, error) {
	return t.eval(`selector => [...document.querySelectorAll(selector)].map(e => e.innerText).join("\n")`, selector)
}

func (t *tab) shows(selector string, texts ...string) {
	GinkgoHelper()
	for _, text := range texts {
		Eventually(t.text(selector)).Should(ContainSubstring(text), selector)
	}
}

func (t *tab) lacks(selector, text string) {
	GinkgoHelper()
	Eventually(t.text(selector)).ShouldNot(ContainSubstring(text), selector)
}

// focusScript finds a control as a user would: by its name, in the open dialog if there is one, and only if it is in the order of tabs.
const focusScript = `name => {
	const nameOf = e => (e.ariaLabel ?? (e.labels?.length ? e.labels[0].firstChild.textContent : e.innerText)).replace(/\s+/g, " ").trim();
	const controls = [...(document.querySelector("dialog[open]") ?? document).querySelectorAll("a[href], button, input, select, textarea")]
		.filter(e => e.checkVisibility({visibilityProperty: true}) && !e.disabled && e.tabIndex >= 0);
	const control = controls.find(e => nameOf(e) === name);
	control?.focus();
	return control && control === document.activeElement ? "found" : controls.map(nameOf).join(" | ");
}`

func (t *tab) focus(name string) {
	GinkgoHelper()
	Eventually(t.eval(focusScript, name)).Should(Equal("found"), "the control %q", name)
}

// press works a button or a link, by keyboard.
func (t *tab) press(name string) {
	GinkgoHelper()
	t.focus(name)
	Expect(t.Keyboard.Type(input.Enter)).To(Succeed())
}

func (t *tab) tick(name string) {
	GinkgoHelper()
	t.focus(name)
	Expect(t.Keyboard.Type(input.Space)).To(Succeed())
}

func (t *tab) fill(name, text string) {
	GinkgoHelper()
	t.focus(name)
	must(t.eval(`() => document.activeElement.select()`)())
	Expect(t.InsertText(text)).To(Succeed())
}

func (t *tab) choose(name, value string) {
	GinkgoHelper()
	t.focus(name)
	must(t.eval(`value => { document.activeElement.value = value; document.activeElement.dispatchEvent(new Event("change")) }`, value)())
}

// confirm presses a dialog's button, and waits for the dialog to go.
func (t *tab) confirm(name string) {
	GinkgoHelper()
	t.press(name)
	Eventually(t.text("dialog")).Should(BeEmpty())
}

func (t *tab) escape() {
	GinkgoHelper()
	Expect(t.Keyboard.Type(input.Escape)).To(Succeed())
	Eventually(t.text("dialog")).Should(BeEmpty())
}

// frame is the provider's page, once it shows a text.
func (t *tab) frame(text string) *tab {
	GinkgoHelper()
	inner := &tab{}
	Eventually(func() (any, error) {
		element, err := t.Sleeper(rod.NotFoundSleeper).Element("iframe")
		if err != nil {
			return nil, err
		}
		if inner.Page, err = element.Frame(); err != nil {
			return nil, err
		}
		return inner.text("body")()
	}).Should(ContainSubstring(text))
	return inner
}

// runs types a line into the terminal, once that shows a prompt.
func (t *tab) runs(line, output string) {
	GinkgoHelper()
	t.shows(".xterm-rows", "$")
	t.focus("Terminal input")
	for _, key := range line {
		Expect(t.Keyboard.Type(input.Key(key))).To(Succeed())
	}
	Expect(t.Keyboard.Type(input.Enter)).To(Succeed())
	t.shows(".xterm-rows", output)
}

// isAccessible runs all of axe's rules on the page as it is, in both themes.
func (t *tab) isAccessible() {
	GinkgoHelper()
	must(proto.RuntimeEvaluate{Expression: "window.axe ? 0 : " + readFile(filepath.Join(repository, "web/node_modules/axe-core/axe.min.js"))}.Call(t))
	Expect(t.eval(`async () => {
		const root = document.documentElement, own = root.dataset.theme, found = [];
		for (const theme of ["light", "dark"]) {
			root.dataset.theme = theme;
			const {violations, passes} = await axe.run({iframes: false});
			found.push(...violations.flatMap(v => v.nodes.map(n => [theme, v.id, n.target, n.failureSummary].join(" "))));
			if (!passes.length) found.push("nothing was checked");
		}
		root.dataset.theme = own;
		const wide = [root, ...document.querySelectorAll("main, dialog")].filter(e => e.scrollWidth > e.clientWidth);
		return [...found, ...wide.map(e => e.tagName + " scrolls sideways")];
	}`)()).To(BeEmpty())
}
