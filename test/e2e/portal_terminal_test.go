package e2e_test

import (
	"context"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"syscall"

	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("The portal's terminal", Label("portal"), Ordered, ContinueOnFailure, func() {
	BeforeAll(NeedBrowser)

	It("takes text that comes without a key, copies and pastes, and goes on while it is hidden", func() {
		t := NewTerminalUser().Browse()
		Expect(proto.BrowserGrantPermissions{BrowserContextID: t.Browser().BrowserContextID, Permissions: []proto.BrowserPermissionType{
			proto.BrowserPermissionTypeClipboardReadWrite, proto.BrowserPermissionTypeClipboardSanitizedWrite,
		}}.Call(Browser)).To(Succeed())
		t.Press("Terminal")
		t.Runs("word=kept; echo $word-1", "kept-1")
		Expect(t.InsertText("printf %s 🙂 | wc -c | sed s/^/bytes-/")).To(Succeed())
		t.Runs("", "bytes-4")

		Must(t.Script(`() => navigator.clipboard.writeText("echo pasted-$word")`)())
		Expect(t.KeyActions().Press(input.ControlLeft).Type('v').Do()).To(Succeed())
		t.Shows(".xterm-rows", "pasted-$word")
		t.Runs("", "pasted-kept")

		t.Runs("clear; echo copied$word", "copiedkept")
		corner := Must(Must(t.Element(".xterm-screen")).Shape()).Box()
		Expect(t.Mouse.MoveTo(proto.Point{X: corner.X + 10, Y: corner.Y + 5})).To(Succeed())
		Expect(t.Mouse.Click(proto.InputMouseButtonLeft, 2)).To(Succeed())
		Expect(t.KeyActions().Press(input.ControlLeft, input.ShiftLeft).Type('c').Do()).To(Succeed())
		Eventually(t.Script(`() => navigator.clipboard.readText()`)).Should(Equal("copiedkept"))

		t.Press("Terminal")
		t.Shows("header", "Terminal (running)")
		t.Press("Terminal")
		t.Press("Close the terminal")
		t.Shows("dialog", "End this terminal?")
		t.Escape()
		t.Runs("echo $word-2", "kept-2")
	})

	It("says why it has ended, when its agent is killed", func() {
		tenant := NewTerminalUser()
		t := tenant.Browse()
		t.Press("Terminal")
		t.Runs("echo agent=$PPID done-$?", "done-0")
		Expect(syscall.Kill(LastNumber(gbytes.BufferWithBytes([]byte(Must(t.Text(".xterm-rows")()).(string))), "agent"), syscall.SIGKILL)).To(Succeed())
		t.Focus("New terminal")
		Expect(t.Text(".terminal-panel [role=status]")()).To(ContainSubstring("killed"))
	})

	It("loses no output while the network is cut, and offers to reconnect after a long cut", func() {
		var (
			mu    sync.Mutex
			down  bool
			links []net.Conn
		)
		proxy := &httputil.ReverseProxy{ErrorLog: log.New(GinkgoWriter, "", 0), Transport: &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			mu.Lock()
			defer mu.Unlock()
			if down {
				return nil, net.ErrClosed
			}
			link, err := new(net.Dialer).DialContext(ctx, network, address)
			if err == nil {
				links = append(links, link)
			}
			return link, err
		}}, Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(Must(url.Parse(Shared.PortalURL())))
			r.Out.Host = r.In.Host
		}}
		cut := func(now bool) {
			mu.Lock()
			defer mu.Unlock()
			down = now
			for _, link := range links {
				_ = link.Close()
			}
		}
		tenant := NewTerminalUser()
		t := tenant.SignIn(NewOrigin(proxy.ServeHTTP).URL)
		t.Press("Terminal")
		t.Runs("echo waits-$?; until kubectl get cm go >/dev/null 2>&1; do :; done; echo missed-$?; kubectl delete cm go >/dev/null", "waits-0")
		cut(true)
		tenant.ApplyYAML("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: go} }")
		Eventually(func() Result { return tenant.Kubectl("", "get", "configmap", "go") }).Should(FailWith("not found"))
		t.Focus("Reconnect")
		Expect(t.Text(".xterm-rows")()).NotTo(ContainSubstring("missed-0"))
		cut(false)
		t.Press("Reconnect")
		t.Shows(".xterm-rows", "missed-0")
		Expect(strings.Count(Must(t.Text(".xterm-rows")()).(string), "waits-0")).To(Equal(1))
	})
})
