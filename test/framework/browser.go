package framework

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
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

var Browser *rod.Browser

// NeedPortal has the shared stack's portal on for an ordered container.
func NeedPortal() {
	GinkgoHelper()
	needPages()
	modulesLater("disable", localstack.Portal)
	Expect(Operator().Modules("enable", localstack.Portal)).To(Printing("The module is on"))
}

func needPages() {
	if _, err := web.Portal(); err != nil {
		Skip(err.Error())
	}
}

// NeedBrowser adds a browser to that.
func NeedBrowser() {
	GinkgoHelper()
	StartBrowser()
	NeedPortal()
}

// StartBrowser runs one for an ordered container. It can reach nothing but loopback, where it takes any certificate.
func StartBrowser() {
	GinkgoHelper()
	needPages()
	var binary string
	for _, name := range []string{os.Getenv("SOUK_BROWSER"), "chromium", "chromium-browser", "google-chrome"} {
		if binary == "" {
			binary, _ = exec.LookPath(name)
		}
	}
	if binary == "" {
		Skip("there is no chromium or google-chrome in PATH, and SOUK_BROWSER names no other")
	}
	chromium := launcher.New().Bin(binary).Leakless(false).NoSandbox(os.Geteuid() == 0).UserDataDir(GinkgoT().TempDir()).
		Set("ignore-certificate-errors").Set("disable-gpu").Set("disable-quic").Set("disable-component-update").Set("no-proxy-server").
		Set("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1")
	Browser = rod.New().ControlURL(Must(chromium.Launch())).NoDefaultDevice()
	DeferCleanup(func() {
		chromium.Kill()
		chromium.Cleanup()
	})
	Expect(Browser.Connect()).To(Succeed())
}

// Tab is one user's browser. A script's uncaught error fails the spec.
type Tab struct {
	*rod.Page
	mu     sync.Mutex
	errors []string
	Hosts  map[string]bool
}

func NewTab() *Tab {
	GinkgoHelper()
	profile := Must(Browser.Incognito())
	t := &Tab{Page: Must(profile.Page(proto.TargetCreateTarget{})), Hosts: map[string]bool{}}
	listening, stop := context.WithCancel(context.Background())
	go t.Context(listening).EachEvent(func(e *proto.RuntimeExceptionThrown) {
		t.Note(func() {
			t.errors = append(t.errors, e.ExceptionDetails.Text+" "+e.ExceptionDetails.Exception.Description)
		})
	}, func(e *proto.NetworkRequestWillBeSent) {
		if u, err := url.Parse(e.Request.URL); err == nil && u.Host != "" {
			t.Note(func() { t.Hosts[u.Scheme+"://"+u.Host] = true })
		}
	})()
	DeferCleanup(func() {
		stop()
		if CurrentSpecReport().Failed() {
			text, _ := t.Text("body")()
			GinkgoWriter.Printf("The page %s shows:\n%s\n", Must(t.Info()).URL, text)
		}
		Expect(profile.Close()).To(Succeed())
		t.Note(func() { Expect(t.errors).To(BeEmpty()) })
	})
	t.Resize(1280, 800)
	return t
}

func (t *Tab) Note(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
}

func (t *Tab) Resize(width, height int) {
	Expect(t.SetViewport(&proto.EmulationSetDeviceMetricsOverride{Width: width, Height: height})).To(Succeed())
}

// Visit opens an address. For another route of the open page it does not use Navigate, which would abort that page's running requests.
func (t *Tab) Visit(address string) {
	GinkgoHelper()
	open, _, _ := strings.Cut(Must(t.Info()).URL, "#")
	if route, same := strings.CutPrefix(address, open+"#"); same {
		t.Go(route)
	} else {
		Expect(t.Navigate(address)).To(Succeed())
	}
}

// SignIn opens the marketplace of the portal at an address as the workspace's user, with their token.
func (w *Workspace) SignIn(portal string) *Tab {
	GinkgoHelper()
	t := NewTab()
	t.Visit(portal + "/workspaces/" + w.Path.String() + "#/marketplace")
	t.Fill("Token", w.Config.BearerToken)
	t.Press("Sign in")
	t.Shows("h1", "Marketplace")
	return t
}

func (w *Workspace) Browse() *Tab {
	GinkgoHelper()
	return w.SignIn(Shared.PortalURL())
}

// Script returns a function for Eventually that runs one of the page's.
// It runs behind the tasks that the page has queued. The portal follows a link in such a task, and until then shows the page that was left.
func (t *Tab) Script(function string, args ...any) func() (any, error) {
	function = "async (...args) => { await new Promise(turn => setTimeout(turn)); return (" + function + ")(...args) }"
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

// Text gives what the elements of a selector show, a line each.
func (t *Tab) Text(selector string) func() (any, error) {
	return t.Script(`selector => [...document.querySelectorAll(selector)].map(e => e.innerText).join("\n")`, selector)
}

func (t *Tab) Shows(selector string, texts ...string) {
	GinkgoHelper()
	for _, text := range texts {
		Eventually(t.Text(selector)).Should(ContainSubstring(text), selector)
	}
}

func (t *Tab) Lacks(selector, text string) {
	GinkgoHelper()
	Eventually(t.Text(selector)).ShouldNot(ContainSubstring(text), selector)
}

// focusScript finds a control as a user would: by its name, in the open dialog if there is one, and only if it is in the order of tabs.
const focusScript = `name => {
	const nameOf = e => (e.ariaLabel ?? (e.labels?.length ? e.labels[0].firstChild.textContent : e.innerText)).replace(/\s+/g, " ").trim();
	const controls = [...(document.querySelector("dialog[open]") ?? document).querySelectorAll("a[href], button, input, select, textarea, summary, [contenteditable]")]
		.filter(e => e.checkVisibility({visibilityProperty: true}) && !e.matches(":disabled") && (e.tabIndex >= 0 || e.isContentEditable));
	const control = controls.find(e => nameOf(e) === name);
	control?.focus();
	return control && control === document.activeElement ? "found" : controls.map(nameOf).join(" | ");
}`

func (t *Tab) Focus(name string) {
	GinkgoHelper()
	Eventually(t.Script(focusScript, name)).Should(Equal("found"), "the control %q", name)
}

// Press works a button or a link, by keyboard.
func (t *Tab) Press(name string) {
	GinkgoHelper()
	t.Focus(name)
	Expect(t.Keyboard.Type(input.Enter)).To(Succeed())
}

func (t *Tab) Tick(name string) {
	GinkgoHelper()
	t.Focus(name)
	Expect(t.Keyboard.Type(input.Space)).To(Succeed())
}

func (t *Tab) Fill(name, text string) {
	GinkgoHelper()
	t.Focus(name)
	Must(t.Script(`() => document.activeElement.select()`)())
	Expect(t.InsertText(text)).To(Succeed())
}

// Paste replaces all that the YAML editor has.
func (t *Tab) Paste(text string) {
	GinkgoHelper()
	t.Focus("YAML editor")
	Expect(t.KeyActions().Press(input.ControlLeft).Type('a').Do()).To(Succeed())
	Must(t.Script(`text => {
		const clipboardData = new DataTransfer();
		clipboardData.setData("text/plain", text);
		document.activeElement.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true, cancelable: true}));
	}`, text)())
}

// Holds waits for a control to have a value.
func (t *Tab) Holds(name, value string) {
	GinkgoHelper()
	t.Focus(name)
	Eventually(t.Script(`() => document.activeElement.value`)).Should(Equal(value), name)
}

// Go changes the route, as a link would.
func (t *Tab) Go(route string) {
	GinkgoHelper()
	Must(t.Script(`route => { location.hash = route }`, route)())
}

// Downloads returns the folder that they go to.
func (t *Tab) Downloads() string {
	GinkgoHelper()
	folder := GinkgoT().TempDir()
	Expect(proto.BrowserSetDownloadBehavior{Behavior: proto.BrowserSetDownloadBehaviorBehaviorAllow, BrowserContextID: t.Browser().BrowserContextID, DownloadPath: folder}.Call(Browser)).To(Succeed())
	return folder
}

func (t *Tab) Choose(name, value string) {
	GinkgoHelper()
	Eventually(func() (any, error) {
		t.Focus(name)
		return t.Script(`() => [...document.activeElement.options ?? []].map(option => option.value)`)()
	}).Should(ContainElement(value), "the choices of %q", name)
	Must(t.Script(`value => { document.activeElement.value = value; document.activeElement.dispatchEvent(new Event("change")) }`, value)())
}

// Confirm presses a dialog's button, and waits for the dialog to go.
func (t *Tab) Confirm(name string) {
	GinkgoHelper()
	t.Press(name)
	Eventually(t.Text("dialog")).Should(BeEmpty())
}

func (t *Tab) Escape() {
	GinkgoHelper()
	Expect(t.Keyboard.Type(input.Escape)).To(Succeed())
	Eventually(t.Text("dialog")).Should(BeEmpty())
}

// Frame is the provider's page, once it shows a text.
func (t *Tab) Frame(text string) *Tab {
	GinkgoHelper()
	inner := &Tab{}
	Eventually(func() (_ any, err error) {
		// Workaround: rod panics on a frame that has just been removed.
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("read the frame: %v", cause)
			}
		}()
		element, err := t.Sleeper(rod.NotFoundSleeper).Element("iframe")
		if err != nil {
			return nil, err
		}
		if inner.Page, err = element.Frame(); err != nil {
			return nil, err
		}
		return inner.Text("body")()
	}).Should(ContainSubstring(text))
	return inner
}

// Runs types a line into the terminal, once that shows a prompt.
func (t *Tab) Runs(line, output string) {
	GinkgoHelper()
	t.Shows(".xterm-rows", "$")
	t.Focus("Terminal input")
	for _, key := range line {
		Expect(t.Keyboard.Type(input.Key(key))).To(Succeed())
	}
	Expect(t.Keyboard.Type(input.Enter)).To(Succeed())
	t.Shows(".xterm-rows", output)
}

// IsAccessible runs all of axe's rules on the page as it is, in both themes.
func (t *Tab) IsAccessible() {
	GinkgoHelper()
	Must(proto.RuntimeEvaluate{Expression: "window.axe ? 0 : " + ReadFile(filepath.Join(Repository, "web/node_modules/axe-core/axe.min.js"))}.Call(t))
	Expect(t.Script(`async () => {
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

// Photograph checks that the page is accessible, and fits a phone. If SOUK_SCREENSHOTS names a folder, it also saves pictures there.
func (t *Tab) Photograph(name string) {
	GinkgoHelper()
	t.IsAccessible()
	folder := os.Getenv("SOUK_SCREENSHOTS")
	for _, look := range []struct {
		name, theme   string
		width, height int
	}{{"phone", "light", 320, 700}, {"dark", "dark", 1280, 800}, {"light", "light", 1280, 800}} {
		t.Resize(look.width, look.height)
		Must(t.Script(`theme => { document.documentElement.dataset.theme = theme }`, look.theme)())
		Eventually(t.Script(`() => [...document.querySelectorAll("html, main, dialog")].some(e => e.scrollWidth > e.clientWidth)`)).Should(BeFalse(), "%s scrolls sideways", look.name)
		if folder != "" {
			Expect(os.WriteFile(filepath.Join(folder, name+"-"+look.name+".png"), Must(t.Screenshot(false, nil)), 0o600)).To(Succeed()) //nolint:gosec // Whoever runs the tests names the folder.
		}
	}
}

// ReportKeystrokes types a text, and reports how long after each key the next frame was painted. It asserts nothing of the time.
func (t *Tab) ReportKeystrokes(name, text, among string) {
	GinkgoHelper()
	t.Focus(name)
	times := Must(t.Script(`async text => {
		const times = [], field = document.activeElement;
		for (const letter of text) {
			const start = performance.now();
			field.value += letter;
			field.dispatchEvent(new Event("input"));
			await new Promise(painted => requestAnimationFrame(() => setTimeout(painted)));
			times.push(Math.round(performance.now() - start));
		}
		return times.join(" ");
	}`, text)())
	AddReportEntry("milliseconds for each key, among "+among, times)
}
